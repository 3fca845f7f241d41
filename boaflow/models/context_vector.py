"""One vector for a whole context. Nothing here is learned.

The objects are taken as a sample: each part of the vector estimates a distribution that does not depend on how many
of them there are.
"""

import math

import numpy as np

from boaflow.contexts.context import Context
from boaflow.lattice.standard_form import standard_form

_QUANTILES, _MOST_PAIRED_OBJECTS = 16, 1000
_WIDTH_WEIGHT = 2
_COVARIANCE_WEIGHT = 4  # the covariance of two rows is at most a quarter


def _quantile_means(values: np.ndarray) -> np.ndarray:
    """The means of equal parts of the sorted values. Distances between these approximate Wasserstein's of order 2."""
    if not len(values):
        return np.zeros(_QUANTILES)
    integral = np.concatenate([[0], np.cumsum(np.sort(values), dtype=float)]) / len(values)
    at_cuts = np.interp(np.linspace(0, len(values), _QUANTILES + 1), np.arange(len(integral)), integral)
    return np.diff(at_cuts) * math.sqrt(_QUANTILES)


def _object_covariances(context: Context) -> np.ndarray:
    """Of pairs of objects. Many objects are thinned in the standard form's order, which shuffling does not change."""
    table, row_of, column_of = standard_form(context)
    count = min(len(row_of), _MOST_PAIRED_OBJECTS)
    chosen = np.sort(row_of)[((np.arange(count) + 0.5) * len(row_of) / count).astype(int)]
    rows = table[chosen][:, np.sort(column_of)].astype(np.float32)
    shares = rows.mean(axis=1, dtype=float)
    return ((rows @ rows.T).astype(float) / len(column_of) - np.outer(shares, shares))[np.triu_indices(count, 1)]


def context_vector(context: Context) -> np.ndarray:
    """The logarithm of the number of attributes, then the rows' densities, the columns' and the rows' covariances."""
    height, width = context.shape
    if not (height and width):
        return np.zeros(1 + 3 * _QUANTILES)
    return np.concatenate(
        [
            [_WIDTH_WEIGHT * math.log(width)],
            _quantile_means(context.rows.sizes / width),
            _quantile_means(np.bincount(context.rows.items, minlength=width) / height),
            _COVARIANCE_WEIGHT * _quantile_means(_object_covariances(context)),
        ]
    )
