"""The points that make each loop."""

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from flowcore.errors import UserError
from flowcore.kernels import compiled
from tdaflow.topology.annotations import pair_edges
from tdaflow.topology.distances import as_matrix, filtration_values, in_metric
from tdaflow.topology.edges import endpoints, sorted_edges
from tdaflow.topology.persistence import bar_lengths, check_size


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


def loops(X: ArrayLike, metric: str = "angular", max_points: int | None = None, most: int | None = None) -> list[Loop]:
    """The bars of degree 1, longest first, each with the shortest cycle that its birth edge closes.

    A birth cycle can also run round older loops, and so outlive its bar. `most` keeps only the longest.

    >>> sorted(loops([[0, 0], [0, 1], [1, 1], [1, 0]], metric="euclidean")[0].points)
    [0, 1, 2, 3]
    """
    matrix = as_matrix(X)
    check_size(len(matrix), 1, max_points)
    edges = sorted_edges(filtration_values(matrix, metric))
    if (pairs := pair_edges(edges, len(matrix))) is None:
        raise UserError("the cloud has too many loops at once to trace them; take a sample of its points")
    early = edges[: pairs.births.max(initial=-1) + 1]
    weights = in_metric(bar_lengths(early, np.arange(len(early), dtype=np.int32)), metric)
    births, deaths = weights[pairs.births], in_metric(bar_lengths(edges, pairs.deaths), metric)
    incident = _incident_edges(early, len(matrix))
    return [
        Loop(
            float(births[bar]), float(deaths[bar]), _birth_cycle(early, weights, *incident, pairs.births[bar]).tolist()
        )
        for bar in np.argsort(births - deaths, kind="stable")[:most]
        if deaths[bar] > births[bar]
    ]
