"""A CSV file or a sheet as rows of cells, and as a rectangle of them."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from unicodedata import normalize

from boaflow.contexts.formats.marks import are_marks, is_mark, spell_blanks
from boaflow.contexts.formats.source import Source, is_count
from flowcore.delimited import DelimitedText, Row, find_separators, title_notice
from flowcore.errors import shown
from flowcore.workbooks import read_sheets

OWN_CORNER = "object"
"""What the CSV writer puts above the names."""
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def guarded(name: str) -> str:
    """A name that a spreadsheet will show and not run."""
    return "'" + name if _FORMULA.match(name) else name


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _separator(source: Source, are_baskets: bool) -> str:
    if given := source.options.separator:
        if len(separator := _SEPARATOR_NAMES.get(given.lower(), given)) != 1 or separator in '"\r\n':
            raise source.error(f"--separator is {shown(given)}; give one character, or `tab` or `space`")
        return separator
    headers = [OWN_CORNER] if source.text.startswith(OWN_CORNER) and not are_baskets else []
    found = find_separators(partial(io.StringIO, source.text, newline=""), source.options.quoting, headers)
    # Baskets differ in length, so nothing tells a separator from a mark within an item's name.
    if are_baskets and len(found) > 1:
        raise source.error(f"its items could be separated by {shown(found[0])} or {shown(found[1])}; give --separator")
    if found:
        return found[0]
    if are_baskets and re.search(r"\S +\S", source.text):
        source.notices.append(f"{source.name}: its items are taken to be separated by spaces; or give --separator.")
        return " "
    words = source.text.split()
    return " " if are_marks(words) or all(map(is_count, words)) else ","


def _sheet_rows(source: Source) -> Iterator[Row]:
    sheets = read_sheets(source.content, source.name)
    rows = source.chosen_part(list(sheets.items()), "sheet(s)")
    for row, following in pairwise([*rows, rows[-1]]):
        yield row
        yield from (Row(line, [""]) for line in range(row.line + 1, following.line))


def read_rows(source: Source, are_baskets: bool = False) -> list[Row]:
    """The rows as they were written. An empty line is a row without cells."""
    if source.is_workbook:
        parsed = _sheet_rows(source)
    else:
        lines, separator = partial(io.StringIO, source.text, newline=""), _separator(source, are_baskets)
        parsed = DelimitedText.of(lines, source.name, separator, source.options.quoting).rows()
    rows = [Row(line, [normalize("NFC", cell.strip()) for cell in cells]) for line, cells in parsed]
    if not any(row.is_filled for row in rows):
        raise source.error("the file is empty")
    return rows


def filled(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if any(row.cells)]


def filled_width(row: Row) -> int:
    return next((len(row.cells) - place for place, cell in enumerate(reversed(row.cells)) if cell), 0)


def left_margin(rows: Sequence[Row]) -> int:
    """The number of empty columns before the first that is not."""
    return min(next(column for column, cell in enumerate(row.cells) if cell) for row in filled(rows))


def without_title(source: Source, rows: list[Row], title: Sequence[Row]) -> list[Row]:
    if not title:
        return rows
    source.notices.append(title_notice(source.name, title))
    start = next(row.line for row in rows if row.line > title[-1].line and row.is_filled)
    return [row for row in rows if row.line >= start]


def rectangle(source: Source, rows: list[Row]) -> list[Row]:
    """Rows of one length, without empty columns beside them. Blank rows stay."""
    top, *others = filled(rows)
    margin, width = left_margin(rows), max(map(filled_width, rows))
    if others and len(top.cells) == width - 1 and not all(map(is_mark, top.cells[1:] or top.cells)):
        rows = [Row(top.line, ["", *top.cells]) if row is top else row for row in rows]  # R heads no column of names
    # Blanks at a row's end are often left off, but a table that spells them as 0 has lost something.
    short = next((row for row in filled(rows) if len(row.cells) < width), None)
    is_marked = all(is_mark(row.cells[-1]) for row in others if len(row.cells) >= width)
    if short and width > 2 and is_marked and spell_blanks(chain.from_iterable(row.cells[1:] for row in others)):
        problem = f"{len(short.cells)} cells where other rows have {width}; make the rows equally long"
        raise source.error(problem, short.line)
    return [
        Row(line, (cells + [""] * (width - len(cells)))[margin:width]) for line, cells in rows if cells or width == 1
    ]


def columns_of(rows: Sequence[Row], width: int) -> list[tuple[str, ...]]:
    return list(zip(*(row.cells for row in rows), strict=True)) or [()] * width
