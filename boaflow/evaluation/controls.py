"""Controls that need no trained network. A model is useful only where it beats these."""

from collections.abc import Callable
from functools import cache

import numpy as np

from boaflow.contexts.generators import random_context
from boaflow.lattice.exact import count_concepts

UNTRAINED = "untrained model"
_DIMENSIONS = 128
_RIDGE_CONTEXTS = 2000


def _random_vectors(table: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Max-pool random attribute vectors. A tie in some coordinate means present; falling below means absent."""
    attributes = random.standard_normal((table.shape[1], _DIMENSIONS), np.float32)
    scores = np.empty(table.shape)
    for row, has in zip(scores, table, strict=True):
        pooled = attributes[has].max(axis=0, initial=-np.inf)
        row[:] = (attributes == pooled).any(axis=1).astype(float) - (attributes > pooled).any(axis=1)
    return scores


def _line_means(table: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return table.mean(axis=1, keepdims=True) + table.mean(axis=0)


def _svd(table: np.ndarray, random: np.random.Generator) -> np.ndarray:
    left, values, right = np.linalg.svd(table.astype(np.float32), full_matrices=False)
    return left[:, :_DIMENSIONS] * values[:_DIMENSIONS] @ right[:_DIMENSIONS]


RECONSTRUCTIONS: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "random vectors": _random_vectors,
    "row and column means": _line_means,
    "SVD of the context": _svd,
}


def column_overlap(table: np.ndarray) -> np.ndarray:
    """The co-intent formula, with the objects' rows in place of the intents."""
    both = table.T.astype(np.float32) @ table
    either = both.diagonal() + both.diagonal()[:, None]
    return np.divide(2 * both, either, out=np.ones_like(both), where=either > 0)


def _overlap_histograms(table: np.ndarray) -> np.ndarray:
    cells = table.astype(float)
    a, b, c = np.ogrid[(slice(table.shape[1]),) * 3]
    triples = np.einsum("oa,ob,oc->abc", cells, cells, cells).astype(int)
    kinds = [(a == b) & (b == c), (a == b) & (b < c), (a < b) & (b < c)]
    return np.concatenate([np.bincount(triples[kind], minlength=len(table) + 1) for kind in kinds])


@cache
def overlap_ridge(size: int, density: float) -> Callable[[np.ndarray], float]:
    """A ridge regression of the count on histograms of column, pair and triple overlaps, for one small size."""
    from sklearn.linear_model import RidgeCV

    contexts = [
        random_context(size, size, density, seed=[0, 0, 0, 0, 0, number + 1]) for number in range(_RIDGE_CONTEXTS)
    ]
    features = [_overlap_histograms(context.to_array()) for context in contexts]
    ridge = RidgeCV(np.logspace(-1, 3, 5)).fit(features, list(map(count_concepts, contexts)))
    return lambda table: float(_overlap_histograms(table) @ ridge.coef_ + ridge.intercept_)
