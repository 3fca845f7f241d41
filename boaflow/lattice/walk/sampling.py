"""An unbiased sample of the tree: Chen's stratified form (SIAM J. Comput. 1992) of Knuth's random descent.

Children that look alike, with about as many later siblings and about as many rows, form a stratum.
One of them, drawn in proportion to weight, is visited and carries the weight of all.
"""

from typing import NamedTuple

import numpy as np

from boaflow.lattice.walk.state import NO_ROOM, Walk
from boaflow.lattice.walk.steps import visit
from boaflow.lattice.walk.tallies import credit_pairs
from flowcore.kernels import compiled, kernel

_SIBLING_BANDS, _ROW_BANDS = 512.0, 4.0  # per factor of e


class Sample(NamedTuple):
    """Visited nodes, each as its parent's number in this sample and its column. Node 0 is the stand-in parent."""

    complete: bool
    concepts: float
    parents: np.ndarray
    columns: np.ndarray
    efforts: np.ndarray
    """The effort of the nodes that each stands for."""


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
def _go_to(w: Walk, target: int, parents: list[int], columns: list[int], built: list[int]) -> None:
    """Rebuild the path to a visited node, from where it leaves `built`, the path that stands."""
    path = [target]
    while path[-1]:
        path.append(parents[path[-1]])
    path.reverse()
    shared = 1
    while shared < min(len(path), len(built)) and path[shared] == built[shared]:
        shared += 1
    while len(built) > shared:
        built.pop()
    for node in path[shared:]:
        _visit(w, len(built) - 1, columns[node], 0.0)
        built.append(node)


@compiled(nogil=True)
def sample_tree(w: Walk, random: np.random.Generator, enough: float) -> Sample:
    """One sample. It is cut short past `enough` concepts, and is not complete if the arenas must grow."""
    sibling_band, row_band = _bands(len(w.intent), _SIBLING_BANDS), _bands(w.nodes[0].rows, _ROW_BANDS)
    row_bands = row_band[-1] + 1
    # Per stratum: the weight of its children, and the parent and column of the one that stands for them.
    weights = np.zeros((sibling_band[-1] + 1) * row_bands)
    chosen = np.zeros((len(weights), 2), np.int64)
    parents, columns, efforts, built = [0], [0], [0.0], [0]
    stratum = len(weights) - 1
    weights[stratum] = w.nodes[0].columns
    concepts, found = 0.0, 0
    while stratum >= 0 and concepts <= enough:
        if weights[stratum] == 0:
            stratum -= 1
            continue
        weight, parent, column = weights[stratum], chosen[stratum, 0], chosen[stratum, 1]
        weights[stratum] = 0
        _go_to(w, parent, parents, columns, built)
        before = w.cursor[0].effort
        found = _visit(w, len(built) - 1, column, weight)
        if found == NO_ROOM:
            break
        if found == 0:
            continue
        concepts += weight * found
        node = w.nodes[len(built)]
        built.append(len(parents))
        parents.append(parent)
        columns.append(column)
        efforts.append(weight * (w.cursor[0].effort - before))
        for child in range(node.checks, node.columns):
            # Lists are not in order, and there the later siblings are those with higher numbers.
            later = len(w.intent) - 1 - w.ints[node.ids_at + child] if node.has_lists else node.columns - 1 - child
            key = sibling_band[later] * row_bands + row_band[w.ints[node.supports_at + child]]
            weights[key] += weight
            if random.random() * weights[key] <= weight:
                chosen[key, 0], chosen[key, 1] = built[-1], child
            stratum = max(stratum, key)
        w.cursor[0].effort += 50 + 8 * (node.columns - node.checks)
    return Sample(found != NO_ROOM, concepts, np.array(parents), np.array(columns), np.array(efforts))
