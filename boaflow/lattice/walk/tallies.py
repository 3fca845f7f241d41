"""What a walk records besides its count: co-intent pairs, and the concepts themselves."""

from typing import Any

import numpy as np

from boaflow.lattice.walk.bitset_nodes import draft_at
from boaflow.lattice.walk.state import ALIVE, COUNTS, ORDER, SUPPORT, Walk
from flowcore.bits import ONE, lowest_bit, popcount
from flowcore.kernels import kernel, step


@step
def credit_pairs(w: Walk, first: int, stop: int, concepts: float) -> None:
    """Count `concepts` more for the pairs that `intent[first:stop]` makes with itself and all before it."""
    if w.cursor[0].pairs:
        w.cursor[0].pair_additions += (stop - first) * stop
        for place in range(first, stop):
            row = w.pairs[w.intent[place]]
            for other in w.intent[: place + 1]:
                row[np.uint32(other)] += concepts


@step
def has_room(w: Walk, concepts: int, rows: int, columns: int) -> bool:
    listed = w.cursor[0].listed
    return (
        listed + concepts < len(w.listed_ends)
        and w.listed_ends[listed, 0] + concepts * rows * w.cursor[0].lists_rows <= len(w.listed_extents)
        and w.listed_ends[listed, 1] + concepts * columns <= len(w.listed_intents)
    )


@step
def _end_concept(w: Walk, extent_end: int, inherited: int, added: np.ndarray) -> None:
    cursor = w.cursor[0]
    intent = w.listed_intents[w.listed_ends[cursor.listed, 1] :]
    for place in range(inherited):
        intent[place] = w.intent[place]
    for place in range(len(added)):
        intent[inherited + place] = added[place]
    cursor.listed += 1
    w.listed_ends[cursor.listed, 0] = extent_end
    w.listed_ends[cursor.listed, 1] = w.listed_ends[cursor.listed - 1, 1] + inherited + len(added)


@step
def list_node(w: Walk, node: Any) -> None:
    start = w.listed_ends[w.cursor[0].listed, 0]
    end = start + node.rows * w.cursor[0].lists_rows
    extent, rows = w.listed_extents[start:end], w.ints[node.rows_at :]
    for place in range(len(extent)):
        extent[place] = rows[place]
    _end_concept(w, end, node.intent_end, w.intent[:0])


@step
def _list_member(w: Walk, node: Any, rows: np.uint64, added: np.ndarray) -> None:
    end = w.listed_ends[w.cursor[0].listed, 0]
    while rows and w.cursor[0].lists_rows:
        w.listed_extents[end] = w.ints[node.rows_at + lowest_bit(rows)]
        end += 1
        rows &= rows - ONE
    _end_concept(w, end, node.intent_end, added)


@step
def _credit_by_subset_sums(w: Walk, rows: int, members: np.ndarray, columns: np.ndarray, weight: float) -> None:
    """Count these members for each pair of the columns, in a time that does not depend on how many they are."""
    inside, ids = w.family[1 << rows : 2 << rows], w.scratch[ORDER]  # the family itself is shorter than 2**rows
    inside[:] = 0
    for member in members:
        inside[member] = 1
    for row in range(rows):
        for subset in range(1 << rows):
            if subset >> row & 1:
                inside[subset] += inside[subset ^ 1 << row]
    for a in range(1, len(columns)):
        for b in range(a):
            w.pairs[np.uint32(ids[a]), np.uint32(ids[b])] += weight * inside[columns[a] & columns[b]]


@kernel
def record_family(w: Walk, node: Any, members: int, living: int, weight: float) -> None:
    """Close a small node's intent, and record it and its family.

    The pairs within the node's own intent are left to the caller, as for any node.
    """
    columns = w.bits[draft_at(node) : draft_at(node) + node.columns]
    ids, holders, added = w.scratch[ORDER], w.scratch[COUNTS], w.scratch[SUPPORT]
    # The node's own place in the arena is free: it holds the candidates that are neither full nor dead.
    partial = w.bits[node.bits_at : node.bits_at + living]
    count = 0
    for j in w.scratch[ALIVE][:living]:
        if popcount(columns[j]) == node.rows:
            w.intent[node.intent_end] = w.ints[node.ids_at + j]
            node.intent_end += 1
        else:
            partial[count], ids[count], holders[count] = columns[j], w.ints[node.ids_at + j], 0
            count += 1
    lists, pairs = w.cursor[0].lists, w.cursor[0].pairs
    if lists:
        list_node(w, node)

    # Members add to their pairs one by one, until that has cost as much as doing all the rest at once.
    pair_additions, one_by_one = 0, 0
    affordable = count * count + (node.rows << node.rows) if len(w.family) >= 2 << node.rows else np.inf
    for member in w.family[:members]:
        rows, size = np.uint64(member), 0
        for block in range(0, count, 64):
            some, holding = partial[block : min(block + 64, count)], np.uint64(0)
            for j in range(len(some)):
                holding |= np.uint64(some[j] & rows == rows) << np.uint64(j)
            while holding:
                place = np.uint64(block + lowest_bit(holding))
                holding &= holding - ONE
                added[size] = ids[place]
                holders[place] += 1
                size += 1
        if pairs and pair_additions < affordable:
            pair_additions += size * size
            one_by_one += 1
            for k in range(1, size):
                for other in added[:k]:
                    w.pairs[np.uint32(added[k]), np.uint32(other)] += weight
        if lists:
            _list_member(w, node, rows, added[:size])

    if pairs and one_by_one < members:
        _credit_by_subset_sums(w, node.rows, w.family[one_by_one:members], partial[:count], weight)
    for j in range(count if pairs else 0):
        w.pairs[ids[j], ids[j]] += weight * holders[j]
    for inherited in w.intent[: node.intent_end if pairs else 0]:
        row = w.pairs[inherited]
        for j in range(count):
            row[np.uint32(ids[j])] += weight * holders[j]
    w.cursor[0].effort += 20 * members
    w.cursor[0].pair_additions += (pair_additions + node.intent_end * count) * pairs
