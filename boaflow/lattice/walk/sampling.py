"""An unbiased sample of the tree: Chen's stratified form (SIAM J. Comput. 1992) of Knuth's random descent.

Children that look alike, with about as many later siblings and about as many rows, form a stratum.
One of them, drawn in proportion to weight, is visited and carries the weight of all.
"""

from typing import NamedTuple

import numpy as np

from boaflow.lattice.walk.state import EFFORT_PER_SLICE, NO_ROOM, Walk, with_doubled
from boaflow.lattice.walk.steps import visit
from boaflow.lattice.walk.tallies import credit_pairs
from flowcore.kernels import compiled, kernel

_SIBLING_BANDS, _ROW_BANDS = 512.0, 4.0  # per factor of e
_FINISHED, _PAUSED, _NODES_FULL = range(3)
_PROGRESS = np.dtype([("stratum", np.int64), ("visited", np.int64), ("depth", np.int64), ("concepts", np.float64)])
_FIRST_NODES = 1 << 10


class Sample(NamedTuple):
    """Visited nodes, each as its parent's number in this sample and its column. Node 0 is the stand-in parent."""

    concepts: float
    parents: np.ndarray
    columns: np.ndarray
    efforts: np.ndarray
    """The effort of the nodes that each stands for."""


class _Sampler(NamedTuple):
    """A sample in the making."""

    progress: np.ndarray
    sibling_band: np.ndarray
    row_band: np.ndarray
    weights: np.ndarray  # per stratum: the weight of its children, and the parent and column of the one chosen
    chosen: np.ndarray
    built: np.ndarray  # per depth, the visited node that the walk now holds
    parents: np.ndarray  # per visited node, as in `Sample`
    columns: np.ndarray
    efforts: np.ndarray


@compiled
def _bands(most: int, per_factor: float) -> np.ndarray:
    """For each number up to `most`, its band: its own at first, and then ever wider ones."""
    bands = np.empty(most + 1, np.int32)
    for number in range(most + 1):
        bands[number] = number if number <= per_factor else per_factor * (1 + np.log(number / per_factor))
    return bands


@kernel
def _visit(w: Walk, depth: int, column: int, weight: float) -> int:
    found = visit(w, depth, column, weight)
    if found > 0 and weight:
        credit_pairs(w, 0, w.nodes[depth + 1].intent_end, weight * found)
    return found


@compiled
def _new_sampler(width: int, rows: int, depths: int, roots: int) -> _Sampler:
    sibling_band, row_band = _bands(width, _SIBLING_BANDS), _bands(rows, _ROW_BANDS)
    weights = np.zeros((sibling_band[-1] + 1) * (row_band[-1] + 1))
    weights[-1] = roots
    progress = np.zeros(1, _PROGRESS)
    progress[0].stratum, progress[0].visited = len(weights) - 1, 1
    return _Sampler(
        progress,
        sibling_band,
        row_band,
        weights,
        np.zeros((len(weights), 2), np.int64),
        np.zeros(depths, np.int64),
        np.zeros(_FIRST_NODES, np.int64),
        np.zeros(_FIRST_NODES, np.int64),
        np.zeros(_FIRST_NODES),
    )


@compiled
def _go_to(w: Walk, s: _Sampler, target: int) -> None:
    """Rebuild the path to a visited node, from where it leaves the path that is built."""
    path = [target]
    while path[-1]:
        path.append(s.parents[path[-1]])
    path.reverse()
    shared = 1
    while shared < min(len(path), s.progress[0].depth + 1) and path[shared] == s.built[shared]:
        shared += 1
    for depth in range(shared, len(path)):
        _visit(w, depth - 1, s.columns[path[depth]], 0.0)
        s.built[depth] = path[depth]
    s.progress[0].depth = len(path) - 1


@compiled(nogil=True)
def _advance(w: Walk, s: _Sampler, random: np.random.Generator, enough: float) -> int:
    """Visit the chosen child of each stratum, highest first, for one slice."""
    progress, cursor, weights, chosen = s.progress[0], w.cursor[0], s.weights, s.chosen
    sibling_band, row_band, row_bands = s.sibling_band, s.row_band, s.row_band[-1] + 1
    slice_end = cursor.effort + cursor.pair_additions + EFFORT_PER_SLICE
    while progress.stratum >= 0 and progress.concepts <= enough:
        stratum, number = progress.stratum, progress.visited
        if weights[stratum] == 0:
            progress.stratum -= 1
            continue
        if number == len(s.parents):
            return _NODES_FULL
        if cursor.effort + cursor.pair_additions > slice_end:
            return _PAUSED
        weight, parent, column = weights[stratum], chosen[stratum, 0], chosen[stratum, 1]
        weights[stratum] = 0
        _go_to(w, s, parent)
        before = cursor.effort
        found = _visit(w, progress.depth, column, weight)
        if found == NO_ROOM:
            return NO_ROOM
        if found == 0:
            continue
        progress.concepts += weight * found
        progress.depth += 1
        progress.visited += 1
        node, s.built[progress.depth] = w.nodes[progress.depth], number
        s.parents[number], s.columns[number], s.efforts[number] = parent, column, weight * (cursor.effort - before)
        for child in range(node.checks, node.columns):
            # Lists are not in order, and there the later siblings are those with higher numbers.
            later = len(w.intent) - 1 - w.ints[node.ids_at + child] if node.has_lists else node.columns - 1 - child
            key = sibling_band[later] * row_bands + row_band[w.ints[node.supports_at + child]]
            weights[key] += weight
            if random.random() * weights[key] <= weight:
                chosen[key, 0], chosen[key, 1] = number, child
            stratum = max(stratum, key)
        progress.stratum = stratum
        cursor.effort += 50 + 8 * (node.columns - node.checks)
    return _FINISHED


def sample_tree(walk: Walk, random: np.random.Generator, enough: float) -> Sample | None:
    """One sample, cut short past `enough` concepts; None if the walk's arenas must grow."""
    top = walk.nodes[0]
    sampler = _new_sampler(len(walk.intent), top["rows"], len(walk.nodes), top["columns"])
    while (outcome := _advance(walk, sampler, random, enough)) != _FINISHED:
        if outcome == NO_ROOM:
            return None
        if outcome == _NODES_FULL:
            sampler = with_doubled(sampler, "parents", "columns", "efforts")
    progress = sampler.progress[0]
    nodes = (values[: progress["visited"]].copy() for values in (sampler.parents, sampler.columns, sampler.efforts))
    return Sample(float(progress["concepts"]), *nodes)
