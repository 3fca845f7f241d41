"""Score one fold: choose each label's settings inside the training documents, refit, and test once."""

import itertools
import pkgutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flowcore.statistics import roc_auc
from tdaflow.corpus.labels import MISSING, Label, by_known_documents
from tdaflow.evaluation.descriptions import Descriptions
from tdaflow.evaluation.folds import assign_folds
from tdaflow.evaluation.predictor.model import Predictor

Grid = dict[str, list[Any]]
_CERTAIN = 1e6


@dataclass(frozen=True)
class Score:
    label: str
    accuracy: float
    auc: float
    documents: int
    settings: dict[str, Any]


def _predictions(decisions: np.ndarray) -> np.ndarray:
    return decisions[..., 0] > 0 if decisions.shape[-1] == 1 else decisions.argmax(axis=-1)


def _auc(targets: np.ndarray, decisions: np.ndarray) -> float:
    """The mean area under the ROC curve of the targets that have both answers; NaN if none has."""
    areas = np.array(list(map(roc_auc, targets.T, decisions.T)))
    return float(np.nanmean(areas)) if np.isfinite(areas).any() else np.nan


@dataclass(frozen=True)
class Search:
    """A classifier with its grid."""

    function: str
    """From `Classifier.function_for`."""
    grid: Grid
    inner_folds: int
    seed: int

    def _decisions(
        self, table: np.ndarray, labels: Sequence[Label], train: np.ndarray, test: np.ndarray, grid: Grid
    ) -> list[np.ndarray]:
        """For each label, decision values of shape (settings, test rows, targets)."""
        targets = [label.targets()[train] for label in labels]
        joined = np.hstack(targets)
        settings = int(np.prod([len(axis) for axis in grid.values()]))
        # A target with one answer in training can only be given that answer.
        decisions = np.tile(np.where(joined.any(axis=0), _CERTAIN, -_CERTAIN), (settings, len(test), 1))
        if (varied := joined.any(axis=0) & ~joined.all(axis=0)).any():
            fitted = pkgutil.resolve_name(self.function)(
                table[train], joined[:, varied], table[test], self.seed, **grid
            )
            decisions[..., varied] = fitted.reshape(settings, len(test), -1)
        return np.split(decisions, np.cumsum([target.shape[1] for target in targets])[:-1], axis=-1)

    def _choose(
        self, table: np.ndarray, labels: Sequence[Label], train: np.ndarray, groups: np.ndarray
    ) -> list[tuple[Any, ...]]:
        """Each label's best settings by cross-validation within `train`; the first, in a tie."""
        candidates = list(itertools.product(*self.grid.values()))
        correct = np.zeros((len(labels), len(candidates)))
        codes = np.column_stack([label.codes[train] for label in labels])
        folds = assign_folds(codes, groups[train], self.inner_folds, self.seed)
        for fold in np.unique(folds) if len(candidates) > 1 else ():
            held_out = folds == fold
            for k, decisions in enumerate(self._decisions(table, labels, train[~held_out], train[held_out], self.grid)):
                correct[k] += (_predictions(decisions) == codes[held_out, k]).sum(axis=1)
        return [candidates[best] for best in correct.argmax(axis=1)]

    def _score_batch(
        self, table: np.ndarray, labels: Sequence[Label], train: np.ndarray, test: np.ndarray, groups: np.ndarray
    ) -> Iterator[Score]:
        by_choice = defaultdict(list)
        for label, choice in zip(labels, self._choose(table, labels, train, groups), strict=True):
            by_choice[choice].append(label)
        for choice, alike in by_choice.items():
            settings = dict(zip(self.grid, choice, strict=True))
            refitted = self._decisions(table, alike, train, test, {name: [value] for name, value in settings.items()})
            for label, (decisions,) in zip(alike, refitted, strict=True):
                accuracy = float(np.mean(_predictions(decisions) == label.codes[test]))
                yield Score(label.name, accuracy, _auc(label.targets()[test], decisions), len(test), settings)

    def score(self, table: np.ndarray, labels: Sequence[Label], is_test: np.ndarray, groups: np.ndarray) -> list[Score]:
        """A score for each label that has documents on both sides of the split."""
        scores: list[Score] = []
        for batch in by_known_documents(labels):
            known = batch[0].codes != MISSING
            train, test = np.flatnonzero(known & ~is_test), np.flatnonzero(known & is_test)
            if len(train) and len(test):
                scores += self._score_batch(table, batch, train, test, groups)
        return scores


def predictor_scores(
    predictor: Predictor, descriptions: Descriptions, labels: Sequence[Label], test: np.ndarray
) -> list[Score]:
    """Each score's settings are the blocks' weights."""
    probabilities, scores = predictor.probabilities(descriptions, test) if len(test) else {}, []
    for label in labels:
        if label.name in probabilities and (has := label.codes[test] != MISSING).any():
            given, targets = probabilities[label.name][has], label.targets()[test[has]]
            accuracy = float(np.mean(given.argmax(axis=1) == label.codes[test[has]]))
            weights = zip(predictor.similarities, predictor.heads[label.name].shares.tolist(), strict=True)
            auc = _auc(targets, given[:, -targets.shape[1] :])
            scores.append(Score(label.name, accuracy, auc, len(given), {name: round(one, 3) for name, one in weights}))
    return scores
