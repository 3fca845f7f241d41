"""Each concept's lower covers, read off the columns of the node that met it.

Cut every column down to the concept's extent, and leave out the full ones. Those that are maximal are the extents of
the lower covers, and a cover's intent adds just the columns that equal its extent (Bordat, 1986). An intent goes by its
*code*, the exclusive or of its columns' random keys, so a cover is named without being spelled out.
"""

from typing import Any, NamedTuple

import numpy as np

from boaflow.lattice.walk.bitset_nodes import draft_at
from boaflow.lattice.walk.list_nodes import items_of
from boaflow.lattice.walk.state import ALIVE, SMALL, TALLY, Walk
from boaflow.lattice.walk.steps import AT_NODE, advance
from flowcore.bits import ONE, ZERO, popcount
from flowcore.kernels import also_in_python, kernel, step

COVERS_FULL = -3
# The columns of `Covers.sizes`: a concept's rows, those of its largest lower cover, and how many covers were noted.
ROWS, LARGEST_COVER, COVER_COUNT = range(3)
STATUS = np.dtype(
    [
        ("concepts", np.int64),
        ("covers", np.int64),
        ("notes_covers", np.int64),
        ("min_confidence", np.float64),
        ("has_empty_extent", np.int64),
        ("bottom_code", np.uint64),
        ("least_rows", np.int64),
        ("least_rank", np.int64),
    ]
)
"""A cover is noted if it has at least the share `min_confidence` of the concept's rows.

Subtrees are skipped in which no concept can have `least_rows` and `least_rank`.
"""
LANES = 32
"""A small node's columns are padded to a multiple of this, so that the loops over them are all vector steps."""


class Covers(NamedTuple):
    """What is known of the concepts that the walk has listed, in their order."""

    status: np.ndarray
    keys: np.ndarray
    sizes: np.ndarray
    codes: np.ndarray
    cover_codes: np.ndarray
    node_keys: np.ndarray  # scratch, per column of the node
    small_columns: np.ndarray
    cut_columns: np.ndarray
    waiting: np.ndarray


@also_in_python
def delta_support_rank(delta: Any, rows: Any) -> Any:
    """Orders concepts by Δ, and then by support. Both are int64."""
    return delta << 32 | rows


def delta_of(rank: int) -> int:
    return rank >> 32


@step
def _start_concept(w: Walk, c: Covers, rows: int) -> int:
    """Returns the fewest rows of a cover that is to be noted."""
    status = c.status[0]
    concept, code = status.concepts, ZERO
    for k in range(w.listed_ends[concept, 1], w.listed_ends[concept + 1, 1]):
        code ^= c.keys[np.uint32(w.listed_intents[k])]
    c.codes[concept] = code
    c.sizes[concept, ROWS], c.sizes[concept, LARGEST_COVER], c.sizes[concept, COVER_COUNT] = rows, 0, 0
    return max(w.cursor[0].min_support, int(status.min_confidence * rows)) if status.notes_covers else rows


@step
def _meet_cover(c: Covers, rows: int, added_code: np.uint64, least_noted: int) -> None:
    status = c.status[0]
    concept, is_noted = status.concepts, rows >= least_noted
    c.sizes[concept, LARGEST_COVER] = max(c.sizes[concept, LARGEST_COVER], rows)
    c.cover_codes[status.covers] = c.codes[concept] ^ added_code
    status.covers += is_noted
    c.sizes[concept, COVER_COUNT] += is_noted


@step
def _end_concept(c: Covers) -> None:
    status = c.status[0]
    if status.has_empty_extent and status.notes_covers and not c.sizes[status.concepts, LARGEST_COVER]:
        _meet_cover(c, 0, c.codes[status.concepts] ^ status.bottom_code, 0)
    status.concepts += 1


@step
def _gather_small_columns(w: Walk, c: Covers, node: Any) -> int:
    columns, count = w.bits[draft_at(node) : draft_at(node) + node.columns], 0
    everything, least = (ONE << np.uint64(node.rows)) - ONE, w.cursor[0].min_support
    for j in range(len(columns)):
        c.small_columns[count], c.node_keys[count] = columns[j], c.keys[np.uint32(w.ints[node.ids_at + j])]
        count += (columns[j] != everything) & (popcount(columns[j]) >= least)
    while count % LANES:
        c.small_columns[count] = 0
        count += 1
    return count


@step
def _covers_in_small_node(w: Walk, c: Covers, extent: np.uint16, count: int) -> None:
    """A set of rows is a number, and the greatest number is a maximal set."""
    least_noted = _start_concept(w, c, popcount(np.uint64(extent)))
    columns, cut, keys = c.small_columns[:count], c.cut_columns[:count], c.node_keys[:count]
    greatest = nothing = np.uint16(0)
    for j in range(len(cut)):
        common = np.uint16(columns[j] & extent)
        cut[j] = common = nothing if common == extent else common
        greatest = max(greatest, common)
    while greatest:
        cover, greatest, added_code = greatest, nothing, ZERO
        for j in range(len(cut)):
            added_code ^= keys[j] * np.uint64(cut[j] == cover)
        for j in range(len(cut)):
            cut[j] = left = nothing if np.uint16(cut[j] | cover) == cover else cut[j]
            greatest = max(greatest, left)
        _meet_cover(c, popcount(np.uint64(cover)), added_code, least_noted)
    _end_concept(c)


