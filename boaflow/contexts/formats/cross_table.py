"""A table of crosses and blanks, with or without a header and a column of names."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.formats.advice import not_marks
from boaflow.contexts.formats.cells import (
    OWN_CORNER,
    are_mostly_marks,
    columns_of,
    filled,
    left_margin,
    read_rows,
    rectangle,
    without_title,
)
from boaflow.contexts.formats.headers import (
    are_measurements,
    are_numbers,
    given_names_column,
    heads_ids,
    heads_objects,
    is_header_named,
    without_row_numbers,
)
from boaflow.contexts.formats.marks import are_marks, is_cross, is_mark, spell_blanks
from boaflow.contexts.formats.source import Source
from flowcore.delimited import LEADING_ROWS, Row, find_title, guarded, unguarded
from flowcore.errors import shown


def title_of(source: Source, rows: list[Row]) -> list[Row]:
    """Lines that cannot be objects: those above the header, or words above a matrix that has no names."""
    rows = filled(rows)

    def starts_table(row: Row, above: Sequence[Row]) -> bool:
        below = rows[len(above) + 1 :]
        words = [list(filter(None, one.cells)) for one in above]
        if any(any(map(is_mark, line[1:] or line)) for line in words):
            return False
        longest, cells = max(map(len, words), default=1), row.cells[left_margin([row, *below[:LEADING_ROWS]]) :]
        if are_marks(cells) and any(cells):
            is_matrix = len(cells) > 1 and are_marks(chain.from_iterable(one.cells for one in below[:LEADING_ROWS]))
            return is_matrix and (longest == 1 or longest < len(cells) - 1)
        names = list(filter(None, cells[1:]))
        is_header = names and names == cells[1 : len(names) + 1] and source.options.header is not False
        is_over_marks = are_mostly_marks(below) and sum(not is_mark(cell) for cell in below[0].cells) <= 1
        if not is_header or not (is_over_marks or (heads_objects(cells[0]) and not below)):
            return False
        if heads_objects(cells[0]):
            return longest <= len(names) + 1
        return not any(map(is_mark, names)) and longest <= len(names)

    return find_title(rows, starts_table)


def has_header(source: Source, rows: Sequence[Row]) -> bool:
    if source.options.header is not None or is_header_named(source):
        return source.options.header is not False
    first, columns = rows[0].cells, columns_of(rows[1:], len(rows[0].cells))
    could_be_names = all(first[1:]) and len(set(first[1:])) == len(first) - 1
    is_row_of_matrix = not first[0] and are_marks([*first, *columns[0]]) and not all(map(str.isdigit, columns[0]))
    if heads_objects(first[0]) and could_be_names and not is_row_of_matrix:
        return True
    # A column of marks shows its header, and so does a row that has words in two columns.
    over_marks = [cell for cell, column in zip(first, columns, strict=True) if column and are_marks(column)]
    inner = chain(over_marks, *(column for column in columns if are_marks(column)))
    words = [cell for cell in first if not is_mark(cell)]
    return len(words) > 1 or not are_marks(inner) or (len(rows) == 1 and not are_marks(first[1:]))


def find_names_column(source: Source, header: Row | None, body: Sequence[Row], width: int) -> int | None:
    columns = columns_of(body, width)
    if header and heads_objects(header.cells[0]):
        return 0
    unmarked = [place for place, column in enumerate(columns) if not are_marks(column)]
    if len(unmarked) != 1:
        return 0 if unmarked[:1] == [0] else None
    (place,), title = unmarked, header.cells[unmarked[0]] if header else None
    column = columns[place]
    if title and heads_objects(title):
        return place
    marks, is_distinct = list(filter(is_mark, column)), len(set(column)) == len(column)
    if title and heads_ids(title) and is_distinct:
        return place
    are_values = are_measurements(column) or (are_numbers(column) and not is_distinct)
    has_a_slip = len(marks) > len(column) / 2 and len(set(marks)) < len(marks)
    if are_values or has_a_slip:
        return None
    if place and not (is_distinct and not marks and not are_numbers(column) and title != ""):
        return None
    if 2 * len(set(column)) <= len(column):
        problem = "its first column could be repeated names or a many-valued attribute"
        raise source.error(f"{problem}; give --format table or --scale nominal")
    if place or (header and are_numbers(column)):
        source.add_notice(f"column {shown(title) if title else place + 1} names the objects")
    return place


def _with_blank_objects(source: Source, rows: list[Row], header: Row | None, body: list[Row]) -> list[Row]:
    """In a table without names whose blanks are empty cells, an empty row is an object without attributes."""
    if spell_blanks(chain.from_iterable(row.cells for row in body)):
        return body
    rows = [row for row in rows if header is None or row.line > header.line]
    if blank := [row.line for row in rows if not any(row.cells)]:
        source.add_notice(f"{len(blank):,} empty row(s), from line {blank[0]}, are objects without attributes")
    return rows


def table_rows(source: Source, rows: list[Row]) -> list[Row]:
    rows = without_title(source, rows, title_of(source, rows))
    with_cells = [place for place, row in enumerate(rows) if row.cells]
    return without_row_numbers(source, rectangle(source, rows[with_cells[0] : with_cells[-1] + 1]))


def from_table(source: Source, rows: list[Row], header: bool, names: int | None) -> Context:
    """`rows` are from `table_rows`, and `names` is the position of the objects' names."""
    body = filled(rows)
    top = body.pop(0) if header else None
    if names is None:
        body = _with_blank_objects(source, rows, top, body)
    elif nameless := [row.line for row in body if not row.cells[names]]:
        raise source.error("an object has no name; give it one, or remove the row", nameless[0])
    columns = columns_of(body, len(rows[0].cells))
    kept = [
        place for place, column in enumerate(columns) if place != names and (not top or top.cells[place] or any(column))
    ]
    cells = list(chain.from_iterable(columns[place] for place in kept))
    if not are_marks(cells):
        raise not_marks(source, body, names, top)
    unmarked = next((row for row in body if row.cells.count("") == len(row.cells) - 1 > 1), None)
    if unmarked and spell_blanks(cells):
        source.add_notice("has empty cells, which are read as blanks; if it is a note, remove it", unmarked.line)
    if top is None and names is None and body[0].cells == ["0", "1"]:
        source.add_notice("is read as an object; if it numbers the columns, give --header yes", body[0].line)
    crosses = set(filter(is_cross, set(cells)))
    return Context(
        np.fromiter(map(crosses.__contains__, cells), bool, len(cells)).reshape(len(kept), len(body)).T,
        None if names is None else map(unguarded, columns[names]),
        [unguarded(top.cells[place]) for place in kept] if top else None,
    )


