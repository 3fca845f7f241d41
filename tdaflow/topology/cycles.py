"""The points that make each loop."""

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from flowcore.errors import UserError
from flowcore.kernels import compiled
from tdaflow.topology.distances import as_matrix, in_metric
from tdaflow.topology.edges import MOST_POINTS, endpoints
from tdaflow.topology.persistence import Filtration, bar_lengths, check_degree, check_size


@dataclass(frozen=True)
class Loop:
    """A bar of degree 1 and its birth cycle: row indices in order, the last and first making the birth edge."""

    birth: float
    death: float
    points: list[int]


@compiled
def _incident_edges(edges: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's edges, earliest first: point p has `positions[starts[p]:starts[p + 1]]`."""
    starts = np.zeros(points + 1, np.int64)
    for edge in edges:
        for point in endpoints(edge):
            starts[point + 1] += 1
    starts = np.cumsum(starts)
    filled = starts.copy()
    positions = np.empty(2 * len(edges), np.int32)
    for position, edge in enumerate(edges):
        for point in endpoints(edge):
            positions[filled[point]] = position
            filled[point] += 1
    return starts, positions


@compiled
def _birth_cycle(
    edges: np.ndarray, weights: np.ndarray, starts: np.ndarray, positions: np.ndarray, birth: int
) -> np.ndarray:
    """Dijkstra's shortest path between the birth edge's ends, over earlier edges."""
    source, target = endpoints(edges[birth])
    distance = np.full(len(starts), np.inf)
    previous = np.empty(len(starts), np.int64)
    distance[source] = 0
    queue = [(0.0, source)]
    while queue[0][1] != target:
        reached, point = heapq.heappop(queue)
        if reached > distance[point]:
            continue
        for position in positions[starts[point] : starts[point + 1]]:
            if position >= birth:
                break
            u, v = endpoints(edges[position])
            other = u + v - point
            if reached + weights[position] < distance[other]:
                distance[other], previous[other] = reached + weights[position], point
                heapq.heappush(queue, (distance[other], other))
    path = [target]
    while path[-1] != source:
        path.append(previous[path[-1]])
    return np.array(path)


def _traced(filtration: Filtration, most: int | None) -> list[Loop] | None:
    metric, values, edges, pairs = filtration
    if pairs is None:
        return None
    early = edges[: pairs.births.max(initial=-1) + 1]
    weights = in_metric(bar_lengths(early, np.arange(len(early), dtype=np.int32)), metric)
    births, deaths = weights[pairs.births], in_metric(bar_lengths(edges, pairs.deaths), metric)
    incident = _incident_edges(early, len(values))
    return [
        Loop(
            float(births[bar]), float(deaths[bar]), _birth_cycle(early, weights, *incident, pairs.births[bar]).tolist()
        )
        for bar in np.argsort(births - deaths, kind="stable")[:most]
        if deaths[bar] > births[bar]
    ]


def loops(X: ArrayLike, metric: str = "angular", max_points: int | None = None, most: int | None = None) -> list[Loop]:
    """The bars of degree 1, longest first, each with the shortest cycle that its birth edge closes.

    A birth cycle can also run round older loops, and so outlive its bar. `most` keeps only the longest.

    >>> sorted(loops([[0, 0], [0, 1], [1, 1], [1, 0]], metric="euclidean")[0].points)
    [0, 1, 2, 3]
    """
    matrix = as_matrix(X)
    check_size(len(matrix), 1, max_points)
    if (found := _traced(Filtration.of(matrix, metric), most)) is None:
        raise UserError("the cloud has too many loops at once to trace them; take a sample of its points")
    return found


def diagrams_and_loops(X: ArrayLike, metric: str, maxdim: int, most: int | None) -> tuple[list[np.ndarray], list[Loop]]:
    """`diagrams` and `loops` from one filtration, for a caller that has set its own limit on the cloud's size.

    There are no loops if too many are alive at once to trace them.
    """
    check_degree(maxdim)
    matrix = as_matrix(X)
    check_size(len(matrix), maxdim, MOST_POINTS)
    filtration = Filtration.of(matrix, metric)
    traced = None if most == 0 else _traced(filtration, most)
    return filtration.diagrams(maxdim), traced or []
