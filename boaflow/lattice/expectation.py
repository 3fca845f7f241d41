"""The mean number of concepts of a context with independent cells."""

import math

import numpy as np

from flowcore.kernels import compiled, inlined, work_slices

_NEGLIGIBLE = -40
_OPERATIONS_PER_TERM = 30


@inlined
def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@inlined
def _log_none_extends(lines: int, length: int, density: float) -> float:
    return lines * np.log1p(-(density**length)) if lines else 0.0


@compiled
def _add_rectangles(total: float, first: int, stop: int, objects: int, attributes: int, density: float) -> float:
    """Add the terms of the heights from `first` to `stop`, in logarithms."""
    for height in range(first, stop):
        for width in range(attributes + 1):
            full = _log_choose(objects, height) + _log_choose(attributes, width)
            full += height * width * np.log(density) if height and width else 0
            if full < _NEGLIGIBLE:  # it is concave in the width and starts at 0 or more, so it only falls from here
                break
            maximal = _log_none_extends(attributes - width, height, density)
            total = np.logaddexp(total, full + maximal + _log_none_extends(objects - height, width, density))
    return total


def log_expected_concepts(objects: int, attributes: int, density: float) -> float:
    """The logarithm of the sum, over all rectangles, of the probability that one is full and cannot be widened."""
    total = -np.inf
    for heights in work_slices(objects + 1, _OPERATIONS_PER_TERM * attributes):
        total = _add_rectangles(total, heights.start, heights.stop, objects, attributes, density)
    return total


def expected_concepts(objects: int, attributes: int, density: float) -> float:
    return float(np.exp(log_expected_concepts(objects, attributes, float(density))))
