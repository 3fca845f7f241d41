"""A caller's own scikit-learn estimators, as classifiers of a study."""

import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np

from flowcore.digests import digest
from flowcore.errors import UserError, first_line, shown
from tdaflow.corpus.labels import Label
from tdaflow.evaluation.predictions import Prediction, splits
from tdaflow.evaluation.scoring import CERTAIN


class _Pickler(cloudpickle.Pickler):
    """It notes the modules whose classes and functions it meets."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            self.modules.add(value.__module__)
        return super().reducer_override(value)


def _values(model: Any, test: np.ndarray, classes: int) -> tuple[np.ndarray, float]:
    """A column for each of the label's classes, and the threshold for two."""
    values, seen = np.full((len(test), classes), -CERTAIN), model.classes_
    decisions = model.decision_function(test) if hasattr(model, "decision_function") else np.empty(0)
    # An SVM may give a column for each pair of classes.
    is_by_pairs = any(value == "ovo" for value in model.get_params().values() if isinstance(value, str))
    if decisions.size and (len(seen) == 2 or not is_by_pairs):
        values[:, seen] = np.column_stack([-decisions, decisions]) if decisions.ndim == 1 else decisions
        return values, 0
    values[:] = 0
    has_probabilities = hasattr(model, "predict_proba")
    values[:, seen] = model.predict_proba(test) if has_probabilities else model.predict(test).reshape(-1, 1) == seen
    return values, 0.5


@dataclass(frozen=True)
class Estimator:
    name: str
    unfitted: Any
    identity: str
    """Changes with its parameters, and with the files of its code."""

    @classmethod
    def of(cls, name: str, estimator: Any, seed: int) -> Estimator:
        """Any `random_state` that is None becomes the seed."""
        from sklearn.base import clone, is_classifier, is_regressor

        try:
            unfitted = clone(estimator)
            if not (is_classifier(unfitted) or is_regressor(unfitted)):
                raise TypeError("it is neither a classifier nor a regressor")
            parameters = unfitted.get_params().items()
            unfitted.set_params(**{key: seed for key, value in parameters if value is None and "random_state" in key})
            (pickler := _Pickler(content := io.BytesIO())).dump(unfitted)
        except Exception as error:  # it is the caller's code
            raise UserError(
                f"classifier {shown(name)}: {first_line(error)}; give an estimator such as RandomForestClassifier()"
            ) from error
        files = [getattr(sys.modules.get(module), "__file__", None) for module in sorted(filter(None, pickler.modules))]
        code = [Path(file).read_bytes() for file in files if file and Path(file).is_file()]
        return cls(name, unfitted, digest(content.getvalue(), *code))

    def suits(self, label: Label) -> bool:
        from sklearn.base import is_regressor

        return is_regressor(self.unfitted) == label.is_number

    def _prediction(self, table: np.ndarray, label: Label, train: np.ndarray, test: np.ndarray) -> Prediction:
        from sklearn.base import clone
        from sklearn.dummy import DummyClassifier

        if label.is_number:
            model = clone(self.unfitted).fit(table[train], label.targets()[train, 0])
            return Prediction(label, test, model.predict(table[test]).reshape(-1, 1), 0)
        model = clone(self.unfitted) if np.ptp(label.codes[train]) else DummyClassifier()
        values, threshold = _values(model.fit(table[train], label.codes[train]), table[test], len(label.classes))
        return Prediction(label, test, values[:, 1:] if len(label.classes) == 2 else values, threshold)

    def predict(
        self, table: np.ndarray, labels: Sequence[Label], is_test: np.ndarray, groups: np.ndarray
    ) -> Iterator[Prediction]:
        """A classifier takes the labels that have classes, and a regressor the numbers."""
        table = table if table.size else np.zeros((len(table), 1))
        for batch, train, test in splits(list(filter(self.suits, labels)), is_test):
            for label in batch:
                try:
                    yield self._prediction(table, label, train, test)
                except (ValueError, TypeError) as error:
                    raise UserError(
                        f"classifier {shown(self.name)} failed on {shown(label.name)}: {first_line(error)}"
                    ) from error
