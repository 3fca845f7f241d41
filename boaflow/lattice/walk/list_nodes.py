"""Children of nodes that keep lists of rows: built by passing over those rows of the table."""

from typing import Any

import numpy as np

from boaflow.lattice.walk.state import (
    ALIVE,
    BUILT,
    NO_ROOM,
    NOT_CANONICAL,
    ORDER,
    SMALL,
    SUPPORT,
    TALLY,
    Walk,
    fits_arenas,
)
from flowcore.bits import ZERO, bit, prefetch, words_for
from flowcore.kernels import inlined, kernel, step

# With fewer crosses than one cell in this many, bitsets would also take more memory than lists.
_SPARSEST_BITSETS = 64
_ITEM_COST, _DESCENDANTS_COST = 6, 64  # against a word of a bitset
_ROWS_AHEAD, _SCANS_FROM = 16, 2


@inlined
def items_of(w: Walk, row: int) -> np.ndarray:
    return w.row_items[w.row_starts[row] : w.row_starts[row + 1]]


@step
def _tally(w: Walk, rows: np.ndarray) -> int:
    """Count each column's rows in `TALLY`. Put the columns that have any in `ALIVE`, and return how many."""
    tally, touched = w.scratch[TALLY], w.scratch[ALIVE]
    count, crosses = np.uint64(0), 0
    # With this many rows, it is quicker to look for the touched columns afterwards.
    scans = len(rows) * len(w.row_items) > _SCANS_FROM * len(w.intent) * len(w.row_starts)
    for row in rows[:_ROWS_AHEAD]:
        prefetch(w.row_items, w.row_starts[np.uint32(row)])
    for place, row in enumerate(rows):
        prefetch(w.row_items, w.row_starts[np.uint32(rows[min(place + _ROWS_AHEAD, len(rows) - 1)])])
        items = items_of(w, row)
        crosses += len(items)
        if scans:
            for item in items:
                tally[np.uint32(item)] += 1
        else:
            for item in items:
                column = np.uint32(item)
                touched[count] = column
                count += np.uint64(tally[column] == 0)
                tally[column] += 1
    for other in range(len(w.intent) if scans else 0):
        touched[count] = other
        count += np.uint64(tally[other] != 0)
    w.cursor[0].effort += 10 * len(rows) + 3 * crosses
    return int(np.int64(count))


@step
def _drop_rare(w: Walk, touched: np.ndarray) -> int:
    """Keep the frequent columns at the start of `touched`, and clear the others' tallies. It has no branch to miss."""
    tally, least, kept = w.scratch[TALLY], w.cursor[0].min_support, np.uint64(0)
    for item in touched:
        column = np.uint32(item)
        is_frequent = tally[column] >= least
        touched[kept] = column
        tally[column] *= is_frequent
        kept += np.uint64(is_frequent)
    return int(np.int64(kept))


@step
def _sort_out(w: Walk, node: Any, touched: np.ndarray, pivot: int) -> int:
    """Move full columns to the intent, and put the others in `ORDER` and `SUPPORT`, checks first.

    Returns the number of their crosses, or -1 if a check is full. Clears `TALLY`.
    """
    tally, order, support = w.scratch[TALLY], w.scratch[ORDER], w.scratch[SUPPORT]
    node.columns = crosses = 0
    canonical = True
    for among_checks in (True, False):
        node.checks = node.columns
        for column in touched:
            if (column < pivot) == among_checks:
                if tally[column] == node.rows:
                    canonical &= not among_checks
                    w.intent[node.intent_end] = column
                    node.intent_end += 1
                else:
                    order[node.columns], support[node.columns] = column, tally[column]
                    node.columns += 1
                    crosses += tally[column]
                tally[column] = 0
    return crosses if canonical else -1


