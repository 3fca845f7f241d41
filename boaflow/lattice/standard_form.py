"""A context without repeated rows or columns, sorted so that the order of the input does not matter."""

from typing import NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets, mixed, transposed
from boaflow.lattice.clarify import clarify
from flowcore.kernels import compiled

_ROUNDS = 3
_COLOUR_BITS = 40


@compiled
def _recoloured(lines: Sets, crossing: np.ndarray) -> np.ndarray:
    """Weisfeiler and Leman's step: a line's size, and below it a hash of the colours that it crosses."""
    colours = np.empty(len(lines.starts) - 1, np.int64)
    for line in range(len(colours)):
        members, total = lines.items[lines.starts[line] : lines.starts[line + 1]], np.uint64(0)
        for member in members:
            total += mixed(mixed(np.uint64(1), crossing[member]), 0)
        colours[line] = len(members) << _COLOUR_BITS | np.int64(total >> np.uint64(64 - _COLOUR_BITS))
    return colours


@compiled
def _ordered(starts: np.ndarray, items: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = Sets(starts, items)
    columns, column_colours = transposed(rows, width), np.zeros(width, np.int64)
    for _ in range(_ROUNDS):
        row_colours = _recoloured(rows, column_colours)
        column_colours = _recoloured(columns, row_colours)
    row_place = np.argsort(np.argsort(row_colours, kind="mergesort"))
    column_place = np.argsort(np.argsort(column_colours, kind="mergesort"))
    table = np.zeros((len(row_place), width), np.bool_)
    for row, place in enumerate(row_place):
        for column in items[starts[row] : starts[row + 1]]:
            table[place, column_place[column]] = True
    return table, row_place, column_place


class StandardForm(NamedTuple):
    """Lines stand by rising size. Only lines that colour refinement cannot tell apart keep the context's order."""

    table: np.ndarray
    row_of: np.ndarray
    column_of: np.ndarray


def standard_form(context: Context) -> StandardForm:
    clarified = clarify(context, may_flip=False)
    table, row_place, column_place = _ordered(*clarified.rows, clarified.width)
    return StandardForm(table, row_place[clarified.row_class], column_place[clarified.column_class])
