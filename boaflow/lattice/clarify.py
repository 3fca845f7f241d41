"""The enumerator's input: repeats merged, rare columns first, and transposed if that leaves fewer columns."""

from typing import NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets, classes_of_equal_sets, taken, transposed
from boaflow.lattice.support import fewest_objects
from flowcore.kernels import compiled

_UNLIMITED = 1 << 31


@compiled
def _rarest_first(columns: Sets, class_of: np.ndarray, height: int) -> Sets:
    """The rows, once the columns are sorted by support. `class_of` is renumbered to match."""
    width = len(columns.starts) - 1
    supports = Sets(np.arange(width + 1), np.empty(width, np.int32))
    for column in range(width):
        supports.items[column] = columns.starts[column + 1] - columns.starts[column]
    order = transposed(supports, height + 1).items  # a counting sort
    place_of = np.empty(width, np.int64)
    for place in range(width):
        place_of[order[place]] = place
    for member in range(len(class_of)):
        class_of[member] = place_of[class_of[member]]
    return transposed(taken(columns, order), height)


@compiled
def _clarify(starts: np.ndarray, items: np.ndarray, width: int, merge_rows: bool, may_flip: bool) -> tuple:
    row_class, kept_rows = classes_of_equal_sets(Sets(starts, items), merge_rows)
    columns = transposed(taken(Sets(starts, items), kept_rows), width)
    column_class, kept_columns = classes_of_equal_sets(columns, True)
    columns, height, width = taken(columns, kept_columns), len(kept_rows), len(kept_columns)
    flipped = may_flip and height < width
    if flipped:
        columns = transposed(columns, height)
        row_class, column_class, height, width = column_class, row_class, width, height
    rows = _rarest_first(columns, column_class, height)
    has_full_row = False
    for row in range(height):
        has_full_row |= rows.starts[row + 1] - rows.starts[row] == width
    return rows.starts, rows.items, width, row_class, column_class, flipped, has_full_row


class Clarified(NamedTuple):
    """Rows and columns are classes of objects and attributes, or the other way round if `flipped`."""

    rows: Sets
    width: int
    row_class: np.ndarray
    column_class: np.ndarray
    flipped: bool
    min_support: int
    has_empty_extent: bool
    """Whether a wanted concept has no rows. The walk never meets that one."""
    most_columns: int = _UNLIMITED
    """The walk goes no further down from an intent of this size, though it may meet larger ones."""
    keeps_columns: bool = False
    """Whether the walk's nodes keep the columns that tell a concept's lower covers."""

    @property
    def tree(self) -> tuple:
        """All that shapes the tree of a walk, as `new_walk` takes it."""
        return *self.rows, self.width, self.min_support, self.most_columns, self.keeps_columns

    @property
    def keeps_rows(self) -> bool:
        """Whether nothing was merged, so that each row has its number in the context."""
        return len(self.row_class) == len(self.rows.starts) - 1


def clarify(context: Context, min_support: float = 0, may_flip: bool = True, merge_rows: bool = True) -> Clarified:
    min_support = fewest_objects(min_support, len(context.objects))
    # Support is counted in rows, so with a minimum every object keeps its own.
    starts, items, width, row_class, column_class, flipped, has_full_row = _clarify(
        *context.rows, len(context.attributes), merge_rows and min_support <= 1, may_flip and not min_support
    )
    has_empty_extent = not (min_support or has_full_row)
    return Clarified(Sets(starts, items), width, row_class, column_class, flipped, min_support, has_empty_extent)
