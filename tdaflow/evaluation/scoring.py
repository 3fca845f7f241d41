"""Test one fold: choose each label's settings inside the training documents, refit, and predict once."""

import itertools
import pkgutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdaflow.corpus.labels import Label
from tdaflow.evaluation.folds import assign_folds
from tdaflow.evaluation.predictions import JoinedTargets, Prediction, predicted_codes, splits, squared_errors

Grid = dict[str, list[Any]]
CERTAIN = 1e6
"""A decision value that leaves no doubt."""


def _errors(label: Label, rows: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """For each setting, the wrong answers, or a number's squared error."""
    if label.is_number:
        return squared_errors(label.targets()[rows], decisions).sum(axis=1)
    return (predicted_codes(decisions, 0) != label.codes[rows]).sum(axis=1)


@dataclass(frozen=True)
class Search:
    """A classifier with its grid."""

    function: str
    """From `Classifier.function_for`."""
    function_for_numbers: str | None
    grid: Grid
    inner_folds: int
    seed: int

    def _decisions(
        self, table: np.ndarray, labels: Sequence[Label], train: np.ndarray, test: np.ndarray, grid: Grid
    ) -> list[np.ndarray]:
        """For each label, decision values or numbers of shape (settings, test rows, targets)."""
        targets = JoinedTargets(labels, train)
        joined, settings = targets.matrix, int(np.prod([len(axis) for axis in grid.values()]))
        # A target with one answer in training can only be given that answer.
        only_answers = np.zeros(joined.shape[1]) if targets.is_number else np.where(joined[0], CERTAIN, -CERTAIN)
        decisions = np.tile(only_answers, (settings, len(test), 1))
        if (varied := (joined != joined[0]).any(axis=0)).any():
            function = pkgutil.resolve_name(str(self.function_for_numbers) if targets.is_number else self.function)
            fitted = function(table[train], joined[:, varied], table[test], self.seed, **grid)
            decisions[..., varied] = fitted.reshape(settings, len(test), -1)
        return targets.by_label(decisions)

    def _choose(
        self, table: np.ndarray, labels: Sequence[Label], train: np.ndarray, groups: np.ndarray
    ) -> list[tuple[Any, ...]]:
        """Each label's best settings by cross-validation within `train`; the first, in a tie."""
        candidates = list(itertools.product(*self.grid.values()))
        errors = np.zeros((len(labels), len(candidates)))
        strata = np.column_stack([label.strata(train) for label in labels])
        folds = assign_folds(strata, groups[train], self.inner_folds, self.seed)
        for fold in np.unique(folds) if len(candidates) > 1 and folds.any() else ():
            inner_train, inner_test = train[folds != fold], train[folds == fold]
            for k, decisions in enumerate(self._decisions(table, labels, inner_train, inner_test, self.grid)):
                errors[k] += _errors(labels[k], inner_test, decisions)
        return [candidates[best] for best in errors.argmin(axis=1)]

    def predict(
        self, table: np.ndarray, labels: Sequence[Label], is_test: np.ndarray, groups: np.ndarray
    ) -> Iterator[Prediction]:
        """For each label that has documents on both sides of the split."""
        suited = [label for label in labels if self.function_for_numbers or not label.is_number]
        for batch, train, test in splits(suited, is_test):
            by_choice = defaultdict(list)
            for label, choice in zip(batch, self._choose(table, batch, train, groups), strict=True):
                by_choice[choice].append(label)
            for choice, alike in by_choice.items():
                settings = dict(zip(self.grid, choice, strict=True))
                refitted = self._decisions(table, alike, train, test, {name: [one] for name, one in settings.items()})
                for label, (decisions,) in zip(alike, refitted, strict=True):
                    yield Prediction(label, test, decisions, 0, settings)
