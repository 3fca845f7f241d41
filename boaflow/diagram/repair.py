"""Removes what annealing leaves of the two faults that no diagram may have: overlaps, and edges that touch nodes.

Neither step adds a fault: a node is moved only to a place where it has fewer, and stretching brings nothing closer.
"""

import numpy as np

from boaflow.diagram.geometry import RADIUS, Drawing, conflicts, keeps_order, place, stretch, tests_per_node
from flowcore.kernels import kernel, work_slices

# Enough for the lines' widths, and for the rounding of positions to whole points.
_CLEARANCE = RADIUS + 3
_TRIES, _MOST_ROUNDS = 24, 100


@kernel
def _nudge(drawing: Drawing, nodes: np.ndarray, shifts: np.ndarray, least_rise: float) -> None:
    """Give each node the first of its shifts that leaves it the fewest conflicts."""
    for k in range(len(nodes)):
        node = nodes[k]
        x, y, above, below = drawing.x[node], drawing.y[node], drawing.sides[node, 0], drawing.sides[node, 1]
        fewest, best_x, best_y = conflicts(drawing, node, _CLEARANCE), x, y
        for attempt in range(shifts.shape[1]):
            new_x, new_y = x + shifts[k, attempt, 0], y + shifts[k, attempt, 1]
            if fewest and keeps_order(drawing, node, new_y, least_rise):
                place(drawing, node, new_x, new_y, above, below)
                found = conflicts(drawing, node, _CLEARANCE)
                if found < fewest:
                    fewest, best_x, best_y = found, new_x, new_y
        place(drawing, node, best_x, best_y, above, below)


def repair(drawing: Drawing, level_distance: float, random: np.random.Generator) -> None:
    nodes, before, scale = np.arange(len(drawing.x)), np.inf, 1.0
    for _ in range(_MOST_ROUNDS):
        counts = np.array([conflicts(drawing, node, _CLEARANCE) for node in nodes])
        if not (left := counts.sum()):
            return
        nodes = nodes[counts > 0]
        if left > 0.75 * before:
            factor = 1.5 if left > 4 * len(drawing.x) else 1.15
            stretch(drawing, factor, factor)
            scale *= factor
        before = left
        reach = np.geomspace(RADIUS, scale * max(30, level_distance / 8), _TRIES)
        shifts = random.uniform(-1, 1, (len(nodes), _TRIES, 2)) * reach[:, None]
        for part in work_slices(len(nodes), _TRIES * tests_per_node(drawing)):
            _nudge(drawing, nodes[part], shifts[part], level_distance / 4)
    raise RuntimeError("no layout keeps this diagram's nodes clear of its edges")
