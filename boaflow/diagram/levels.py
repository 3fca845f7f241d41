"""A first layout: nodes on levels, each level ordered by its nodes' barycentres (Sugiyama, Tagawa and Toda, 1981)."""

import numpy as np

from boaflow.diagram.geometry import count_crossings

COLUMN = 15.0
"""The grid's step across. Its step down is half the distance between levels."""
_LEAST_LEVEL_DISTANCE, _WIDTH_TO_HEIGHT = 60, 1.6
_MOST_ON_A_PAGE, _PAGE_WIDTH = 100, 850
_SWEEPS, _MOST_STARTS = 24, 8


def levels_of(edges: np.ndarray, nodes: int) -> np.ndarray:
    """Each node's level from the top: midway between the highest and the lowest that the longest chain allows."""
    depth, height = [0] * nodes, [0] * nodes
    pairs = sorted(edges.tolist())
    for lower, upper in pairs:
        depth[lower] = max(depth[lower], depth[upper] + 1)
    for lower, upper in reversed(pairs):
        height[upper] = max(height[upper], height[lower] + 1)
    return (np.array(depth) + max(depth) - np.array(height)) // 2


def _side_by_side(keys: np.ndarray, levels: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The x of each node, with each level in the order of the keys and centred on 0."""
    order, totals = np.lexsort((keys, levels)), np.bincount(levels, widths)
    x = np.empty(len(keys))
    x[order] = widths[order].cumsum() - widths[order] / 2
    return x - (totals.cumsum() - totals / 2)[levels]


def _by_barycentres(edges: np.ndarray, levels: np.ndarray, widths: np.ndarray, keys: np.ndarray) -> np.ndarray:
    ends, other_ends = edges.ravel(), edges[:, ::-1].ravel()
    x, degrees = _side_by_side(keys, levels, widths), np.bincount(ends)
    # Neighbouring levels take turns, as they would swap for ever if both moved at once.
    for sweep in range(2 * _SWEEPS):
        barycentres = np.bincount(ends, x[other_ends]) / degrees
        x = _side_by_side(np.where(levels % 2 == sweep % 2, barycentres, x), levels, widths)
    return x


def on_levels(
    edges: np.ndarray, label_sizes: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, float]:
    """The x and y of the nodes of a connected order, on the grid, and the distance between levels."""
    nodes = len(label_sizes)
    levels = levels_of(edges, nodes)
    widths = np.maximum(3, np.ceil(label_sizes[:, :, 0].max(axis=1) / COLUMN + 0.5)) * COLUMN
    if nodes <= _MOST_ON_A_PAGE:
        # A level too wide for a page starts crowded, and annealing spreads it over several rows.
        widths *= np.clip(_PAGE_WIDTH / np.bincount(levels, widths).max(), 0.35, 1)
    distance = max(
        _LEAST_LEVEL_DISTANCE,
        np.bincount(levels, widths).max() / _WIDTH_TO_HEIGHT / max(levels.max(), 3),
        label_sizes[:, :, 1].sum(axis=1).mean() + 2 * COLUMN,
    )
    distance = float(np.ceil(distance / COLUMN) * COLUMN)
    starts = [
        _by_barycentres(edges, levels, widths, random.random(nodes)) for _ in range(min(_MOST_STARTS, nodes // 8 + 1))
    ]
    y = levels * distance
    x = min(starts, key=lambda x: count_crossings(np.column_stack((x, y)), edges))
    return np.floor(x / COLUMN + 0.5) * COLUMN, y, distance