@step
def _is_inside(w: Walk, node: Any, column: int, other: int) -> bool:
    bits, at, outside = w.bits, node.bits_at, ZERO
    while at < node.bits_end and outside == ZERO:
        outside = bits[np.uint64(at + column)] & ~bits[np.uint64(at + other)]
        at += node.columns
    return outside == ZERO


@step
def _covers_in_bitset_node(w: Walk, c: Covers, node: Any) -> None:
    """The largest column that lies in no cover so far is the next cover."""
    least_noted, waiting, remaining, largest = _start_concept(w, c, node.rows), c.waiting, 0, 0
    for j in range(node.columns):
        support = int(np.int64(w.ints[node.supports_at + j]))
        waiting[remaining] = entry = support << 32 | j
        remaining += support >= least_noted
        largest = max(largest, entry)
    c.sizes[c.status[0].concepts, LARGEST_COVER] = largest >> 32
    while largest >> 32 >= least_noted:
        rows, cover = largest >> 32, largest & 0xFFFFFFFF
        largest, added_code, left = 0, ZERO, 0
        for entry in waiting[:remaining]:
            column = entry & 0xFFFFFFFF
            if _is_inside(w, node, column, cover):
                added_code ^= c.keys[np.uint32(w.ints[node.ids_at + column])] * np.uint64(entry >> 32 == rows)
            else:
                waiting[left], largest = entry, max(largest, entry)
                left += 1
        remaining = left
        _meet_cover(c, rows, added_code, least_noted)
    _end_concept(c)


@step
def _keep_common(common: np.ndarray, items: np.ndarray) -> int:
    """Intersect two sorted lists, into the start of the first."""
    kept = place = 0
    for column in common:
        while place < len(items) and items[place] < column:
            place += 1
        if place < len(items) and items[place] == column:
            common[kept] = column
            kept += 1
    return kept


@step
def _covers_in_list_node(w: Walk, c: Covers, node: Any) -> None:
    """Intersect each column's rows. In sparse data, nothing else is left after a few of them."""
    least_noted, count = _start_concept(w, c, node.rows), node.columns
    ids, supports = w.ints[node.ids_at : node.ids_at + count], w.ints[node.supports_at : node.supports_at + count]
    support_of, holding = w.scratch[TALLY], w.scratch[ALIVE]
    for j in range(count):
        support_of[ids[j]] = supports[j]
    for j in range(count):
        first, others, added_code, is_cover = w.ints[node.supports_at + count + j], 0, c.keys[ids[j]], True
        if supports[j] >= least_noted:
            for column in items_of(w, w.ints[first]):
                holding[others] = column
                others += support_of[column] >= supports[j] and column != ids[j]
        for row in w.ints[first + 1 : first + supports[j]]:
            if not others:
                break
            others = _keep_common(holding[:others], items_of(w, row))
        for column in holding[:others]:
            is_cover &= support_of[column] == supports[j] and column > ids[j]  # the first of equal columns speaks
            added_code ^= c.keys[column]
        if is_cover:
            _meet_cover(c, supports[j], added_code, least_noted)
    for column in ids:
        support_of[column] = 0
    _end_concept(c)


@step
def _skip_low_ranks(w: Walk, status: Any, node: Any) -> None:
    """No descendant gains a check, so none has a greater Δ than the rows that a check lacks (Buzmakov and others)."""
    supports, largest_check = w.ints[node.supports_at : node.supports_at + node.columns], 0
    for support in supports[: node.checks]:
        largest_check = max(largest_check, support)
    if node.rows <= status.least_rows or delta_support_rank(node.rows - largest_check, node.rows) < status.least_rank:
        node.next = node.columns
    while node.next < node.columns:
        rows = np.int64(supports[node.next])
        if rows >= status.least_rows and delta_support_rank(rows, rows) >= status.least_rank:
            break
        node.next += 1


@kernel
def advance_with_covers(w: Walk, c: Covers, start: np.ndarray, stop: np.ndarray, most_effort: int) -> int:
    """As `advance`, of a walk that stops at nodes, lists them and keeps their columns."""
    cursor, status = w.cursor[0], c.status[0]
    while True:
        node, count = w.nodes[cursor.depth], 0
        if status.concepts < cursor.listed and node.rows <= SMALL:
            count = _gather_small_columns(w, c, node)
        while status.concepts < cursor.listed:
            if status.concepts == len(c.codes) or status.covers + node.columns >= len(c.cover_codes):
                return COVERS_FULL
            if node.rows <= SMALL:
                member = node.found - (cursor.listed - status.concepts) - 1  # the node comes before its family
                extent = np.uint16((1 << node.rows) - 1) if member < 0 else w.family[member]
                _covers_in_small_node(w, c, extent, count)
                continue
            if node.has_lists:
                _covers_in_list_node(w, c, node)
            else:
                _covers_in_bitset_node(w, c, node)
            if not status.notes_covers:
                _skip_low_ranks(w, status, node)
        outcome = advance(w, start, stop, most_effort)
        if outcome != AT_NODE:
            return outcome
