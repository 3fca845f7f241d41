"""Coordinates from a table's singular vectors, scaled much as in correspondence analysis. Nothing here is learned."""

from functools import cache

import numpy as np
import scipy.linalg
from threadpoolctl import ThreadpoolController

RANK = 112
SUPPORT_POWER = 0.75
"""An attribute is divided by this power of its support, so common ones lie in the middle and rare ones far out."""
_ATTRIBUTE_SHARE = 0.75
_LARGEST_EXACT = 2000
_thread_pools = cache(ThreadpoolController)


def _right_vectors(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A tall table's leading singular values, and their right vectors as columns."""
    if (width := table.shape[1]) > _LARGEST_EXACT:
        from sklearn.utils.extmath import randomized_svd

        _, values, vectors = randomized_svd(table, RANK, n_iter=7, random_state=0)
        return values, vectors.T
    gram = (table.T @ table).astype(float)
    # Among equal singular values, rounding chooses the basis, and threads change the rounding.
    with _thread_pools().limit(limits=1):
        squares, vectors = scipy.linalg.eigh(gram, driver="evd", check_finite=False)
    kept = np.flatnonzero(squares > 1e-13 * width * squares[-1])[::-1][:RANK]
    return np.sqrt(squares[kept]), vectors[:, kept].astype(np.float32)


def spectral_coordinates(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`RANK` numbers for each object and attribute. Their products are the table's best approximation of that rank.

    An object is the sum of its attributes, with one scale for each axis.
    """
    cells = table.astype(np.float32)
    if len(cells) >= cells.shape[1]:
        values, vectors = _right_vectors(cells)
    else:
        values, left = _right_vectors(cells.T)
        vectors = cells.T @ left / values.astype(np.float32)
    vectors = vectors * np.where((vectors**3).sum(axis=0) < 0, -1, 1)
    attributes = (vectors * values**_ATTRIBUTE_SHARE).astype(np.float32)
    objects = cells @ attributes / (values ** (2 * _ATTRIBUTE_SHARE)).astype(np.float32)
    padding = ((0, 0), (0, RANK - len(values)))
    return np.pad(objects, padding), np.pad(attributes, padding)
