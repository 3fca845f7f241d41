"""A table whose cells are values, scaled nominally: an attribute `column=value` for each value that occurs."""

from collections.abc import Sequence

from boaflow.contexts.context import Context
from boaflow.contexts.formats import baskets
from boaflow.contexts.formats.cells import columns_of, filled, filled_width, read_rows, rectangle
from boaflow.contexts.formats.headers import (
    are_measurements,
    are_numbers,
    given_names_column,
    has_header_over_values,
    heads_ids,
    heads_objects,
    refuse_near_twins,
    without_row_numbers,
)
from boaflow.contexts.formats.marks import as_number
from boaflow.contexts.formats.source import Source, context_from_pairs
from flowcore.delimited import Row, find_title, title_notice
from flowcore.errors import shown


def find_lines_above_header(rows: list[Row]) -> list[Row]:
    """Short lines above a full row. They are a title if that row is the header."""
    width = max(map(filled_width, rows))

    def is_first_full(row: Row, above: Sequence[Row]) -> bool:
        is_full = filled_width(row) >= max(width - 1, 2) and row.filled_cells > 1
        return is_full and all(one.filled_cells == 1 or 2 * one.filled_cells <= row.filled_cells for one in above)

    def is_known_header(row: Row, above: Sequence[Row]) -> bool:
        is_wider = all(filled_width(one) < width for one in above)
        return is_wider and heads_objects(row.cells[0]) and filled_width(row) == width and all(row.cells[1:width])

    return find_title(rows, is_known_header) or find_title(rows, is_first_full)


def _table(source: Source) -> tuple[list[Row], bool]:
    """Its rows, and whether the first is the header."""
    rows = filled(read_rows(source))
    is_ragged = len({len(row.cells) for row in rows}) > 1
    if not source.is_format_given and is_ragged and baskets.could_be_baskets(rows) and baskets.have_only_items(rows):
        raise source.error("lists items, in no fixed columns; give --format baskets in place of --scale")
    if title := find_lines_above_header(rows):
        below = rectangle(source, rows[len(title) :])
        if has_header_over_values(source, below):
            source.notices.append(title_notice(source.name, title))
            return below, True
        return rectangle(source, rows), False
    rows = rectangle(source, rows)
    return rows, has_header_over_values(source, rows)


def _names_column(source: Source, headers: Sequence[str] | None, columns: Sequence[Sequence[str]]) -> int | None:
    is_distinct = [all(column) and len(set(column)) == len(column) for column in columns]
    for place, header in enumerate(headers or ()):
        if (heads_ids(header) and is_distinct[place]) or (heads_objects(header) and not place):
            return place
    if not is_distinct[0] or are_measurements(columns[0]):
        return None
    title = shown(headers[0]) if headers else "1"
    numbers = list(map(as_number, columns[0]))
    if are_numbers(columns[0]) and numbers not in (list(range(len(numbers))), list(range(1, len(numbers) + 1))):
        raise source.error(
            f"column {title} could name the objects or hold values; add --names 1 for the first, "
            "or --format matrix for the second"
        )
    source.add_notice(f"column {title} is taken as the objects' names; or give --format matrix")
    return 0


def read_nominal(source: Source, format: str | None) -> Context:
    """A blank cell gives no attribute."""
    rows, header = _table(source)
    rows = without_row_numbers(source, rows) if header else rows
    titles = rows[0].cells if header else [str(number) for number in range(len(rows[0].cells))]
    columns, names = columns_of(rows[header:], len(titles)), given_names_column(source, rows[0])
    if names is None and format != "matrix":
        names = 0 if format == "table" else _names_column(source, titles if header else None, columns)
    attributes: list[str] = []
    row_numbers, column_numbers = [], []
    for place, (title, column) in enumerate(zip(titles, columns, strict=True)):
        if place == names:
            continue
        numbers: dict[str, int] = {}
        for row, value in enumerate(column):
            if value:
                row_numbers.append(row)
                column_numbers.append(numbers.setdefault(value, len(attributes) + len(numbers)))
        if not source.is_format_given:
            refuse_near_twins(source, numbers, "--format matrix" if names is None else "--format table")
        attributes += [f"{title}={value}" for value in numbers]
    objects = range(len(rows) - header) if names is None else columns[names]
    return context_from_pairs(row_numbers, column_numbers, objects, attributes)
