"""Classifiers that fit many yes-or-no targets and a whole grid of settings at once.

Each is a function `(train, targets, test, seed, **axes)`. `targets` is boolean, with a column per target,
and each axis is an ascending list. It returns decision values, positive for yes, of shape
`(*map(len, axes), test rows, targets)`, the axes in the order of its signature.
"""

from collections.abc import Callable

import numpy as np

from tdaflow.evaluation.classifiers.logistic import logistic
from tdaflow.evaluation.classifiers.mlp import mlp
from tdaflow.evaluation.classifiers.svm import MOST_DOCUMENTS, landmark_svm, svm

CLASSIFIERS: dict[str, Callable[..., np.ndarray]] = {
    "svm": svm,
    "logistic": logistic,
    "mlp": mlp,
    "landmark svm": landmark_svm,
}


def fitting_classifier(name: str, documents: int) -> str:
    """The classifier itself, or its stand-in if so many documents would not fit."""
    return "landmark svm" if name == "svm" and documents > MOST_DOCUMENTS else name
