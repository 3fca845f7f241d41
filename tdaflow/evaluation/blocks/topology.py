"""A document's vectorised diagrams."""

import numpy as np

from tdaflow.evaluation.classifiers.logistic import principal_axes
from tdaflow.evaluation.descriptions import Fold
from tdaflow.evaluation.scaling import joined
from tdaflow.topology.bars import Bars, Window

_LEAST_SHARE_OF_AN_AXIS = 1e-5


def vectorised(degrees: list[Bars], fold: Fold) -> np.ndarray:
    """The degrees side by side, with equal variance."""
    blocks = [fold.representation.vectorise(bars, Window.around(bars, fold.train)) for bars in degrees]
    return joined(blocks, fold.train, 1)


def bar_sizes(bars: Bars) -> np.ndarray:
    """For each diagram: its total persistence, the root of the sum of squares, and the longest."""
    longest, lengths = np.zeros(bars.diagrams), bars.persistences
    np.maximum.at(longest, bars.owners, lengths)
    total, squares = (np.bincount(bars.owners, lengths**power, bars.diagrams) for power in (1, 2))
    return np.column_stack([total, np.sqrt(squares), longest])


def on_principal_axes(block: np.ndarray, fold: Fold) -> np.ndarray:
    """Blurred images have few axes that matter, and turning onto those keeps distances."""
    turned = block @ principal_axes(block[fold.train])
    variances = turned[fold.train].var(axis=0)
    return turned[:, variances > _LEAST_SHARE_OF_AN_AXIS * variances.sum()]


def columns(degrees: list[Bars], fold: Fold) -> np.ndarray:
    return on_principal_axes(vectorised(degrees, fold), fold)
