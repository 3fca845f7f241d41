"""A walk's whole state. It lives in arrays, so a walk can pause, grow its buffers and go on."""

from typing import NamedTuple

import numpy as np

from flowcore.kernels import compiled, step

SMALL = 15
"""The most rows of a node whose subtree is closed at once."""

# What building a node can come to.
NO_ROOM, NOT_CANONICAL, BUILT = -1, 0, 1


def _record(fields: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in fields.split()])


NODE = _record(
    "has_lists rows columns checks next found intent_end bits_at bits_end rows_at ids_at supports_at ints_end"
)
"""Columns below `checks` are checks, and the rest candidates. `*_at` and `*_end` are places in the arenas.

With bitsets, word `k` of column `j` is `bits[bits_at + k * columns + j]`. With lists, the supports are
followed by the offset of each column's list of rows. `found` counts this walk's concepts in the subtree.
"""

CURSOR = _record(
    "depth arrived stopping found effort pair_additions min_support min_member_rows most_columns keeps_columns "
    "lists lists_rows pairs listed stops_at_nodes bits_needed ints_needed"
)
"""`effort` is the work so far, in units of very roughly a nanosecond; unlike a clock, it repeats exactly.

It leaves out `pair_additions` to the co-intent counts, so it is the same for every kind of walk.
A node whose intent has `most_columns` gets no children. With `keeps_columns`, a node drops only the columns that are
full or below `min_support`, and keeps as checks those that the walk itself could do without. The concepts under
a small node need `min_member_rows`, which is `min_support` unless a search raises it.
"""

EFFORT_PER_SLICE = 50_000_000
"""The effort and additions after which a kernel returns to Python, where Ctrl-C can act."""
NO_PAIRS = np.zeros((0, 0))


class Walk(NamedTuple):
    row_starts: np.ndarray
    row_items: np.ndarray
    cursor: np.ndarray
    nodes: np.ndarray  # the path from a stand-in parent of the root
    bits: np.ndarray  # two arenas, used as stacks
    ints: np.ndarray
    intent: np.ndarray  # each node's intent is a prefix of this
    scratch: np.ndarray  # rows as long as the table is wide
    family: np.ndarray  # the extents under a small node
    seen: np.ndarray  # a bit for each set of a small node's rows
    pairs: np.ndarray  # co-intent counts, each pair in one order or the other
    listed_ends: np.ndarray  # where each listed extent and intent ends
    listed_extents: np.ndarray
    listed_intents: np.ndarray


# The rows of `scratch`. `TALLY` is all zeros between uses.
TALLY, SUPPORT, ALIVE, ORDER, COUNTS = range(5)
_FIRST_BITS, _FIRST_LISTED = 1 << 11, 1 << 9


@compiled
def new_walk(
    row_starts: np.ndarray,
    row_items: np.ndarray,
    width: int,
    min_support: int,
    most_columns: int,
    keeps_columns: bool,
    lists: bool,
    lists_rows: bool,
    pairs: np.ndarray,
) -> Walk:
    """Co-intent counts are added to `pairs`, unless that is `NO_PAIRS`."""
    height = len(row_starts) - 1
    cursor = np.zeros(1, CURSOR)
    cursor[0].min_support, cursor[0].pairs = max(min_support, 1), len(pairs) > 0
    cursor[0].min_member_rows = min_support
    cursor[0].most_columns, cursor[0].keeps_columns = most_columns, keeps_columns
    cursor[0].lists, cursor[0].lists_rows = lists, lists and lists_rows

    # The stand-in parent has one candidate, number -1, which every row has.
    nodes = np.zeros(min(height, width) + 3, NODE)
    top = nodes[0]
    top.has_lists, top.rows, top.columns = True, height, height >= max(min_support, 1)
    top.supports_at, top.ints_end = 1, 3 + height
    ints = np.empty(top.ints_end + 2 * _FIRST_BITS, np.int32)
    ints[0], ints[1], ints[2] = -1, height, 3
    for row in range(height):
        ints[3 + row] = row

    listed = _FIRST_LISTED if lists else 0
    ends = np.empty((listed + 1, 2), np.int64)
    ends[0] = 0
    return Walk(
        row_starts,
        row_items,
        cursor,
        nodes,
        np.empty(_FIRST_BITS, np.uint64),
        ints,
        np.empty(width, np.int32),
        np.zeros((COUNTS + 1, max(width, 64) + 2), np.int32),
        np.empty(2 << min(SMALL, height, width), np.uint16),
        np.empty(1 << SMALL >> 6, np.uint64),
        pairs,
        ends,
        np.empty(16 * listed * lists_rows, np.int32),
        np.empty(16 * listed, np.int32),
    )


@step
def fits_arenas(w: Walk, bits: int, ints: int) -> bool:
    """Notes the need, for `with_larger_arenas`."""
    w.cursor[0].bits_needed, w.cursor[0].ints_needed = bits, ints
    return bits <= len(w.bits) and ints <= len(w.ints)


def with_doubled[State: NamedTuple](state: State, *names: str) -> State:
    """The same state, with twice the room in these arrays."""
    arrays = {name: getattr(state, name) for name in names}
    return state._replace(**{name: np.concatenate([array, np.empty_like(array)]) for name, array in arrays.items()})


def with_larger_arenas(walk: Walk) -> Walk:
    """The same walk, with twice the room that the last node lacked."""
    for name in ("bits", "ints"):
        arena, needed = getattr(walk, name), walk.cursor[0][f"{name}_needed"]
        if needed > len(arena):
            larger = np.empty(2 * needed, arena.dtype)
            larger[: len(arena)] = arena
            walk = walk._replace(**{name: larger})
    return walk
