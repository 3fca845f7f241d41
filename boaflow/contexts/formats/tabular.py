"""Tell from a CSV file's or a sheet's cells which layout it has, or say which option would."""

from itertools import chain

from boaflow.contexts.context import Context
from boaflow.contexts.formats import baskets, cross_table, pairs
from boaflow.contexts.formats.advice import not_marks
from boaflow.contexts.formats.cells import are_mostly_marks, filled, filled_width, left_margin, read_rows, rectangle
from boaflow.contexts.formats.headers import are_measurements, given_names_column, heads_objects
from boaflow.contexts.formats.many_valued import find_lines_above_header
from boaflow.contexts.formats.marks import are_marks, as_number
from boaflow.contexts.formats.measurements import has_measured_column
from boaflow.contexts.formats.source import Source
from flowcore.delimited import LEADING_ROWS, Row
from flowcore.errors import UserError, shown


def _unknown(source: Source) -> UserError:
    return source.error("is no context in a known format; if each line lists an object's items, give --format baskets")


def _read_cross_table(source: Source, written: list[Row]) -> Context:
    rows = cross_table.table_rows(source, written)
    table = filled(rows)
    header, width = cross_table.has_header(source, table), len(table[0].cells)
    top, body = table[0] if header else None, table[header:]
    if (names := given_names_column(source, table[0])) is not None:
        return cross_table.from_table(source, rows, header, names)
    first_column = [row.cells[0] for row in body]
    if width == 2 and table[0].cells[0] and not (top and heads_objects(top.cells[0])) and not are_marks(first_column):
        words = [cell for cell in first_column if as_number(cell) is None]
        if len(words) == 1 and len(first_column) > 2 and are_marks(set(first_column) - {*words}):
            raise not_marks(source, body, None, top)
        if len(set(first_column)) < len(first_column):
            source.notices.clear()
            return pairs.from_rows(source, written)
        if not header:
            raise source.error("could be pairs or a table of one attribute; give --format pairs or --format table")
    return cross_table.from_table(source, rows, header, cross_table.find_names_column(source, top, body, width))


def _read_two_columns(source: Source, rows: list[Row]) -> Context:
    lone = [row for row in rows if len(row.cells) == 1]
    is_measured = are_measurements(row.cells[-1] for row in rows[1:] if row.filled_cells == 2)
    if is_measured or are_measurements(row.cells[0] for row in rows[1:]):
        raise source.error(
            "holds measurements; give --scale auto to cut them at thresholds, or --format pairs if they are names"
        )
    if 2 * len(lone) > len(rows):
        raise _unknown(source)
    if any(row.filled_cells == 1 for row in rows) and baskets.could_be_baskets(rows):
        raise source.error("could be pairs or baskets; give --format pairs or --format baskets")
    first, *cells = (row.cells[1] for row in rows if len(row.cells) > 1)
    if separator := baskets.separator_within(cells):
        is_header = separator not in first and first not in map(str.strip, separator.join(cells).split(separator))
        raise source.error(
            "its second column seems to list several items in a cell; "
            f"give --format baskets --names 1{' --header yes' * is_header}, or --format pairs if each cell is one name"
        )
    return pairs.from_rows(source, rows)


def _read_baskets(source: Source, rows: list[Row]) -> Context:
    if baskets.have_only_items(rows) or source.options.header is not None or source.options.names is not None:
        source.add_notice("is read as baskets, with an object's items on each row")
        return baskets.read(source)
    first, firsts = list(filter(None, rows[0].cells)), [row.cells[0] for row in rows]
    items = set(chain.from_iterable(row.cells for row in rows[1:]))
    advice = "--format baskets"
    if len(first) == max(map(filled_width, rows)) > 1 and items.isdisjoint(first):
        advice += " --header yes"
    if len(set(firsts)) == len(firsts) and set(firsts).isdisjoint(chain.from_iterable(row.cells[1:] for row in rows)):
        advice += " --names 1"
    if advice == "--format baskets" and items.isdisjoint(first):
        advice += f", once any title above them is removed (line {rows[0].line} shares no item with the rest)"
    raise source.error(
        f"seems to list each object's items, such as {shown(rows[-1].cells[-1] or first[0])}; give {advice}"
    )


def _is_cross_table(source: Source, rows: list[Row]) -> bool:
    title = cross_table.title_of(source, rows)
    first, *others = rows[len(title) :]
    margin = left_margin([first, *others])
    if others and max(map(filled_width, [first, *others])) == margin + 2 and first.filled_cells == 2:
        # The objects and attributes of pairs can be called 1 or x too.
        marked = margin if heads_objects(first.cells[-1]) else margin + 1
        if not are_marks(chain.from_iterable(row.cells[marked : marked + 1] for row in others)):
            return False
    if are_mostly_marks(others or [first]):
        return True
    # One without a single cross shows itself by its header, or by its empty cells.
    is_blank = not any(any(row.cells[margin + 1 :]) for row in others)
    return is_blank and (
        heads_objects(first.cells[margin]) or all(len(row.cells) > margin + 1 for row in [first, *others])
    )


def read_any(source: Source) -> Context:
    written = read_rows(source)
    rows = filled(written)
    if _is_cross_table(source, rows):
        return _read_cross_table(source, written)
    if any(map(pairs.is_known_header, rows[:LEADING_ROWS])) and rows[-1].filled_cells <= 2:
        return pairs.from_rows(source, written)
    width = max(map(filled_width, rows)) - left_margin(rows)
    if width == 1:
        raise _unknown(source)
    if width == 2 and source.options.names is None:
        return _read_two_columns(source, rows)
    if baskets.could_be_baskets(rows) and not has_measured_column(rows):
        return _read_baskets(source, rows)
    below = rows[len(find_lines_above_header(rows)) :]
    if 2 * sum(len(row.cells) < len(below[0].cells) or len(row.cells) == 1 for row in below) >= len(below):
        raise _unknown(source)
    top, *body = rectangle(source, below)
    is_named = heads_objects(top.cells[0]) or len({row.cells[0] for row in body}) == len(body)
    raise not_marks(source, body or [top], 0 if is_named else None, top if body else None)