@step
def _fill_lists(w: Walk, node: Any, rows: np.ndarray, crosses: int) -> int:
    """Only candidates need lists: a child finds its checks again in the table's rows."""
    first = 0 if w.cursor[0].keeps_columns else node.checks
    count = node.columns - first
    node.ids_at, node.supports_at = node.rows_at + node.rows, node.rows_at + node.rows + count
    node.ints_end = filled = node.supports_at + 2 * count
    if not fits_arenas(w, 0, filled + crosses + 1):
        return NO_ROOM
    next_slot = w.scratch[TALLY]
    for k in range(count):
        column, support = w.scratch[ORDER, first + k], w.scratch[SUPPORT, first + k]
        w.ints[node.ids_at + k], w.ints[node.supports_at + k] = column, support
        w.ints[node.supports_at + count + k] = next_slot[column] = filled
        filled += support
    unused = np.uint32(filled)  # where the rows of other columns go, which saves a branch
    for row in rows:
        for item in items_of(w, row):
            slot = np.uint32(next_slot[np.uint32(item)])
            w.ints[slot if slot else unused] = row
            next_slot[np.uint32(item)] += slot != 0
    for column in w.ints[node.ids_at : node.supports_at]:
        next_slot[column] = 0
    node.columns, node.checks, node.ints_end = count, node.checks - first, filled
    return BUILT


@step
def _draft_bitsets(w: Walk, node: Any, rows: np.ndarray) -> int:
    """Lay out a draft, as `bitset_nodes.draft_child` does."""
    size = words_for(node.rows) * node.columns
    node.ids_at = node.rows_at + node.rows + 2 * node.columns
    if not fits_arenas(w, node.bits_at + 2 * size, node.ids_at + node.columns):
        return NO_ROOM
    ids, place_of = w.ints[node.ids_at : node.ids_at + node.columns], w.scratch[TALLY]
    for place in range(len(ids)):
        ids[place] = w.scratch[ORDER, place]
        place_of[ids[place]] = place + 1
    draft = w.bits[node.bits_at + size : node.bits_at + 2 * size]
    draft[:] = ZERO
    for position, row in enumerate(rows[: node.rows if size else 0]):
        words = w.bits[node.bits_at + size + (position >> 6) * node.columns - 1 :]
        for item in items_of(w, row):
            slot = np.uint32(place_of[np.uint32(item)])  # a column that is left out changes nothing
            words[slot] |= bit(position) if slot else ZERO
    for column in ids:
        place_of[column] = 0
    return BUILT


@step
def _lists_are_faster(w: Walk, node: Any, crosses: int) -> bool:
    """A child of lists reads its own rows of the table, and a child of bitsets every word of every column.

    Bitsets also serve the child's descendants, of which there are fewer the higher the minimum support is.
    """
    items_in_a_row = len(w.row_items) / (len(w.row_starts) - 1)
    list_cost = crosses * items_in_a_row * (_ITEM_COST + _DESCENDANTS_COST / w.cursor[0].min_support)
    return list_cost < words_for(node.rows) * node.columns**2 or crosses * _SPARSEST_BITSETS < node.rows * node.columns


@kernel
def child_from_lists(w: Walk, parent: Any, node: Any, column: int) -> int:
    first = w.ints[parent.supports_at + parent.columns + column]
    rows = w.ints[first : first + node.rows]
    touched = w.scratch[ALIVE][: _tally(w, rows)]
    for inherited in w.intent[: parent.intent_end]:
        w.scratch[TALLY, inherited] = 0
    crosses = _sort_out(w, node, touched[: _drop_rare(w, touched)], w.ints[parent.ids_at + column])
    w.cursor[0].effort += 40 + 6 * len(touched)
    if crosses < 0:
        return NOT_CANONICAL
    if not fits_arenas(w, 0, node.rows_at + node.rows):
        return NO_ROOM
    for position in range(node.rows if w.cursor[0].lists_rows else 0):
        w.ints[node.rows_at + position] = rows[position]
    if node.columns == node.checks and not w.cursor[0].keeps_columns:
        node.columns = node.checks = 0
    node.has_lists = node.rows > SMALL and _lists_are_faster(w, node, crosses)
    return _fill_lists(w, node, rows, crosses) if node.has_lists else _draft_bitsets(w, node, rows)