def read_table(source: Source) -> Context:
    rows = table_rows(source, read_rows(source))
    first, *others = filled(rows)
    names = given_names_column(source, first) or 0
    marks = [cell for row in [first, *others[:LEADING_ROWS]] for place, cell in enumerate(row.cells) if place != names]
    is_data = are_marks(marks) and not heads_objects(first.cells[names]) and not is_header_named(source)
    header = has_header(source, [first, *others]) if source.options.header is not None or not is_data else False
    return from_table(source, rows, header, names)


def read_matrix(source: Source) -> Context:
    rows = table_rows(source, read_rows(source))
    header = source.options.header
    return from_table(source, rows, not all(map(is_mark, filled(rows)[0].cells)) if header is None else header, None)


def csv_lines(corner: str, row_names: Iterable[Any], column_names: Iterable[Any], table: np.ndarray) -> Iterator[str]:
    def line(names: Iterable[Any], numbers: Iterable[float] = ()) -> str:
        text = io.StringIO()
        csv.writer(text).writerow([*(guarded(str(name)) for name in names), *numbers])
        return text.getvalue()

    yield line([corner, *column_names])
    for name, row in zip(row_names, table, strict=True):
        yield line([name], row.tolist())


def write(context: Context) -> str:
    return "".join(csv_lines(OWN_CORNER, context.objects, context.attributes, context.to_array().view(np.uint8)))
