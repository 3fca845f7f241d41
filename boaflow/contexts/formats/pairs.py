"""Rows of an object and one of its attributes. A name alone is an object without any."""

from collections.abc import Sequence
from dataclasses import replace

from boaflow.contexts.context import Context
from boaflow.contexts.formats.cells import filled, filled_width, left_margin, read_rows, without_title
from boaflow.contexts.formats.headers import has_header_over_values, heads_pairs, refuse_near_twins
from boaflow.contexts.formats.source import Source, context_from_pairs
from flowcore.delimited import Row, find_title
from flowcore.errors import shown


def is_known_header(row: Row, above: Sequence[Row] = ()) -> bool:
    return heads_pairs(row.cells) or heads_pairs(row.cells[::-1])


def _is_first_pair(row: Row, above: Sequence[Row]) -> bool:
    return row.filled_cells == 2 and all(one.filled_cells == 1 for one in above)


def _title(source: Source, rows: list[Row]) -> list[Row]:
    """Only a header shows that the lines above it are no objects."""
    if source.options.header is False:
        return []
    title = find_title(rows, is_known_header)
    if title and sum(row.filled_cells > 1 for row in title) <= 1 and not is_known_header(title[0]):
        return title
    if not (lone := find_title(rows, _is_first_pair)):
        return []
    below = filled(rows)[len(lone) :]
    return lone if has_header_over_values(replace(source, notices=[]), _two_cells_each(source, below)) else []


def _two_cells_each(source: Source, rows: list[Row]) -> list[Row]:
    margin = left_margin(rows)
    for row in rows:
        if filled_width(row) > margin + 2 or not any(row.cells[margin : margin + 1]):
            raise source.error("expected an object and one attribute", row.line)
    return [Row(line, [*cells, ""][margin : margin + 2]) for line, cells in rows]


def from_rows(source: Source, rows: list[Row]) -> Context:
    rows = _two_cells_each(source, filled(without_title(source, rows, _title(source, rows))))
    if source.options.header is not False and heads_pairs(rows[0].cells[::-1]):
        rows = [Row(line, cells[::-1]) for line, cells in rows]
    header = has_header_over_values(source, rows)
    if not header and not rows[0].cells[1]:
        notice = f"{shown(rows[0].cells[0])} is read as an object without attributes; if it is a title, remove it"
        source.add_notice(notice, rows[0].line)
    objects: dict[str, int] = {}
    attributes: dict[str, int] = {}
    row_numbers, column_numbers = [], []
    for _, (name, attribute) in rows[header:]:
        number = objects.setdefault(name, len(objects))
        if attribute:
            row_numbers.append(number)
            column_numbers.append(attributes.setdefault(attribute, len(attributes)))
    if not source.is_format_given:
        for names in (objects, attributes):
            refuse_near_twins(source, names, "--format pairs")
    return context_from_pairs(row_numbers, column_numbers, objects, attributes)


def read(source: Source) -> Context:
    rows = read_rows(source)
    if all(row.filled_cells < 2 for row in rows):
        raise source.error("no line has both an object and an attribute; give --separator, such as --separator space")
    return from_rows(source, rows)
