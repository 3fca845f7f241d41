"""Nodes whose columns are bitsets over their own rows.

A node starts as a *draft*: all of its parent's columns, cut down to its rows, one node's size past
`bits_at`. Words are stored column-fastest, so every inner loop runs over columns and vectorises.
"""

from typing import Any

import numpy as np

from boaflow.lattice.walk.packing import packed, packing_for
from boaflow.lattice.walk.state import ALIVE, BUILT, COUNTS, NO_ROOM, NOT_CANONICAL, SUPPORT, Walk, fits_arenas
from flowcore.bits import FULL, ONE, ZERO, lowest_bit, popcount, words_for
from flowcore.kernels import inlined, kernel, step


@inlined
def _word(w: Walk, at: int, columns: int, k: int) -> np.ndarray:
    """Word `k` of every column."""
    return w.bits[at + k * columns : at + (k + 1) * columns]


@step
def draft_at(node: Any) -> int:
    return node.bits_at + words_for(node.rows) * node.columns


@step
def _keep_row_numbers(w: Walk, parent: Any, node: Any, column: int) -> None:
    filled = node.rows_at
    for k in range(words_for(parent.rows)):
        mask = w.bits[parent.bits_at + k * parent.columns + column]
        while mask:
            w.ints[filled] = w.ints[parent.rows_at + 64 * k + lowest_bit(mask)]
            filled += 1
            mask &= mask - ONE


@step
def _repeats_an_earlier_candidate(w: Walk, parent: Any, column: int) -> bool:
    """The one way in which a child of a settled node fails to be canonical."""
    earlier = column - 1
    while earlier >= parent.checks and w.ints[parent.supports_at + earlier] == w.ints[parent.supports_at + column]:
        k, at = words_for(parent.rows), parent.bits_at
        while k and w.bits[at + earlier] == w.bits[at + column]:
            k, at = k - 1, at + parent.columns
        if k == 0:
            return True
        earlier -= 1
    return False


@step
def draft_child(w: Walk, parent: Any, node: Any, column: int) -> int:
    """The candidates before `column` become checks."""
    if _repeats_an_earlier_candidate(w, parent, column):
        return NOT_CANONICAL
    # The last candidate has no others to add, and so needs no checks.
    first = column if column == parent.columns - 1 and not w.cursor[0].keeps_columns else 0
    columns = node.columns = parent.columns - first
    node.checks, node.ids_at, node.has_lists = column - first, parent.ids_at + first, False
    at = draft_at(node)
    if not fits_arenas(w, 2 * at - node.bits_at, node.rows_at + node.rows + 2 * columns):
        return NO_ROOM
    filled = 0
    for k in range(words_for(parent.rows)):
        source = _word(w, parent.bits_at, parent.columns, k)[first:]
        mask = source[node.checks]
        if mask == ZERO:
            continue
        packing, shift = packing_for(mask), np.uint64(filled & 63)
        low, high = _word(w, at, columns, filled >> 6), _word(w, at, columns, (filled >> 6) + 1)
        if shift == ZERO:
            for j in range(len(source)):
                low[j] = packed(source[j], packing)
        elif (filled & 63) + popcount(mask) <= 64:
            for j in range(len(source)):
                low[j] |= packed(source[j], packing) << shift
        else:
            for j in range(len(source)):
                word = packed(source[j], packing)
                low[j] |= word << shift
                high[j] = word >> np.uint64(64) - shift
        filled += popcount(mask)
        w.cursor[0].effort += 15 + columns // 3
    if w.cursor[0].lists_rows:
        _keep_row_numbers(w, parent, node, column)
    return BUILT


@step
def _count_supports(w: Walk, node: Any, support: np.ndarray) -> None:
    support[:] = 0
    for k in range(words_for(node.rows)):
        words = _word(w, draft_at(node), node.columns, k)
        for j in range(len(support)):
            support[j] += popcount(words[j])


