"""Simulated annealing of a drawing on a grid, with a cost in the manner of Davidson and Harel (1996)."""

from copy import deepcopy
from math import sqrt
from typing import NamedTuple

import numpy as np

from boaflow.contexts.sets import Sets, sets_from_pairs
from boaflow.diagram.geometry import (
    Drawing,
    conflicts,
    count_crossings,
    crossings_of,
    edges_through_labels,
    keeps_order,
    place,
    segment,
    tests_per_node,
)
from boaflow.diagram.levels import COLUMN
from flowcore.kernels import kernel, step, work_slices

# What each fault costs, where a crossing in a sparse diagram costs 1.
_CONFLICT, _EDGE_THROUGH_LABEL, _NARROW_ANGLE = 5.0, 0.7, 0.4
_LENGTH, _SLANT, _SKEW, _BETWEEN_LEVELS, _LABEL_ASIDE = 0.3, 0.12, 0.5, 0.9, 0.05
_CLEARANCE, _NARROW_SINE = 8.0, 0.4
_HOT, _COLD = 0.8, 0.03
_STRICTNESS = (0.08, 0.15, 0.3, 0.6, 1.0, 2.0, 4.0, 4.0)
"""The weight of conflicts and labels in each stage of a run. While it is low, nodes can pass each other."""
_MOVES_PER_NODE, _MOST_RUNS = 2000, 10
_TESTS, _TESTS_PER_NODE = 4e8, 4e6
"""The bound on the work: so many tests of pairs for any diagram, and so many more for each node."""
_WIDEST_ROWS = 700
"""In points. A wider drawing may leave its levels, to become narrower."""
_MOST_EDGES_REFINED = 400
"""In a larger drawing nobody looks at parallels and angles."""


class Goal(NamedTuple):
    """What the cost and the moves need besides the drawing."""

    level_distance: float
    half_width: float
    height: float
    keeps_levels: bool
    crossing_cost: float
    strictness: float
    diamonds: np.ndarray
    """(diamonds, 4): a lower node, an upper node, and the only two nodes between them."""
    diamonds_at: Sets


def _diamonds(edges: np.ndarray, nodes: int) -> np.ndarray:
    if len(edges) > _MOST_EDGES_REFINED:
        return np.empty((0, 4), np.int64)
    covers = np.zeros((nodes, nodes), np.float32)
    covers[edges[:, 0], edges[:, 1]] = 1
    ends = np.argwhere(covers @ covers == 2)
    middles = np.nonzero(covers[ends[:, 0]] * covers.T[ends[:, 1]])[1].reshape(-1, 2)
    return np.ascontiguousarray(np.hstack((ends, middles)))


@step
def _skew(values: np.ndarray, diamonds: np.ndarray, k: int) -> float:
    """How far a diamond is from a parallelogram, along one axis."""
    return abs(values[diamonds[k, 0]] + values[diamonds[k, 1]] - values[diamonds[k, 2]] - values[diamonds[k, 3]])


@step
def _narrowness(drawing: Drawing, edge: int, end: int) -> float:
    """The sum over the edges that leave this end in nearly the same direction: 1 for the very same, falling to 0."""
    total = 0.0
    _, _, dx, dy = segment(drawing.segments, edge)
    for k in range(drawing.incident.starts[end], drawing.incident.starts[end + 1]):
        other = drawing.incident.items[k]
        if other != edge and (drawing.edges[other, 0] == end) == (drawing.edges[edge, 0] == end):
            _, _, du, dv = segment(drawing.segments, other)
            sine = abs(dx * dv - dy * du) / sqrt((dx * dx + dy * dy) * (du * du + dv * dv))
            total += max(0.0, 1 - sine / _NARROW_SINE)
    return total


@kernel
def _cost(drawing: Drawing, goal: Goal, node: int) -> float:
    """All the terms of the drawing's cost that depend on this node."""
    unit, segments = goal.level_distance, drawing.segments
    cost = goal.strictness * _CONFLICT * conflicts(drawing, node, _CLEARANCE)
    cost += min(goal.strictness, 1.0) * _EDGE_THROUGH_LABEL * edges_through_labels(drawing, node)
    cost += _LABEL_ASIDE * (abs(drawing.sides[node, 0]) + abs(drawing.sides[node, 1]))
    cost += _BETWEEN_LEVELS * (int(2 * drawing.y[node] / unit + 0.5) & 1)
    for k in range(drawing.incident.starts[node], drawing.incident.starts[node + 1]):
        edge = drawing.incident.items[k]
        run, rise = (segments[0, edge] - segments[2, edge]) / unit, (segments[1, edge] - segments[3, edge]) / unit
        # Least for an upright edge between neighbouring levels, and steeply more for a flat one.
        cost += _LENGTH * (0.7 * run * run + rise * rise + 1) / rise + _SLANT * (run != 0)
        cost += goal.crossing_cost * crossings_of(segments, edge)
        if len(drawing.edges) <= _MOST_EDGES_REFINED:
            # An angle at this node is met twice, once from each of its edges.
            other_end = drawing.edges[edge, 0] + drawing.edges[edge, 1] - node
            cost += _NARROW_ANGLE * (_narrowness(drawing, edge, node) / 2 + _narrowness(drawing, edge, other_end))
    for k in range(goal.diamonds_at.starts[node], goal.diamonds_at.starts[node + 1]):
        diamond = goal.diamonds_at.items[k]
        skew = (_skew(drawing.x, goal.diamonds, diamond) + _skew(drawing.y, goal.diamonds, diamond)) / unit
        # Concave, since the eye rewards edges that are parallel, not those that nearly are.
        cost += _SKEW * skew / (skew + 0.25)
    return cost


