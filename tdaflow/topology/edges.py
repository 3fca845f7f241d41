"""The edges of a Rips filtration, as integers that sort by length and hold their endpoints."""

import numpy as np

from flowcore.kernels import compiled, step

MOST_POINTS = 1 << 16
_MOST_SORTED_AT_ONCE = 1 << 24
_MAGNITUDE = np.uint32(0x7FFFFFFF)  # drops the sign of -0.0
_LARGEST_FINITE = np.uint32(0x7F7FFFFF)


@step
def endpoints(edge: np.uint64) -> tuple[np.int64, np.int64]:
    return np.int64(edge >> np.uint64(16)) & 0xFFFF, np.int64(edge) & 0xFFFF


@step
def length(edge: np.uint64) -> np.float32:
    return np.uint32(edge >> np.uint64(32)).view(np.float32)


@compiled(nogil=True)
def _enclosing_radius(lengths: np.ndarray) -> np.uint32:
    """Past this length the complex is a cone, so nothing more is born or dies."""
    radius = _LARGEST_FINITE
    for row in lengths:
        farthest = np.uint32(0)
        for j in range(len(row)):
            farthest = max(farthest, np.uint32(row[j] & _MAGNITUDE))
        radius = min(radius, farthest)
    return radius


@compiled(nogil=True)
def _pack_edges(lengths: np.ndarray) -> np.ndarray:
    n = len(lengths)
    radius = _enclosing_radius(lengths)
    edges = np.empty(n * (n - 1) // 2 + 1, np.uint64)
    count = np.uint64(0)
    for i in range(n):
        for j in range(i):
            bits = np.uint64(lengths[i, j] & _MAGNITUDE)
            edges[count] = bits << np.uint64(32) | np.uint64(i << 16 | j)
            count += np.uint64(bits <= radius)
    return edges[:count]


def _sort(edges: np.ndarray) -> None:
    """Many edges are sorted in parts, between which Ctrl-C can act."""
    if len(edges) <= _MOST_SORTED_AT_ONCE:
        edges.sort()
        return
    half = len(edges) // 2
    edges.partition(half)
    _sort(edges[:half])
    _sort(edges[half:])


def sorted_edges(distances: np.ndarray) -> np.ndarray:
    """The finite edges up to the enclosing radius, shortest first."""
    # Floats that are not negative sort as their bits do, and numpy sorts integers with SIMD.
    edges = _pack_edges(distances.view(np.uint32))
    _sort(edges)
    return edges