@step
def _is_inside_a_check(w: Walk, node: Any, candidate: int) -> bool:
    at, last = draft_at(node), words_for(node.rows) - 1
    # The node's own place is free until it is settled.
    outside = w.bits[node.bits_at : node.bits_at + node.checks]
    for k in range(last):
        words = _word(w, at, node.columns, k)
        word, keep = words[candidate], FULL if k else ZERO
        for j in range(len(outside)):
            outside[j] = outside[j] & keep | word & ~words[j]
    words = _word(w, at, node.columns, last)
    word, least = words[candidate], FULL
    if last:
        for j in range(len(outside)):
            least = min(least, outside[j] | word & ~words[j])
    else:
        for j in range(len(outside)):
            least = min(least, word & ~words[j])
    return least == ZERO


@step
def _by_rising_support(w: Walk, rows: int, candidates: np.ndarray, support: np.ndarray, ordered: np.ndarray) -> None:
    """A counting sort into 64 bands, and then insertion, which has little left to do."""
    counts = w.scratch[COUNTS][:66]
    counts[:] = 0
    shift = 0
    while rows >> shift > 64:
        shift += 1
    for j in candidates:
        counts[(support[j] >> shift) + 1] += 1
    for band in range(rows >> shift):
        counts[band + 1] += counts[band]
    for j in candidates:
        ordered[counts[support[j] >> shift]] = j
        counts[support[j] >> shift] += 1
    for end in range(1, len(candidates) if shift else 0):
        j, place = ordered[end], end
        while place and support[ordered[place - 1]] > support[j]:
            ordered[place] = ordered[place - 1]
            place -= 1
        ordered[place] = j


@kernel
def settle(w: Walk, node: Any) -> None:
    """Turn a draft into a node: close the intent, drop what can lead nowhere, and sort the candidates.

    A candidate inside a check is dead in the whole subtree. With the rest in order of rising support,
    a child fails only if its column equals an earlier one.
    """
    support, least = w.scratch[SUPPORT][: node.columns], w.cursor[0].min_support
    _count_supports(w, node, support)
    ids = w.ints[node.ids_at : node.ids_at + node.columns]
    final_ids_at = node.rows_at + node.rows
    kept = w.ints[final_ids_at : final_ids_at + node.columns]
    checks = widest = 0
    for j in range(node.checks):
        kept[checks] = j
        checks += support[j] >= least
        widest = max(widest, support[j])

    alive, candidates, keeps_columns = w.scratch[ALIVE], 0, w.cursor[0].keeps_columns
    for j in range(node.checks, node.columns):
        if support[j] == node.rows:
            w.intent[node.intent_end] = ids[j]
            node.intent_end += 1
        elif support[j] >= least and (support[j] > widest or not _is_inside_a_check(w, node, j)):
            alive[candidates] = j
            candidates += 1
        elif keeps_columns and support[j] >= least:
            kept[checks] = j
            checks += 1
    words = words_for(node.rows)
    w.cursor[0].effort += 60 + 2 * node.columns + words * (node.columns - node.checks) * (8 + node.checks // 16)
    _by_rising_support(w, node.rows, alive[:candidates], support, kept[checks:])

    columns = checks + candidates if candidates or keeps_columns else 0
    for k in range(words):
        source, target = (
            _word(w, draft_at(node), node.columns, k),
            _word(w, node.bits_at, columns, k),
        )
        for j in range(columns):
            target[j] = source[np.uint32(kept[j])]
    supports = w.ints[final_ids_at + columns :]
    for j in range(columns):
        supports[j], kept[j] = support[np.uint32(kept[j])], ids[np.uint32(kept[j])]
    node.columns, node.checks = columns, min(checks, columns)
    node.ids_at, node.supports_at, node.ints_end = (final_ids_at, final_ids_at + columns, final_ids_at + 2 * columns)
    node.bits_end = node.bits_at + words * columns
