"""The crosses of a table in memory: an array, a sparse matrix, or each object's set of attributes."""

import os
from collections.abc import Hashable, Iterable, Mapping, Set
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from boaflow.contexts.sets import Sets, sets_from_pairs
from flowcore.errors import UserError, shown

_CELLS = {"0", "1", "0.0", "1.0", "true", "false", "none", "nan", "<na>", "", "x", "."}
_ONLY_CROSSES = (
    "a context holds only 0 and 1, or False and True; for numbers or categories call boaflow.scale(table), "
    "or give names apart or as the index, fill the gaps, or give a set of names for each object"
)


def dense_crosses(table: Any) -> np.ndarray:
    try:
        cells = np.asarray(table)
    except ValueError as error:
        raise UserError("the table's rows differ in length; give a rectangular table, or sets of names") from error
    if isinstance(table, str | os.PathLike):
        raise UserError(f"{shown(table)} is no table; if it names a file, open it with boaflow.read_context")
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


def sparse_rows(matrix: Any) -> Sets:
    cells = matrix.tocoo()
    if len(faults := np.flatnonzero((cells.data != 0) & (cells.data != 1))):
        row, column, value = (part[faults[0]] for part in (cells.row, cells.col, cells.data))
        raise UserError(f"row {row}, column {column} of the table is {shown(value)}: {_ONLY_CROSSES}")
    return sets_from_pairs(cells.row[cells.data == 1], cells.col[cells.data == 1], cells.shape[0])


def is_of_sets(table: Any) -> bool:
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


def from_sets(table: Any, attributes: Iterable[Hashable] | None) -> tuple[Sets, list[Any], list[Any]]:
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
