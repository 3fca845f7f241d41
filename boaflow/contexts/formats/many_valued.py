"""A table whose cells are numbers and categories, which scaling turns into attributes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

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
from boaflow.contexts.formats.measurements import (
    has_header_over_numbers,
    has_measured_column,
    refuse_wrong_cells,
    without_footer,
)
from boaflow.contexts.formats.source import Source, is_count
from boaflow.contexts.scaling.auto import find_names_column
from boaflow.contexts.scaling.choice import Choice
from boaflow.contexts.scaling.column import Column, distinct_titles
from boaflow.contexts.scaling.summary import notice
from boaflow.contexts.scaling.table import scale_columns
from flowcore.delimited import Row, find_title, title_notice
from flowcore.errors import UserError, shown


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


def _has_header(source: Source, rows: list[Row], choice: Choice) -> bool:
    if choice.is_all_nominal:
        return has_header_over_values(source, rows)
    return has_header_over_numbers(source, rows, choice.of_column)


def _table(source: Source, choice: Choice) -> tuple[list[Row], bool]:
    """Its rows, and whether the first is the header."""
    rows = filled(read_rows(source))
    rows = rows if choice.is_all_nominal else without_footer(source, rows)
    is_ragged = len({len(row.cells) for row in rows}) > 1 and not has_measured_column(rows)
    if not source.is_format_given and is_ragged and baskets.could_be_baskets(rows) and baskets.have_only_items(rows):
        raise source.error("lists items, in no fixed columns; give --format baskets in place of --scale")
    if not choice.is_all_nominal:
        refuse_wrong_cells(source, rows)
    if title := find_lines_above_header(rows):
        below = rectangle(source, rows[len(title) :])
        if _has_header(source, below, choice):
            source.notices.append(title_notice(source.name, title))
            return below, True
        return rectangle(source, rows), False
    rows = rectangle(source, rows)
    return rows, _has_header(source, rows, choice)


def _names_among_categories(source: Source, headers: Sequence[str] | None, columns: Sequence[Column]) -> int | None:
    """Where no cell is a quantity, distinct whole numbers are likely to be ids."""
    for place, header in enumerate(headers or ()):
        if (heads_ids(header) and columns[place].is_distinct) or (heads_objects(header) and not place):
            return place
    if not columns[0].is_distinct or are_measurements(first := columns[0].texts):
        return None
    title = shown(headers[0]) if headers else "1"
    numbers = list(map(as_number, first))
    if are_numbers(first) and numbers not in (list(range(len(numbers))), list(range(1, len(numbers) + 1))):
        raise source.error(
            f"column {title} could name the objects or hold values; add --names 1 for the first, "
            "or --format matrix for the second"
        )
    source.add_notice(f"column {title} is taken as the objects' names; or give --format matrix")
    return 0


def _find_names(source: Source, titles: Sequence[str] | None, columns: Sequence[Column], choice: Choice) -> int | None:
    if choice.is_all_nominal:
        return _names_among_categories(source, titles, columns)
    with _naming(source):
        chosen = choice.by_position([column.title for column in columns])
        names = find_names_column(columns, chosen)
    first = columns[0]
    # Without a header, nothing tells ids from a count of something.
    if not (titles or 0 in chosen) and len(columns) > 1 and first.is_distinct and all(map(is_count, first.texts)):
        return _names_among_categories(source, None, columns)
    return names


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    """Scaling knows only columns, so its errors lack the file."""
    try:
        yield
    except UserError as error:
        raise source.error(str(error)) from None


def read_scaled(source: Source, layout: str, choice: Choice, missing: Any) -> Context:
    rows, header = _table(source, choice)
    rows = without_row_numbers(source, rows) if header else rows
    headers = rows[0].cells if header else None
    titles = headers or [str(number) for number in range(len(rows[0].cells))]
    if not choice.is_all_nominal:
        titles = distinct_titles(titles)
    columns = [
        one.without(missing)
        for one in map(Column.of_cells, titles, columns_of(rows[header:], len(titles)), strict=True)
    ]
    names = given_names_column(source, rows[0])
    if names is None and layout != "matrix":
        names = 0 if layout == "table" else _find_names(source, headers, columns, choice)
    with _naming(source):
        context = scale_columns(columns, choice, names, range(len(rows) - header))
    for column, scaled in zip(columns, context.scaling, strict=True):
        is_as_written = len(scaled.attributes) == len(column.values)
        if scaled.scale == "nominal" and is_as_written and not source.is_format_given:
            refuse_near_twins(source, column.texts, "--format matrix" if names is None else "--format table")
    if not choice.is_all_nominal:
        source.notices.append(f"{source.name}: {notice(context.scaling)}")
    return context
