"""The refusal of a table whose cells are not all marks: what they are instead, and what to do."""

from collections.abc import Sequence

from boaflow.contexts.formats.cells import (
    are_mostly_marks,
    columns_of,
)
from boaflow.contexts.formats.headers import (
    are_measurements,
    are_numbers,
    heads_ids,
)
from boaflow.contexts.formats.marks import are_marks, is_mark
from boaflow.contexts.formats.source import Source
from boaflow.contexts.scaling.column import is_gap
from flowcore.delimited import Row, plain_name
from flowcore.errors import UserError, shown

_TOTALS = ("total", "totals", "sum")
_MOST_CODES = 20


def _advice_on(
    column: Sequence[str], title: str, place: int, names: int | None, columns: Sequence[Sequence[str]]
) -> str:
    """For the first column that holds more than marks."""
    others_are_marks = all(are_marks(other) for at, other in enumerate(columns) if at not in (place, names))
    if plain_name(title) in _TOTALS:
        return "remove the totals"
    if not (others_are_marks and len(set(column)) == len(column) > 1 and not any(map(is_mark, column))):
        return "mend it, or if the columns hold categories, give --scale nominal; for numbers too, --scale auto"
    if names is None or are_marks(columns[names]):
        return f"if its column names the objects, give --format table --names {place + 1}"
    return "keep one column of names and remove the other, or if it holds categories, give --scale nominal"


def not_marks(source: Source, body: Sequence[Row], names: int | None, header: Row | None) -> UserError:
    odd = (
        (line, place, cell)
        for line, cells in body
        for place, cell in enumerate(cells)
        if place != names and not is_mark(cell)
    )
    if (first := next(odd, None)) is None:
        return source.error("the cells are marked in several ways; keep to one, such as 1 and 0")
    (line, place, cell), columns = first, columns_of(body, 0)
    problem, title = f"{shown(cell)} is neither a cross nor a blank", header.cells[place] if header else "?"
    is_slip = are_mostly_marks(body) and sum(not is_mark(one) for one in columns[place]) == 1 < len(body) - 2
    if is_slip or not title:
        return source.error(f"{problem}; mend or remove it", line)
    for at, cells in enumerate(columns):
        column = [cell for cell in cells if not is_gap(cell)]
        is_varied = are_numbers(column) and len(set(column)) > _MOST_CODES and at != names
        if (is_varied or are_measurements(column)) and not (header and heads_ids(header.cells[at])):
            advice = "give --scale auto to cut them at thresholds"
            return source.error(f"column {shown(header.cells[at]) if header else at + 1} holds measurements; {advice}")
    return source.error(f"{problem}; {_advice_on(columns[place], title, place, names, columns)}", line)
