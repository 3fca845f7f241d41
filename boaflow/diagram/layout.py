"""The layout of any order: each connected part by itself, and the parts in rows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from boaflow.diagram.annealing import annealed
from boaflow.diagram.geometry import Drawing, new_drawing
from boaflow.diagram.levels import on_levels
from boaflow.diagram.repair import repair

_SPACE_BETWEEN_PARTS, _MARGIN, _LEAST_ROW_WIDTH = 20, 4, 450


class Layout(NamedTuple):
    positions: np.ndarray
    sides: np.ndarray
    width: int
    height: int


def _connected(edges: np.ndarray, label_sizes: np.ndarray, share: float) -> Drawing:
    if not len(edges):
        return new_drawing(edges, label_sizes, np.zeros(1), np.zeros(1))
    random = np.random.default_rng(0)
    x, y, level_distance = on_levels(edges, label_sizes, random)
    drawing = annealed(new_drawing(edges, label_sizes, x, y), level_distance, share, random)
    repair(drawing, level_distance, random)
    return drawing


def _in_rows(sizes: np.ndarray) -> np.ndarray:
    """The top left corners of rectangles, which fill rows from the tallest on."""
    spaced, corners = sizes + _SPACE_BETWEEN_PARTS, np.zeros_like(sizes)
    row_width = max(_LEAST_ROW_WIDTH, spaced[:, 0].max(), (2 * spaced.prod(axis=1).sum()) ** 0.5)
    x = y = bottom = 0
    for part in np.argsort(-sizes[:, 1], kind="stable"):
        if x + spaced[part, 0] > row_width:
            x, y = 0, bottom
        corners[part] = x, y
        x, bottom = x + spaced[part, 0], max(bottom, y + spaced[part, 1])
    return corners


def layout(edges: np.ndarray, label_sizes: np.ndarray) -> Layout:
    """Positions in whole points from the top left. A node must come after all that are above it."""
    nodes = len(label_sizes)
    positions, sides = np.zeros((nodes, 2), np.int64), np.zeros((nodes, 2), np.int64)
    if not nodes:
        return Layout(positions, sides, 2 * _MARGIN, 2 * _MARGIN)
    parts, part_of = connected_components(coo_array((np.ones(len(edges)), edges.T), (nodes, nodes)), directed=False)
    sizes = np.zeros((parts, 2), np.int64)
    for part in range(parts):
        members = np.flatnonzero(part_of == part)
        own_edges = np.searchsorted(members, edges[part_of[edges[:, 0]] == part])
        drawing = _connected(own_edges, label_sizes[members], len(members) / nodes)
        corner = np.floor(drawing.boxes[::2].min(axis=1))
        positions[members] = np.floor(np.column_stack((drawing.x, drawing.y)) - corner + 0.5)
        sides[members], sizes[part] = drawing.sides, np.ceil(drawing.boxes[1::2].max(axis=1) - corner)
    corners = _in_rows(sizes) + _MARGIN
    return Layout(positions + corners[part_of], sides, *((corners + sizes).max(axis=0) + _MARGIN).tolist())
