"""A formal context."""

import sys
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np

from boaflow.contexts.sets import Sets, sets_from_pairs, sets_from_table
from flowcore.errors import UserError, shown

MOST_CELLS = 100_000_000
_ONLY_CROSSES = "a context holds only 0 and 1, or False and True; fill, threshold or scale the table first"


def check_cells(shape: tuple[int, int], what: str) -> None:
    """The limit of all that needs the dense table: the models, and the formats that spell out every cell."""
    rows, columns = shape
    if rows * columns > MOST_CELLS:
        raise UserError(f"{what} has {rows:,} x {columns:,} cells, over the limit of {MOST_CELLS:,}; take a part of it")


def _names(given: Iterable[Hashable] | None, count: int, kind: str) -> list[Any]:
    names = list(range(count) if given is None else given)
    if len(names) != count:
        raise UserError(f"the table has {count} {kind}, but {len(names)} names were given for them")
    return names


def _dense_crosses(table: Any) -> np.ndarray:
    try:
        cells = np.asarray(table)
    except ValueError as error:
        raise UserError("the table's rows differ in length; give a rectangular table") from error
    if cells.shape == (0,):
        cells = cells.reshape(0, 0)
    if cells.ndim != 2:
        raise UserError(f"a context is a 2-D table of objects by attributes, not one of shape {cells.shape}")
    if cells.dtype == bool:
        return np.ascontiguousarray(cells)
    if cells.dtype == object:  # pandas' missing value cannot be compared
        valid = np.frompyfunc(
            lambda cell: isinstance(cell, int | float | np.number | np.bool_) and cell in (0, 1), 1, 1
        )
        allowed = valid(cells).astype(bool)
    else:
        allowed = (cells == 0) | (cells == 1)
    if not allowed.all():
        row, column = np.argwhere(~allowed)[0]
        raise UserError(f"row {row}, column {column} of the table is {shown(cells[row, column])}: {_ONLY_CROSSES}")
    return np.ascontiguousarray(cells == 1)


def _sparse_rows(matrix: Any) -> Sets:
    cells = matrix.tocoo()
    if len(faults := np.flatnonzero((cells.data != 0) & (cells.data != 1))):
        row, column, value = (part[faults[0]] for part in (cells.row, cells.col, cells.data))
        raise UserError(f"row {row}, column {column} of the table is {shown(value)}: {_ONLY_CROSSES}")
    return sets_from_pairs(cells.row[cells.data == 1], cells.col[cells.data == 1], cells.shape[0])


class Context:
    """Objects by attributes, from a 2-D array, a DataFrame or a scipy sparse matrix of 0 and 1.

    Names come from `objects` and `attributes`, or the DataFrame's index and columns, or are the positions.
    Only the crosses are stored: `rows` holds each object's attributes, by position.

    >>> Context([[1, 0], [1, 1]], ["duck", "swan"], ["swims", "white"])
    <Context of 2 objects, 2 attributes and 3 crosses>
    """

    def __init__(
        self, table: Any, objects: Iterable[Hashable] | None = None, attributes: Iterable[Hashable] | None = None
    ) -> None:
        if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
            objects = table.index if objects is None else objects
            attributes = table.columns if attributes is None else attributes
            if table.shape[1] and all(
                isinstance(dtype, pandas.SparseDtype) and not dtype.fill_value for dtype in table.dtypes
            ):
                table = table.sparse.to_coo()
        if hasattr(table, "tocoo"):
            self.rows = _sparse_rows(table)
        else:
            table = _dense_crosses(table)
            self.rows = sets_from_table(table)
        self.objects = _names(objects, table.shape[0], "objects")
        self.attributes = _names(attributes, table.shape[1], "attributes")

    @classmethod
    def from_rows(cls, rows: Sets, objects: list[Any], attributes: list[Any]) -> Self:
        context = cls.__new__(cls)
        context.rows, context.objects, context.attributes = rows, objects, attributes
        return context

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.objects), len(self.attributes)

    @property
    def crosses(self) -> int:
        return len(self.rows.items)

    def to_array(self) -> np.ndarray:
        """The dense boolean table."""
        check_cells(self.shape, "the context, as a dense table,")
        table = np.zeros(self.shape, bool)
        table[np.repeat(np.arange(len(table)), self.rows.sizes), self.rows.items] = True
        return table

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Context)
            and (self.objects, self.attributes) == (other.objects, other.attributes)
            and all(map(np.array_equal, self.rows, other.rows))
        )

    def __repr__(self) -> str:
        return "<Context of {:,} objects, {:,} attributes and {:,} crosses>".format(*self.shape, self.crosses)


def as_context(context: Any) -> Context:
    return context if isinstance(context, Context) else Context(context)
