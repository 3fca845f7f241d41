"""A CSV file or a sheet as rows of cells, and as a rectangle of them."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count, pairwise, zip_longest
from unicodedata import normalize

from boaflow.contexts.formats.marks import are_marks, is_mark, spell_blanks
from boaflow.contexts.formats.source import Source, is_count
from flowcore.delimited import LEADING_ROWS, DelimitedText, Row, find_separators, title_notice
from flowcore.errors import shown
from flowcore.workbooks import read_sheets

OWN_CORNER = "object"
"""What the CSV writer puts above the names."""
_SAMPLED_CELLS = 5000
_MARKDOWN_RULE = re.compile(r"[: ]*+---[-: ]*+")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _is_spaced(source: Source, are_baskets: bool) -> bool:
    """Whether spaces part the cells of a text that has no other separator."""
    lines = [words for line in source.lines() if (words := line.split())]
    if are_baskets and any(len(words) > 1 for words in lines):
        source.add_notice("its items are taken to be separated by spaces; or give --separator")
        return True
    are_numbered = all(is_count(word) for words in lines for word in words)
    return are_numbered or 2 * sum(len(words) > 1 and is_mark(words[-1]) for words in lines) >= len(lines)


def _separators(source: Source, are_baskets: bool) -> list[str]:
    """The likeliest first."""
    if given := source.options.separator:
        if len(separator := _SEPARATOR_NAMES.get(given.lower(), given)) != 1 or separator in '"\r\n':
            raise source.error(f"--separator is {shown(given)}; give one character, or `tab` or `space`")
        return [separator]
    headers = [OWN_CORNER] if source.text.startswith(OWN_CORNER) and not are_baskets else []
    found = find_separators(partial(io.StringIO, source.text, newline=""), source.options.quoting, headers)
    is_own_column = source.text.startswith((f"{OWN_CORNER}\r", f"{OWN_CORNER}\n"))
    return found or [" " if not is_own_column and _is_spaced(source, are_baskets) else ","]


def _text_rows(source: Source, are_baskets: bool) -> list[Row]:
    separator, *others = _separators(source, are_baskets)
    lines = partial(io.StringIO, source.text, newline="")
    rows = list(DelimitedText.of(lines, source.name, separator, source.options.quoting).rows())
    # Baskets differ in length, so nothing tells a separator from a mark within an item's name.
    if are_baskets and others and not (source.options.names and all(len(row.cells) <= 2 for row in rows)):
        raise source.error(
            f"its items could be separated by {shown(separator)} or {shown(others[0])}; give --separator"
        )
    if separator == "|":
        rows = [row for row in rows if not _MARKDOWN_RULE.fullmatch("".join(row.cells))]
    return [row if len(row.cells) > 1 or row.is_filled else Row(row.line, []) for row in rows]


def _sheet_rows(source: Source) -> Iterator[Row]:
    sheets = read_sheets(source.content, source.name)
    rows = source.chosen_part(list(sheets.items()), "sheet(s)")
    for row, following in pairwise([*rows, rows[-1]]):
        yield row
        yield from (Row(line, ["", ""]) for line in range(row.line + 1, following.line))


def read_rows(source: Source, are_baskets: bool = False) -> list[Row]:
    """The rows as they were written. An empty line is a row without cells."""
    parsed = _sheet_rows(source) if source.is_workbook else _text_rows(source, are_baskets)
    rows, composed = list(parsed), partial(normalize, "NFC")
    for _, cells in rows:
        cells[:] = map(composed, map(str.strip, cells))
    if not any(row.is_filled for row in rows):
        raise source.error("the file is empty")
    return rows


def filled(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if any(row.cells)]


def filled_width(row: Row) -> int:
    width = len(row.cells)
    while width and not row.cells[width - 1]:
        width -= 1
    return width


def left_margin(rows: Sequence[Row]) -> int:
    """The number of empty columns before the first that is not. There must be one."""
    return next(column for column in count() if any(any(row.cells[column : column + 1]) for row in rows))


def are_mostly_marks(rows: Sequence[Row]) -> bool:
    """Of the filled cells, leaving out one column, which may hold names."""
    sample = rows[: max(_SAMPLED_CELLS // max(len(rows[0].cells), 1), LEADING_ROWS)] if rows else []
    columns = [list(filter(None, column)) for column in zip_longest(*(row.cells for row in sample))]
    marks = [sum(map(is_mark, column)) for column in columns]
    others = sorted(len(column) - count for column, count in zip(columns, marks, strict=True))
    return sum(marks) > sum(others[:-1])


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
        rows = [Row(top.line, ["", *top.cells]) if row is top else row for row in rows]
        source.add_notice(
            "is one cell short, so it is taken as a header in R's style; if it is a title, remove it", top.line
        )
    # Blanks at a row's end are often left off, but a table that spells them as 0 has lost something.
    short = next((row for row in filled(rows) if len(row.cells) < width), None)
    is_marked = all(is_mark(row.cells[-1]) for row in others if len(row.cells) >= width)
    marks = chain.from_iterable(
        row.cells[not are_marks(row.cells) :] for row in filled(rows)[not are_marks(top.cells[1:]) :]
    )
    if short and width > 2 and is_marked and spell_blanks(marks):
        problem = f"{len(short.cells)} cells where other rows have {width}; make the rows equally long"
        raise source.error(problem, short.line)
    return [
        Row(line, (cells + [""] * (width - len(cells)))[margin:width]) for line, cells in rows if cells or width == 1
    ]


def columns_of(rows: Sequence[Row], width: int) -> list[tuple[str, ...]]:
    return list(zip(*(row.cells for row in rows), strict=True)) or [()] * width