@kernel
def _try_moves(drawing: Drawing, goal: Goal, moves: np.ndarray, allowances: np.ndarray) -> None:
    """Make each move that raises the cost by no more than its allowance.

    A move is a node, its steps across and down, and its labels' sides. If another node is in that place, they swap.
    """
    x, y, sides, half_level = drawing.x, drawing.y, drawing.sides, goal.level_distance / 2
    known, known_cost = -1, 0.0
    for k in range(len(moves)):
        node = moves[k, 0]
        old_x, old_y, above, below = x[node], y[node], sides[node, 0], sides[node, 1]
        new_x, new_y = old_x + moves[k, 1] * COLUMN, old_y + moves[k, 2] * half_level
        partner = -1
        for other in range(len(x)):
            if other != node and y[other] == new_y and abs(x[other] - new_x) <= COLUMN:
                partner = other
        if partner >= 0:
            new_x = x[partner]
        if abs(new_x) > goal.half_width or not 0 <= new_y <= goal.height:
            continue
        if not keeps_order(drawing, node, new_y, half_level):
            continue
        if partner >= 0 and not keeps_order(drawing, partner, old_y, half_level):
            continue
        if known != node:
            known, known_cost = node, _cost(drawing, goal, node)
        place(drawing, node, new_x, new_y, (above + moves[k, 3] + 1) % 3 - 1, (below + moves[k, 4] + 1) % 3 - 1)
        new_cost = _cost(drawing, goal, node)
        change = new_cost - known_cost
        if partner >= 0:
            change -= _cost(drawing, goal, partner)
            place(drawing, partner, old_x, old_y, sides[partner, 0], sides[partner, 1])
            change += _cost(drawing, goal, partner)
        if change <= allowances[k]:
            known, known_cost = node if partner < 0 else -1, new_cost
        else:
            place(drawing, node, old_x, old_y, above, below)
            if partner >= 0:
                place(drawing, partner, new_x, new_y, sides[partner, 0], sides[partner, 1])


def _random_moves(drawing: Drawing, goal: Goal, count: int, random: np.random.Generator) -> np.ndarray:
    # A node has several moves in a row, which share the cost of its present place.
    nodes = random.integers(len(drawing.x), size=count // 6 + 1).repeat(6)[:count]
    reach = (2 * goal.half_width / COLUMN) ** random.random(count)
    across = np.rint(reach * random.uniform(-1, 1, count))
    down = random.choice([-2, -1, -1, 0, 0, 0, 0, 0, 0, 1, 1, 2], count) * (not goal.keeps_levels)
    turns = random.choice([0, 0, 1, 2], (count, 2)) * (drawing.label_numbers[nodes] >= 0)
    return np.column_stack((nodes, across, down, turns)).astype(np.int64)


def _run(start: Drawing, goal: Goal, moves_in_stage: int, hot: float, random: np.random.Generator) -> Drawing:
    drawing = deepcopy(start)
    temperatures = np.geomspace(hot, _COLD, len(_STRICTNESS) * moves_in_stage).reshape(len(_STRICTNESS), -1)
    for strictness, temperature in zip(_STRICTNESS, temperatures, strict=True):
        moves = _random_moves(start, goal, moves_in_stage, random)
        allowances = temperature * random.exponential(size=moves_in_stage)
        for part in work_slices(moves_in_stage, tests_per_node(start)):
            _try_moves(drawing, goal._replace(strictness=strictness), moves[part], allowances[part])
    return drawing


def annealed(start: Drawing, level_distance: float, share: float, random: np.random.Generator) -> Drawing:
    """The best of a few runs. `share` is this drawing's part of the whole diagram, and so of the work allowed."""
    nodes, edges = len(start.x), start.edges
    crossings = count_crossings(np.column_stack((start.x, start.y)), edges)
    diamonds = _diamonds(edges, nodes)
    goal = Goal(
        level_distance,
        half_width=1.2 * np.abs(start.x).max() + level_distance,
        height=start.y.max(),
        # Where every edge joins neighbouring levels, rows show the structure better than fewer crossings would.
        keeps_levels=bool(np.ptp(start.x) < _WIDEST_ROWS and (np.diff(start.y[edges]) == -level_distance).all()),
        # Where each edge has many crossings, they would outweigh all else.
        crossing_cost=min(1.0, 0.62 * (len(edges) / (crossings + 1)) ** 0.25),
        strictness=_STRICTNESS[-1],
        diamonds=diamonds,
        diamonds_at=sets_from_pairs(diamonds.ravel(), np.arange(diamonds.size) // 4, nodes),
    )
    affordable = int((share * _TESTS + nodes * _TESTS_PER_NODE) / tests_per_node(start))
    moves = min(affordable, _MOVES_PER_NODE * nodes, 30 * nodes**3)
    # A short run could not restore the order that heat destroys.
    hot = max(_COLD, _HOT * min(1, moves / (_MOVES_PER_NODE * nodes)) ** 0.5)
    runs = min(_MOST_RUNS, affordable // moves, 1 + int(share * nodes))
    results = (_run(start, goal, moves // len(_STRICTNESS) + 1, hot, random) for _ in range(runs))
    return min(results, key=lambda drawing: sum(_cost(drawing, goal, node) for node in range(nodes)))
