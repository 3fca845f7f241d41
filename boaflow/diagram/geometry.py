"""Nodes, straight edges and labels in the plane, and what among them crosses, touches or overlaps.

Lengths are in points, and y grows downward. The counting loops have no branches, so that they are vectorised.
"""

from typing import NamedTuple

import numpy as np

from boaflow.contexts.sets import Sets, sets_from_pairs
from flowcore.kernels import also_in_python, kernel, step

RADIUS = 4.5
ABOVE, BELOW = 0, 1
_NODE_SPACE, _LABEL_SPACE = 11.0, 3.0
"""What is kept free round a node's centre, and round a label."""


class Drawing(NamedTuple):
    """A connected order while it is laid out. `place` keeps the last three arrays in step with the nodes."""

    edges: np.ndarray
    """(edges, 2): lower, upper."""
    incident: Sets
    """Each node's edges."""
    label_sizes: np.ndarray
    """(nodes, 2, 2): width and height of the label above and of the label below."""
    label_numbers: np.ndarray
    """(nodes, 2): a label's column in `texts`, or -1 if it is empty."""
    x: np.ndarray
    y: np.ndarray
    sides: np.ndarray
    """(nodes, 2): -1, 0 or 1 for a label that is left of its node, centred on it, or right of it."""
    segments: np.ndarray
    """(4, edges): x and y of the lower end, and of the upper end."""
    texts: np.ndarray
    """(4, labels): x and y of the centre, half the width and half the height."""
    boxes: np.ndarray
    """(4, 2 nodes): left, right, top and bottom of the space that a node keeps free, once with each of its labels.

    A box holds its node's centre, so boxes that are apart stay apart when the drawing is stretched.
    """


