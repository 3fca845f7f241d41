"""CSV and its kin: a cross table, a bare matrix, object-attribute pairs, or many-valued data."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.formats.cells import (
    CROSSES,
    MARKS,
    are_marks,
    guarded,
    has_header_over_values,
    heads_objects,
    heads_pairs,
    read_cells,
    refuse_near_twins,
    unguarded,
    vocabulary,
)
from boaflow.contexts.formats.source import Source, context_from_pairs
from flowcore.delimited import Row
from flowcore.errors import UserError, shown


def _inner_words(rows: Iterable[Row]) -> set[str]:
    return vocabulary(chain.from_iterable(row.cells[1:] for row in rows))


def _not_marks(source: Source, rows: list[Row], skip: int) -> UserError:
    odd = ((line, cell) for line, cells in rows for cell in cells[skip:] if cell.lower() not in MARKS)
    line, cell = next(odd, (None, None))
    problem = f"{shown(cell)} is neither a cross nor a blank" if line else "the cells are marked in several ways"
    return source.error(f"{problem}; if the table is many-valued, give --scale nominal", line)


def _cross_table(source: Source, rows: list[Row], header: bool, names: bool) -> Context:
    body, width = rows[header:], len(rows[0].cells) - names
    cells = [cell for row in body for cell in row.cells[names:]]
    if not are_marks(vocabulary(cells)):
        raise _not_marks(source, body, names)
    if names and (nameless := [row.line for row in body if not row.cells[0]]):
        raise source.error("an object has no name; give it one, or remove the row", nameless[0])
    is_cross = {cell: cell.lower() in CROSSES for cell in set(cells)}
    return Context(
        np.fromiter(map(is_cross.__getitem__, cells), bool, len(cells)).reshape(len(body), width),
        [unguarded(row.cells[0]) for row in body] if names else None,
        map(unguarded, rows[0].cells[names:]) if header else None,
    )


def _has_header_over_marks(source: Source, rows: list[Row]) -> bool:
    if source.header is not None:
        return source.header
    corner, *rest = rows[0].cells
    could_be_names = all(rest) and len(set(rest)) == len(rest)
    if heads_objects(corner) and could_be_names:
        return True
    if not are_marks(vocabulary(rest) | _inner_words(rows[1:])):
        return True
    # The corner alone can tell, over a column of marks.
    return corner.lower() not in MARKS and len(rows) > 1 and vocabulary(row.cells[0] for row in rows[1:]) <= MARKS


def _pairs(source: Source, rows: list[Row]) -> Context:
    if source.header is not False and heads_pairs(rows[0].cells[::-1]):
        rows = [Row(line, cells[::-1]) for line, cells in rows]
    for line, cells in rows:
        if len(cells) != 2 or not cells[0]:
            raise source.error("expected an object and one attribute", line)
    objects: dict[str, int] = {}
    attributes: dict[str, int] = {}
    row_numbers, column_numbers = [], []
    for _, (name, attribute) in rows[has_header_over_values(source, rows) :]:
        row = objects.setdefault(name, len(objects))
        if attribute:
            row_numbers.append(row)
            column_numbers.append(attributes.setdefault(attribute, len(attributes)))
    return context_from_pairs(row_numbers, column_numbers, objects, attributes)


def _guessed_pairs(source: Source, rows: list[Row]) -> Context:
    context = _pairs(source, rows)
    for names in (context.objects, context.attributes):
        refuse_near_twins(source, names, "--format pairs")
    return context


def read_any(source: Source) -> Context:
    """Tell the layout from the cells, or say which option would."""
    rows = read_cells(source)
    corner, two_columns = rows[0].cells[0], len(rows[0].cells) == 2
    if not are_marks(_inner_words(rows[1:])):
        if two_columns and corner:
            return _guessed_pairs(source, rows)
        raise _not_marks(source, rows[1:], 1)
    header = _has_header_over_marks(source, rows)
    first_column = [row.cells[0] for row in rows[header:]]
    names = (header and heads_objects(corner)) or not are_marks(vocabulary(first_column) | _inner_words(rows[header:]))
    if names and two_columns and corner and not (header and heads_objects(corner)):
        if len(set(first_column)) < len(first_column):
            return _guessed_pairs(source, rows)
        if not header:
            raise source.error("could be pairs or a table of one attribute; give --format pairs or --format table")
    if names and not (header and heads_objects(corner)) and 2 * len(set(first_column)) <= len(first_column) > 0:
        problem = "its first column could be repeated names or a many-valued attribute"
        raise source.error(f"{problem}; give --format table or --scale nominal")
    return _cross_table(source, rows, header, names)


def read_table(source: Source) -> Context:
    rows = read_cells(source)
    return _cross_table(source, rows, _has_header_over_marks(source, rows), names=True)


def read_matrix(source: Source) -> Context:
    rows = read_cells(source)
    header = not vocabulary(rows[0].cells) <= MARKS if source.header is None else source.header
    return _cross_table(source, rows, header, names=False)


def read_pairs(source: Source) -> Context:
    return _pairs(source, read_cells(source))


def read_nominal(source: Source, names: bool | None) -> Context:
    """An attribute `column=value` for each value that occurs. A blank cell has none."""
    rows = read_cells(source)
    header = has_header_over_values(source, rows)
    titles = rows[0].cells if header else [str(number) for number in range(len(rows[0].cells))]
    body = [row.cells for row in rows[header:]]
    if names is None:
        for values in list(zip(*body, strict=True))[header and heads_objects(titles[0]) :]:
            refuse_near_twins(source, dict.fromkeys(values), "--format table or matrix")
        names = (header and heads_objects(titles[0])) or len({cells[0] for cells in body}) == len(body)
    attributes: list[str] = []
    row_numbers, column_numbers = [], []
    for column in range(names, len(titles)):
        numbers: dict[str, int] = {}
        for row, cells in enumerate(body):
            if value := cells[column]:
                row_numbers.append(row)
                column_numbers.append(numbers.setdefault(value, len(attributes) + len(numbers)))
        attributes += [f"{titles[column]}={value}" for value in numbers]
    objects = [cells[0] for cells in body] if names else range(len(body))
    return context_from_pairs(row_numbers, column_numbers, objects, attributes)


def csv_lines(corner: str, row_names: Iterable[Any], column_names: Iterable[Any], table: np.ndarray) -> Iterator[str]:
    def line(names: Iterable[Any], numbers: Iterable[float] = ()) -> str:
        text = io.StringIO()
        csv.writer(text).writerow([*(guarded(str(name)) for name in names), *numbers])
        return text.getvalue()

    yield line([corner, *column_names])
    for name, row in zip(row_names, table, strict=True):
        yield line([name], row.tolist())


def write(context: Context) -> str:
    return "".join(csv_lines("object", context.objects, context.attributes, context.to_array().view(np.uint8)))
