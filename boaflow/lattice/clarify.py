"""The context as the enumerator wants it: repeats merged, rare columns first, and the cheaper side across."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets, taken, transposed

_MIX = np.uint64(0x9E3779B97F4A7C15)


@njit(inline="always")
def _are_equal(sets: Sets, first: int, second: int) -> bool:
    size = sets.starts[first + 1] - sets.starts[first]
    if size != sets.starts[second + 1] - sets.starts[second]:
        return False
    differences = 0
    for k in range(size):
        differences += sets.items[sets.starts[first] + k] != sets.items[sets.starts[second] + k]
    return differences == 0


@njit(cache=True)
def _classes(sets: Sets, merge: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each set's class, and one member of each class. Classes are numbered by rising size."""
    count = len(sets.starts) - 1
    first_equal = np.arange(count)
    table = np.full(2 * count + 1, -1)
    largest = 0
    for own in range(count):
        largest = max(largest, sets.starts[own + 1] - sets.starts[own])
        if merge:
            code = _MIX
            for k in range(sets.starts[own], sets.starts[own + 1]):
                code = (code ^ code >> np.uint64(29) ^ np.uint64(sets.items[k])) * _MIX
            slot = np.int64(code >> np.uint64(16)) % len(table)
            while table[slot] >= 0 and not _are_equal(sets, own, table[slot]):
                slot = (slot + 1) % len(table)
            if table[slot] < 0:
                table[slot] = own
            first_equal[own] = table[slot]

    smaller = np.zeros(largest + 2, np.int64)
    for own in range(count):
        smaller[sets.starts[own + 1] - sets.starts[own] + 1] += first_equal[own] == own
    for size in range(largest + 1):
        smaller[size + 1] += smaller[size]
    class_of, members = np.empty(count, np.int64), np.empty(smaller[-1], np.int64)
    for own in range(count):
        if first_equal[own] == own:
            size = sets.starts[own + 1] - sets.starts[own]
            class_of[own], members[smaller[size]] = smaller[size], own
            smaller[size] += 1
        class_of[own] = class_of[first_equal[own]]
    return class_of, members


@njit(cache=True)
def _clarify(starts: np.ndarray, items: np.ndarray, width: int, merge_rows: bool, may_flip: bool) -> tuple:
    rows = Sets(starts, items)
    object_class, kept_objects = _classes(rows, merge_rows)
    columns = transposed(taken(rows, kept_objects), width)
    attribute_class, kept_attributes = _classes(columns, True)
    columns = taken(columns, kept_attributes)
    if may_flip and len(kept_objects) < len(kept_attributes):
        return columns.starts, columns.items, len(kept_objects), attribute_class, object_class, True
    rows = transposed(columns, len(kept_objects))
    return rows.starts, rows.items, len(kept_attributes), object_class, attribute_class, False


@dataclass(frozen=True)
class Clarified:
    """Rows and columns are classes of objects and attributes, or the other way round if `flipped`."""

    rows: Sets
    width: int
    row_class: np.ndarray
    column_class: np.ndarray
    flipped: bool
    min_support: int

    @property
    def has_empty_extent(self) -> bool:
        """Whether a concept has no rows. The walk never meets that one. The last row is the longest."""
        starts = self.rows.starts
        return self.min_support == 0 and (len(starts) == 1 or bool(starts[-1] - starts[-2] < self.width))


def clarify(context: Context, min_support: int = 0, may_flip: bool = True) -> Clarified:
    # Support is counted in rows, so with a minimum every object keeps its own.
    starts, items, *rest = _clarify(
        *context.rows, len(context.attributes), min_support <= 1, may_flip and not min_support
    )
    width, row_class, column_class, flipped = rest
    return Clarified(Sets(starts, items), width, row_class, column_class, flipped, min_support)