def new_drawing(edges: np.ndarray, label_sizes: np.ndarray, x: np.ndarray, y: np.ndarray) -> Drawing:
    nodes, has_text = len(x), label_sizes[:, :, 1] > 0
    drawing = Drawing(
        edges,
        sets_from_pairs(edges.ravel(), np.arange(edges.size) // 2, nodes),
        label_sizes,
        np.where(has_text, has_text.cumsum().reshape(nodes, 2) - 1, -1),
        x.astype(float),
        y.astype(float),
        np.zeros((nodes, 2), np.int64),
        np.zeros((4, len(edges))),
        np.zeros((4, has_text.sum())),
        np.zeros((4, 2 * nodes)),
    )
    stretch(drawing, 1, 1)
    return drawing


def stretch(drawing: Drawing, across: float, down: float) -> None:
    for node, (x, y, sides) in enumerate(zip(drawing.x, drawing.y, drawing.sides, strict=True)):
        place(drawing, node, x * across, y * down, *sides)


@also_in_python
def label_offset(width: float, height: float, end: int, side: int) -> tuple[float, float]:
    """From a node's centre to that of its label `ABOVE` or `BELOW`."""
    distance = RADIUS + 2.5 if side == 0 else 1.0  # a fallback font can be taller than a line
    return side * (width / 2 + RADIUS + 3.5), (2 * end - 1) * (height / 2 + distance)


@kernel
def place(drawing: Drawing, node: int, x: float, y: float, side_above: int, side_below: int) -> None:
    drawing.x[node], drawing.y[node] = x, y
    drawing.sides[node, ABOVE], drawing.sides[node, BELOW] = side_above, side_below
    for k in range(drawing.incident.starts[node], drawing.incident.starts[node + 1]):
        edge = drawing.incident.items[k]
        row = 0 if drawing.edges[edge, 0] == node else 2
        drawing.segments[row, edge], drawing.segments[row + 1, edge] = x, y
    texts, boxes = drawing.texts, drawing.boxes
    for end in range(2):
        width, height = drawing.label_sizes[node, end, 0], drawing.label_sizes[node, end, 1]
        label, box, dx, dy = drawing.label_numbers[node, end], 2 * node + end, 0.0, 0.0
        if label >= 0:
            dx, dy = label_offset(width, height, end, drawing.sides[node, end])
            texts[0, label], texts[1, label], texts[2, label], texts[3, label] = x + dx, y + dy, width / 2, height / 2
        boxes[0, box] = x + min(-_NODE_SPACE, dx - width / 2 - _LABEL_SPACE)
        boxes[1, box] = x + max(_NODE_SPACE, dx + width / 2 + _LABEL_SPACE)
        boxes[2, box] = y + min(-_NODE_SPACE, dy - height / 2 - _LABEL_SPACE)
        boxes[3, box] = y + max(_NODE_SPACE, dy + height / 2 + _LABEL_SPACE)


@step
def segment(segments: np.ndarray, edge: int) -> tuple[float, float, float, float]:
    """Its start and its direction."""
    x, y = segments[0, edge], segments[1, edge]
    return x, y, segments[2, edge] - x, segments[3, edge] - y


@kernel
def crossings_of(segments: np.ndarray, edge: int) -> int:
    """Two segments cross if the ends of each lie strictly on opposite sides of the other."""
    x, y, dx, dy = segment(segments, edge)
    count = 0
    for other in range(segments.shape[1]):
        u, v, du, dv = segment(segments, other)
        turn, start, other_start = dx * dv - dy * du, dx * (v - y) - dy * (u - x), du * (y - v) - dv * (x - u)
        count += (start * (start + turn) < 0) & (other_start * (other_start - turn) < 0)
    return count


def count_crossings(positions: np.ndarray, edges: np.ndarray) -> int:
    """The pairs of straight edges that cross. Positions are rounded to whole numbers, for which the test is exact.

    >>> count_crossings(np.array([[0, 9], [9, 9], [0, 0], [9, 0]]), np.array([[0, 2], [0, 3], [1, 2], [1, 3]]))
    1
    """
    segments = np.ascontiguousarray(np.rint(positions)[edges].reshape(-1, 4).T, float)
    return sum(crossings_of(segments, edge) for edge in range(len(edges))) // 2


@step
def _touches(segments: np.ndarray, edge: int, x: float, y: float, clearance: float) -> bool:
    """Whether the point is near the edge and strictly between its ends."""
    u, v, du, dv = segment(segments, edge)
    along, across, length = du * (x - u) + dv * (y - v), du * (y - v) - dv * (x - u), du * du + dv * dv
    return (along > 0) & (along < length) & (across * across < clearance * clearance * length)


@kernel
def conflicts(drawing: Drawing, node: int, clearance: float) -> int:
    """The edges that touch the node, the nodes that its edges touch, and others' boxes that overlap its own."""
    count, segments, x, y, boxes = 0, drawing.segments, drawing.x, drawing.y, drawing.boxes
    for edge in range(segments.shape[1]):
        count += _touches(segments, edge, x[node], y[node], clearance)
    for k in range(drawing.incident.starts[node], drawing.incident.starts[node + 1]):
        edge = drawing.incident.items[k]
        for other in range(len(x)):
            count += _touches(segments, edge, x[other], y[other], clearance)
    for own in range(2 * node, 2 * node + 2):
        left, right, top, bottom = boxes[0, own], boxes[1, own], boxes[2, own], boxes[3, own]
        for box in range(boxes.shape[1]):
            count += (boxes[0, box] < right) & (left < boxes[1, box]) & (boxes[2, box] < bottom) & (top < boxes[3, box])
    return count - 4  # each of its two boxes overlaps both


@step
def _runs_through(segments: np.ndarray, edge: int, texts: np.ndarray, label: int) -> bool:
    """They meet unless one of the two axes, or the edge's normal, separates them."""
    x, y, dx, dy = segment(segments, edge)
    u, v, width, height = texts[0, label] - x - dx / 2, texts[1, label] - y - dy / 2, texts[2, label], texts[3, label]
    is_near = (abs(u) < width + abs(dx) / 2) & (abs(v) < height + abs(dy) / 2)
    return is_near & (abs(dx * v - dy * u) < abs(dx) * height + abs(dy) * width)


@kernel
def edges_through_labels(drawing: Drawing, node: int) -> int:
    """The pairs of an edge and a label that it runs through, where either is the node's."""
    count, segments, texts = 0, drawing.segments, drawing.texts
    for k in range(drawing.incident.starts[node], drawing.incident.starts[node + 1]):
        edge, above, below = drawing.incident.items[k], drawing.label_numbers[node, 0], drawing.label_numbers[node, 1]
        for label in range(texts.shape[1]):
            count += _runs_through(segments, edge, texts, label) & (label != above) & (label != below)
    for end in range(2):
        own = drawing.label_numbers[node, end]
        if own >= 0:
            for other in range(segments.shape[1]):
                count += _runs_through(segments, other, texts, own)
    return count


@step
def keeps_order(drawing: Drawing, node: int, y: float, rise: float) -> bool:
    """Whether each of the node's edges would go up by `rise` or more, with the node at this height."""
    for k in range(drawing.incident.starts[node], drawing.incident.starts[node + 1]):
        edge = drawing.incident.items[k]
        lower, upper = drawing.edges[edge, 0], drawing.edges[edge, 1]
        if (y - drawing.y[upper] if lower == node else drawing.y[lower] - y) < rise:
            return False
    return True


def tests_per_node(drawing: Drawing) -> int:
    """About how many pairs are looked at to judge one node's place, with an allowance for each loop's start."""
    nodes, edges = len(drawing.x), len(drawing.edges)
    return int((2 * edges / nodes + 2) * (edges + nodes + drawing.texts.shape[1] + 120))
