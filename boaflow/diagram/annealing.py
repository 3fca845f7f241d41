"""Simulated annealing of a drawing on a grid, with a cost in the manner of Davidson and Harel (1996)."""

from copy import deepcopy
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
    tests_per_node,
)
from boaflow.diagram.levels import COLUMN
from flowcore.kernels import kernel, step, work_slices

# What each fault costs, where a crossing in a sparse diagram costs 1.
_CONFLICT, _EDGE_THROUGH_LABEL, _LENGTH, _SKEW, _BETWEEN_LEVELS, _LABEL_ASIDE = 4.0, 0.8, 0.35, 0.35, 0.2, 0.05
_CLEARANCE = 10.0
_HOT, _COLD = 1.2, 0.03
_MOVES_PER_NODE, _MOST_RUNS = 1500, 6
_TESTS, _TESTS_PER_NODE = 3e8, 6e6
"""The bound on the work: so many tests of pairs for any diagram, and so many more for each node."""
_MOST_NODES_WITH_DIAMONDS = 200


class Goal(NamedTuple):
    """What the cost and the moves need besides the drawing."""

    level_distance: float
    half_width: float
    height: float
    crossing_cost: float
    diamonds: np.ndarray
    """(diamonds, 4): a lower node, an upper node, and the only two nodes between them."""
    diamonds_at: Sets


def _diamonds(edges: np.ndarray, nodes: int) -> np.ndarray:
    if nodes > _MOST_NODES_WITH_DIAMONDS:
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


@kernel
def _cost(drawing: Drawing, goal: Goal, node: int) -> float:
    """All the terms of the drawing's cost that depend on this node."""
    unit, segments = goal.level_distance, drawing.segments
    cost = _CONFLICT * conflicts(drawing, node, _CLEARANCE) + _EDGE_THROUGH_LABEL * edges_through_labels(drawing, node)
    cost += _LABEL_ASIDE * (abs(drawing.sides[node, 0]) + abs(drawing.sides[node, 1]))
    cost += _BETWEEN_LEVELS * (int(2 * drawing.y[node] / unit + 0.5) & 1)
    for k in range(drawing.incident.starts[node], drawing.incident.starts[node + 1]):
        edge = drawing.incident.items[k]
        run, rise = (segments[0, edge] - segments[2, edge]) / unit, (segments[1, edge] - segments[3, edge]) / unit
        # Least for an upright edge between neighbouring levels, and steeply more for a flat one.
        cost += _LENGTH * (run * run + rise * rise + 1) / rise + goal.crossing_cost * crossings_of(segments, edge)
    for k in range(goal.diamonds_at.starts[node], goal.diamonds_at.starts[node + 1]):
        diamond = goal.diamonds_at.items[k]
        skew = (_skew(drawing.x, goal.diamonds, diamond) + _skew(drawing.y, goal.diamonds, diamond)) / unit
        # Concave, since the eye rewards edges that are parallel, not those that nearly are.
        cost += _SKEW * skew / (skew + 0.25)
    return cost


@kernel
def _try_moves(drawing: Drawing, goal: Goal, moves: np.ndarray, allowances: np.ndarray) -> float:
    """Make each move that raises the cost by no more than its allowance. Return the change of the cost.

    A move is a node, its steps across and down, and its labels' sides. If another node is in that place, they swap.
    """
    total, x, y, sides, half_level = 0.0, drawing.x, drawing.y, drawing.sides, goal.level_distance / 2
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
            total += change
            known, known_cost = node if partner < 0 else -1, new_cost
        else:
            place(drawing, node, old_x, old_y, above, below)
            if partner >= 0:
                place(drawing, partner, new_x, new_y, sides[partner, 0], sides[partner, 1])
    return total


def _random_moves(drawing: Drawing, goal: Goal, count: int, random: np.random.Generator) -> np.ndarray:
    # A node has several moves in a row, which share the cost of its present place.
    nodes = random.integers(len(drawing.x), size=count // 6 + 1).repeat(6)[:count]
    reach = (2 * goal.half_width / COLUMN) ** random.random(count)
    across = np.rint(reach * random.uniform(-1, 1, count))
    down = random.choice([-2, -1, -1, 0, 0, 0, 0, 0, 0, 1, 1, 2], count)
    turns = random.choice([0, 0, 1, 2], (count, 2)) * (drawing.label_numbers[nodes] >= 0)
    return np.column_stack((nodes, across, down, turns)).astype(np.int64)


def annealed(start: Drawing, level_distance: float, share: float, random: np.random.Generator) -> Drawing:
    """The best of a few runs. `share` is this drawing's part of the whole diagram, and so of the work allowed."""
    nodes, tests = len(start.x), tests_per_node(start)
    crossings = count_crossings(np.column_stack((start.x, start.y)), start.edges)
    diamonds = _diamonds(start.edges, nodes)
    goal = Goal(
        level_distance,
        1.2 * np.abs(start.x).max() + level_distance,
        start.y.max(),
        # Where each edge has many crossings, they would outweigh all else.
        min(1.0, 2 * (len(start.edges) / (crossings + 1)) ** 0.5),
        diamonds,
        sets_from_pairs(diamonds.ravel(), np.arange(diamonds.size) // 4, nodes),
    )
    affordable = int((share * _TESTS + nodes * _TESTS_PER_NODE) / tests)
    count = min(affordable, _MOVES_PER_NODE * nodes, 30 * nodes**3)
    # A short run could not restore the order that heat destroys.
    hot = max(_COLD, _HOT * min(1, count / (_MOVES_PER_NODE * nodes)) ** 0.5)
    results = []
    for _ in range(min(_MOST_RUNS, affordable // count)):
        drawing, moves = deepcopy(start), _random_moves(start, goal, count, random)
        allowances = np.geomspace(hot, _COLD, count) * random.exponential(size=count)
        change = sum(_try_moves(drawing, goal, moves[part], allowances[part]) for part in work_slices(count, tests))
        results.append((change, drawing))
    return min(results, key=lambda result: result[0])[1]
