"""Persistence diagrams of the Vietoris-Rips filtration."""

import numpy as np
from numpy.typing import ArrayLike

from flowcore.errors import UserError
from flowcore.kernels import compiled
from tdaflow.topology.annotations import NEVER, pair_edges
from tdaflow.topology.distances import as_matrix, filtration_values, in_metric
from tdaflow.topology.edges import MOST_POINTS, length, sorted_edges

# The largest cloud by top degree, and the bytes that each simplex of that degree costs.
_POINT_LIMITS = {0: 10_000, 1: 10_000, 2: 1_000, 3: 200}
_HIGHER_LIMIT, _BYTES_PER_SIMPLEX = 64, 32


def check_size(
    points: int, maxdim: int, max_points: int | None, what: str = "the cloud", option: str = "max_points"
) -> None:
    """Refuse a cloud that would not fit in a worker's memory."""
    limit = min(max_points or _POINT_LIMITS.get(maxdim, _HIGHER_LIMIT), MOST_POINTS)
    if points > limit:
        simplices = np.prod([(points - k) / (k + 1) for k in range(max(maxdim, 1) + 1)])
        mend = f"split it, or raise {option}" if points <= MOST_POINTS else "split it"
        raise UserError(
            f"{what} has {points:,} points, over the limit of {limit:,} for degree {maxdim}, "
            f"and needs about {simplices * _BYTES_PER_SIMPLEX / 2**30:,.1f} GiB; {mend}"
        )


@compiled
def bar_lengths(edges: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The filtration values at which the edges in these positions enter."""
    values = np.empty(len(positions))
    for k, position in enumerate(positions):
        values[k] = np.inf if position == NEVER else length(edges[position])
    return values


@compiled
def _bars(edges: np.ndarray, points: int, merges: np.ndarray, births: np.ndarray, deaths: np.ndarray) -> np.ndarray:
    """One bar per point, then one per loop, in ripser's order."""
    bars = np.zeros((points + len(births), 2))
    bars[:points, 1] = np.inf
    bars[: len(merges), 1] = bar_lengths(edges, merges)
    bars[points:, 0] = bar_lengths(edges, births)[::-1]
    bars[points:, 1] = bar_lengths(edges, deaths)[::-1]
    return bars


def _by_ripser(values: np.ndarray, maxdim: int) -> list[np.ndarray]:
    from ripser import ripser

    if len(values) == 0:
        return [np.empty((0, 2)) for _ in range(maxdim + 1)]
    return list(ripser(values, maxdim=maxdim, distance_matrix=True)["dgms"])


def diagrams(X: ArrayLike, metric: str = "angular", maxdim: int = 1, max_points: int | None = None) -> list[np.ndarray]:
    """One `(k, 2)` array of births and deaths for each degree up to `maxdim`, as ripser gives them.

    `metric` is "angular" (`arccos(cos) / pi`), "cosine" (`1 - cos`), "paper" (`1 - cos / pi`),
    "euclidean" or "precomputed". `max_points` lifts the limit on the cloud's size.

    >>> square = [[0, 0], [0, 1], [1, 1], [1, 0]]
    >>> diagrams(square, metric="euclidean")[1].round(3)
    array([[1.   , 1.414]])
    """
    if not isinstance(maxdim, int | np.integer) or maxdim < 0:
        raise UserError(f"maxdim must be a whole number from 0, not {maxdim!r}")
    matrix = as_matrix(X)
    points = len(matrix)
    check_size(points, maxdim, max_points)
    values = filtration_values(matrix, metric)
    edges = sorted_edges(values)
    if (pairs := pair_edges(edges, points)) is not None:
        bars = in_metric(_bars(edges, points, *pairs), metric)
        found = [bars[:points], bars[points:]][: maxdim + 1]
    else:
        found = [in_metric(bars, metric) for bars in _by_ripser(values, min(maxdim, 1))]
        # Ripser leaves out merges at 0, but the paper's metric keeps repeated points apart.
        found[0] = np.vstack([in_metric(np.zeros((points - len(found[0]), 2)), metric), found[0]])
    found[0][:, 0] = 0
    if maxdim > 1:
        found += [in_metric(bars, metric) for bars in _by_ripser(values, maxdim)[2:]]
    return [bars[bars[:, 1] > bars[:, 0]] for bars in found]
