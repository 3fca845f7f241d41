"""A formal context."""

import sys
from collections.abc import Hashable, Iterable, Mapping, Set
from html import escape
from itertools import chain
from numbers import Real
from typing import Any, Self

import numpy as np

from boaflow.contexts.sets import Sets, sets_from_pairs, sets_from_table
from flowcore.errors import UserError, shown

MOST_CELLS = 100_000_000
_MOST_SHOWN = 25
_CELLS = {"0", "1", "0.0", "1.0", "true", "false", "none", "nan", "<na>", "", "x", "."}
_ONLY_CROSSES = (
    "a context holds only 0 and 1, or False and True; give names apart or as the index, fill or threshold the cells, "
    "or give a set of names for each object"
)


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
        raise UserError("the table's rows differ in length; give a rectangular table, or sets of names") from error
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


def _is_of_sets(table: Any) -> bool:
    return isinstance(table, Mapping) or (
        (isinstance(table, list | tuple) or getattr(table, "ndim", None) == 1)
        and len(table) > 0
        and all(isinstance(row, Set) for row in table)
    )


def _listed_attributes(name: object, row: Any) -> list[Any]:
    if isinstance(row, Set):  # whose own order changes from run to run
        return sorted(row, key=lambda item: (0, item, "") if isinstance(item, Real) else (1, 0, str(item)))
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
        raise UserError(f"object {shown(name)} has {shown(row)}; give its attributes as a set")
    return list(row)


def _from_sets(table: Any, attributes: Iterable[Hashable] | None) -> tuple[Sets, list[Any], list[Any]]:
    """The rows and the names, from each object's attributes."""
    given = list(table.items() if hasattr(table, "items") else enumerate(table))
    rows = [_listed_attributes(name, row) for name, row in given]
    try:
        found = dict.fromkeys(chain.from_iterable(rows))
    except TypeError as error:
        raise UserError("an attribute's name must be a text, a number or a tuple") from error
    are_cells = all(str(name).lower() in _CELLS for name in found)
    if found and are_cells and not all(isinstance(row, Set) for _, row in given):
        raise UserError("lists of marks could be rows, columns or names; give a DataFrame, or sets of names")
    names = list(found if attributes is None else attributes)
    column_of = {name: column for column, name in enumerate(names)}
    if unknown := [name for name in found if name not in column_of]:
        raise UserError(f"the attribute {shown(unknown[0])} is not among the names given; add it")
    owners = np.repeat(np.arange(len(rows)), np.fromiter(map(len, rows), int))
    return (
        sets_from_pairs(owners, [column_of[name] for row in rows for name in row], len(rows)),
        [name for name, _ in given],
        names,
    )


class Context:
    """Objects by attributes, from a 2-D array, a DataFrame or a scipy sparse matrix of 0 and 1, or from a dict or a
    list of each object's set of attributes.

    Names come from `objects` and `attributes`, or the table's own, or are the positions.
    Only the crosses are stored: `rows` holds each object's attributes, by position.

    >>> Context([[1, 0], [1, 1]], ["duck", "swan"], ["swims", "white"])
    <Context of 2 objects, 2 attributes and 3 crosses>
    """

    def __init__(
        self, table: Any, objects: Iterable[Hashable] | None = None, attributes: Iterable[Hashable] | None = None
    ) -> None:
        if _is_of_sets(table):
            self.rows, keys, self.attributes = _from_sets(table, attributes)
            self.objects = _names(keys if objects is None else objects, len(keys), "objects")
            return
        if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
            objects = table.index if objects is None else objects
            attributes = table.columns if attributes is None else attributes
            if table.shape[1] and all(
                isinstance(dtype, pandas.SparseDtype) and not dtype.fill_value for dtype in table.dtypes
            ):
                table = table.sparse.to_coo()
        elif attributes is None and hasattr(table, "schema"):  # Arrow's and Polars' tables
            attributes = list(getattr(table, "column_names", table.schema))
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

    def to_sparse(self) -> Any:
        """The table as a new `scipy.sparse.csr_array` of single-precision ones."""
        import scipy.sparse

        ones = np.ones(self.crosses, np.float32)
        return scipy.sparse.csr_array((ones, self.rows.items, self.rows.starts), self.shape, copy=True)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Context)
            and (self.objects, self.attributes) == (other.objects, other.attributes)
            and all(map(np.array_equal, self.rows, other.rows))
        )

    def __repr__(self) -> str:
        return "<Context of {:,} objects, {:,} attributes and {:,} crosses>".format(*self.shape, self.crosses)

    def _repr_html_(self) -> str:
        """For a notebook: the top left of the cross table."""
        columns = range(min(len(self.attributes), _MOST_SHOWN))
        lines = ["<th></th>" + "".join(f"<th>{escape(str(self.attributes[column]))}</th>" for column in columns)]
        for row, name in enumerate(self.objects[:_MOST_SHOWN]):
            crosses = set(self.rows.items[self.rows.starts[row] : self.rows.starts[row + 1]].tolist())
            cells = "".join(f"<td>{'×' * (column in crosses)}</td>" for column in columns)
            lines.append(f"<th>{escape(str(name))}</th>{cells}")
        rest = f" The first {_MOST_SHOWN} of each are shown." if max(self.shape) > _MOST_SHOWN else ""
        return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table><p>{repr(self)[1:-1]}.{rest}</p>"


def as_context(context: Any) -> Context:
    return context if isinstance(context, Context) else Context(context)
