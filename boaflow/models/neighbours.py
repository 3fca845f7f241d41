"""Exact nearest neighbours."""

from typing import NamedTuple

import numpy as np

from flowcore.kernels import compiled

_SHORTEST = 1e-6
_PAIRS_AT_ONCE, _FEWEST_AT_ONCE = 1 << 24, 16


class Nearest(NamedTuple):
    """A row for each query, nearest first. Equal distances keep the candidates' order."""

    lines: np.ndarray
    distances: np.ndarray


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    """A vector that is zero but for rounding becomes zero."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > _SHORTEST)


def _directions(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors, with one more axis for those that are zero: they are at right angles to all others."""
    units = unit_vectors(vectors)
    return np.column_stack([units, ~units.any(axis=1)])


def cosine_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One less the cosine, row by row."""
    return np.square(_directions(first) - _directions(second)).sum(axis=1) / 2


@compiled
def _select(products: np.ndarray, halved_squares: np.ndarray, left_out: np.ndarray, chosen: np.ndarray) -> None:
    """Fill each row of `chosen` with the candidates of least `|c|² / 2 - q·c`, which rises with the distance."""
    for query in range(len(products)):
        # Invariant: `least` rises, and holds the best scores so far, those of `chosen[query]`.
        least, row, worst = np.full(chosen.shape[1], np.inf), products[query], np.inf
        for candidate in range(len(row)):
            score = halved_squares[candidate] - row[candidate]
            if score < worst and candidate != left_out[query]:
                place = len(least) - 1
                while place and least[place - 1] > score:
                    least[place], chosen[query, place] = least[place - 1], chosen[query, place - 1]
                    place -= 1
                least[place], chosen[query, place] = score, candidate
                worst = least[-1]


def nearest(queries: np.ndarray, candidates: np.ndarray, count: int, left_out: np.ndarray | None = None) -> Nearest:
    """By Euclidean distance. `left_out` has for each query one candidate that does not count: usually itself."""
    count = max(min(count, len(candidates) - (left_out is not None)), 0)
    found = Nearest(np.zeros((len(queries), count), np.int64), np.zeros((len(queries), count), np.float32))
    if not count:
        return found
    left_out = np.full(len(queries), -1) if left_out is None else left_out
    # Centring keeps the products small, so that rounding does not reorder close candidates.
    centre = candidates.mean(axis=0)
    queries, candidates = queries - centre, candidates - centre
    halved_squares, step = np.square(candidates).sum(axis=1) / 2, _PAIRS_AT_ONCE // len(candidates)
    step = max(min(step, _PAIRS_AT_ONCE // (count * candidates.shape[1])), _FEWEST_AT_ONCE)
    for top in range(0, len(queries), step):
        some = slice(top, top + step)
        _select(queries[some] @ candidates.T, halved_squares, left_out[some], found.lines[some])
        found.distances[some] = np.linalg.norm(candidates[found.lines[some]] - queries[some, None], axis=2)
    order = found.distances.argsort(axis=1, kind="stable")
    return Nearest(*(np.take_along_axis(values, order, 1) for values in found))


def nearest_by_cosine(
    queries: np.ndarray, candidates: np.ndarray, count: int, left_out: np.ndarray | None = None
) -> Nearest:
    """As `nearest`, with one less the cosine for the distance."""
    lines, chords = nearest(_directions(queries), _directions(candidates), count, left_out)
    return Nearest(lines, chords**2 / 2)
