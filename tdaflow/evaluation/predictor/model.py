"""Fit the predictor, and ask it for probabilities."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from flowcore.errors import UserError
from flowcore.row_blocks import row_blocks
from flowcore.statistics import placements
from tdaflow.corpus.labels import MISSING, Label, by_known_documents
from tdaflow.evaluation.blocks import BLOCKS
from tdaflow.evaluation.descriptions import Descriptions, Fold
from tdaflow.evaluation.predictor.ridge import kernel_weights, ridge
from tdaflow.evaluation.predictor.similarities import Cosine, Gaussian, block_name, fitted_similarity
from tdaflow.topology.bars import Window
from tdaflow.topology.vectorisers import Representation

MOST_LANDMARKS = 3000
_MOST_FOR_WEIGHTS, _ROWS_AT_ONCE = 1000, 3000
_NEVER = -1e6


def _blocks(
    descriptions: Descriptions, representation: Representation, windows: list[Window], names: Iterable[str]
) -> dict[str, Any]:
    blocks = {}
    for name in names:
        values = descriptions.values(name, representation)
        if BLOCKS[name].reads != "diagrams":
            blocks[name] = values
            continue
        for place, vectors in enumerate(map(representation.vectorise, values, windows), 1):
            blocks[f"{name}, part {place}" if len(windows) > 1 else name] = vectors
    return blocks


def _regression_targets(label: Label, rows: np.ndarray) -> np.ndarray:
    """A number that was split at its median teaches more by its rank than by its side."""
    targets = label.targets()[rows] if label.numbers is None else placements(*[label.numbers[rows]] * 2)[:, None]
    return (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-9)


def _calibration(held_out: np.ndarray, codes: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regression from held-out predictions to the classes. A class that was never seen is never given."""
    from sklearn.linear_model import LogisticRegression

    slopes, intercepts, seen = np.zeros((held_out.shape[1], classes)), np.full(classes, _NEVER), np.unique(codes)
    intercepts[seen] = 0
    if len(seen) > 1:
        fitted = LogisticRegression(max_iter=1000).fit(held_out, codes)
        scored = seen[-len(fitted.coef_) :]
        slopes[:, scored], intercepts[scored] = fitted.coef_.T, fitted.intercept_
    return slopes, intercepts


@dataclass(frozen=True)
class Head:
    """One label's logits are the weighted similarities, times the coefficients, plus the intercepts."""

    weights: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    shares: np.ndarray
    """Each block's part in how much the weighted similarities vary."""


def _kernels(similarities: dict[str, Gaussian | Cosine], blocks: dict[str, Any], rows: np.ndarray) -> np.ndarray:
    return np.array([similarity(blocks[name][rows]) for name, similarity in similarities.items()])


def _fitted_heads(
    labels: list[Label],
    train: np.ndarray,
    among: np.ndarray,
    kernels: Callable[[np.ndarray], np.ndarray],
    groups: np.ndarray,
) -> dict[str, Head]:
    """For labels that the same documents have. `among` has the kernels of the landmarks, which open `train`."""
    is_known, landmarks = labels[0].codes[train] != MISSING, train[: among.shape[1]]
    if not len(rows := train[is_known]):
        return {}
    targets = [_regression_targets(label, rows) for label in labels]
    joined, some = np.hstack(targets), np.flatnonzero(is_known[: len(landmarks)])[:_MOST_FOR_WEIGHTS]
    weights = np.full(len(among), 1 / len(among), np.float32)
    if len(some) > 1:
        weights[:] = kernel_weights([kernel[np.ix_(some, some)] for kernel in among], joined[: len(some)])
    summed = np.tensordot(weights, among, 1)
    if np.array_equal(rows, landmarks):
        fit = ridge(summed, None, joined, groups[rows])
    else:
        whole = np.vstack([np.tensordot(weights, kernels(block), 1) for block in row_blocks(rows, _ROWS_AT_ONCE)])
        fit = ridge(whole, summed, joined, groups[rows])

    spreads = weights * np.array([kernel.diagonal().mean() - kernel.mean() for kernel in among])
    cuts, heads = np.cumsum([target.shape[1] for target in targets])[:-1], {}
    for label, coefficients, held_out in zip(labels, *(np.hsplit(part, cuts) for part in fit), strict=True):
        slopes, intercepts = _calibration(held_out, label.codes[rows], len(label.classes))
        heads[label.name] = Head(weights, coefficients @ slopes, intercepts, spreads / (spreads.sum() or 1))
    return heads


@dataclass(frozen=True)
class Predictor:
    representation: Representation
    windows: list[Window]
    similarities: dict[str, Gaussian | Cosine]
    heads: dict[str, Head]
    classes: dict[str, list[str]]

    @classmethod
    def fitted(cls, fold: Fold, names: Sequence[str], labels: Sequence[Label], groups: np.ndarray) -> Self:
        """On the blocks called `names`. Everything is chosen from the fold's training documents."""
        descriptions, representation, train, seed = fold
        windows = [Window.around(bars, train) for bars in descriptions.values("topology", representation)]
        blocks = _blocks(descriptions, representation, windows, names)
        train = np.random.default_rng(seed).permutation(train)  # so that its first rows are a fair sample
        landmarks = train[:MOST_LANDMARKS]
        similarities = {name: fitted_similarity(name, block[landmarks]) for name, block in blocks.items()}

        kernels = partial(_kernels, similarities, blocks)
        among = kernels(landmarks)
        heads: dict[str, Head] = {}
        for batch in by_known_documents(labels):
            heads |= _fitted_heads(batch, train, among, kernels, groups)
        return cls(representation, windows, similarities, heads, {label.name: label.classes for label in labels})

    @property
    def block_names(self) -> list[str]:
        return list(dict.fromkeys(map(block_name, self.similarities)))

    def renamed(self, encoder: str) -> Self:
        return replace(self, representation=self.representation._replace(encoder=encoder))

    def probabilities(self, descriptions: Descriptions, rows: np.ndarray) -> dict[str, np.ndarray]:
        """For each label, a row for each of these documents and a column for each class."""
        blocks = _blocks(descriptions, self.representation, self.windows, self.block_names)
        learned = len(self.similarities["embedding"].centre)  # type: ignore[union-attr]
        if (given := blocks["embedding"].shape[1]) != learned:
            raise UserError(f"the vectors have {given} numbers, and those of the run had {learned}; give the same kind")
        logits: dict[str, list[np.ndarray]] = {name: [] for name in self.heads}
        for block in row_blocks(rows, _ROWS_AT_ONCE):
            kernels = _kernels(self.similarities, blocks, block)
            for name, head in self.heads.items():
                logits[name].append(np.tensordot(head.weights, kernels, 1) @ head.coefficients + head.intercepts)
        return {name: softmax(np.vstack(parts), axis=1) for name, parts in logits.items()}
