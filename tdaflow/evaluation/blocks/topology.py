"""A document's vectorised diagrams."""

import numpy as np

from tdaflow.evaluation.classifiers.logistic import principal_axes
from tdaflow.evaluation.descriptions import Fold
from tdaflow.evaluation.scaling import joined
from tdaflow.topology.bars import Bars, Window


def vectorised(degrees: list[Bars], fold: Fold) -> np.ndarray:
    """The degrees side by side, with equal variance."""
    blocks = [fold.representation.vectorise(bars, Window.around(bars, fold.train)) for bars in degrees]
    return joined(blocks, fold.train, 1)


def on_principal_axes(block: np.ndarray, fold: Fold) -> np.ndarray:
    """Blurred images have few axes that matter, and turning onto those keeps distances."""
    return block @ principal_axes(block[fold.train])


def columns(degrees: list[Bars], fold: Fold) -> np.ndarray:
    return on_principal_axes(vectorised(degrees, fold), fold)
