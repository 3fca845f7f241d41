"""Rows of delimited text, as spreadsheets and scripts save them: the separator, the quoting and any title."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple
from unicodedata import normalize

from flowcore.errors import UserError, shown

SEPARATORS = "\t;|,"
"""In the order in which they win a tie: a comma is the likeliest to be part of a cell."""
LEADING_ROWS = 30
"""A header is looked for among so many."""
Lines = Callable[[], Iterable[str]]
"""Reads a text from its start, with each line's own ending."""
_LONGEST_CELL, _OPENING_CHARACTERS = 2**31 - 1, 1_000_000
_WRAPPED = re.compile(r'"(?:[^"]|"")*+"')


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def is_filled(self) -> bool:
        return any(map(str.strip, self.cells))

    @property
    def filled_cells(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))


class _BrokenQuotingError(UserError):
    pass


_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def plain_name(name: str) -> str:
    """A header without the case and spacing that people vary."""
    return re.sub(r"[\s_-]+", "_", normalize("NFC", name).strip().casefold())


def names_any(cells: Iterable[str], names: Collection[str]) -> bool:
    return not set(map(plain_name, names)).isdisjoint(map(plain_name, cells))


def _parsed(lines: Iterable[str], separator: str, quoting: bool, source: object) -> Iterator[Row]:
    """Every row, with the line on which it starts. An empty line has no cells."""
    csv.field_size_limit(_LONGEST_CELL)
    style: Any = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
    reader, line = csv.reader(lines, delimiter=separator, quoting=style, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise _BrokenQuotingError(
            f'{source}, line {line}: broken quoting ({error}); close the quote and write a quote in a cell as "", '
            "or give --quoting no if no cell is wrapped in quotes"
        ) from error


def _leading_rows(lines: Iterable[str], separator: str, quoting: bool | None) -> list[Row]:
    """The first filled rows under a separator that may be the wrong one: as many as make sense."""
    found: list[Row] = []
    with suppress(_BrokenQuotingError):
        found += islice(
            (row for row in _parsed(lines, separator, quoting is not False, "") if row.is_filled), LEADING_ROWS
        )
    return found


def _opening(lines: Lines) -> list[str]:
    opening, size = [], 0
    for line in lines():
        opening.append(line)
        if (size := size + len(line)) > _OPENING_CHARACTERS:
            break
    return opening


def find_separators(lines: Lines, quoting: bool | None = None, headers: Collection[str] = ()) -> list[str]:
    """Those that cut any of the first rows, the likeliest first.

    That is the one under which a row has one of `headers`, or else the one that cuts most rows equally.
    """
    opening, ranks = _opening(lines), {}
    for separator in SEPARATORS:
        rows = _leading_rows(opening, separator, quoting)
        if separator == "\t" and quoting is None:  # its quotes may be text
            rows = max(rows, _leading_rows(opening, separator, False), key=len)
        header_widths = [len(row.cells) for row in rows if names_any(row.cells, headers)]
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        if widths and set(header_widths) != {1}:  # a header alone on its line heads the only column
            ranks[separator] = bool(header_widths), *max((count, width) for width, count in widths.items())
    return sorted(ranks, key=ranks.__getitem__, reverse=True)


def _with_own_lines(lines: Lines, source: object) -> Iterator[tuple[Row, list[str]]]:
    """The rows of a TSV file with quoting, each with the lines that it takes."""
    taken: list[str] = []

    def recorded() -> Iterator[str]:
        for line in lines():
            taken.append(line.rstrip("\r\n"))
            yield line

    for row in _parsed(recorded(), "\t", True, source):
        yield row, taken
        taken.clear()


def _tsv_has_quoting(lines: Lines, source: object) -> bool:
    """Spreadsheets wrap cells in quotes, and in plain TSV a quote is text. A file that fits both is refused."""
    widths = Counter(line.count("\t") + 1 for line in islice(filter(str.strip, lines()), LEADING_ROWS))
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    first_quoted = first_bare = first_swallowing = None
    is_by_program = needs_quotes = False
    filled_rows = quoted_rows = 0
    try:
        for row, own_lines in _with_own_lines(lines, source):
            filled_rows += row.is_filled
            if '"' not in own_lines[0]:
                continue
            plain = [cell.lstrip(" ") for cell in own_lines[0].split("\t")]
            if row.cells == plain and len(own_lines) == 1:
                first_bare = first_bare or row.line
                continue
            first_quoted, quoted_rows = first_quoted or row.line, quoted_rows + 1
            joins_cells = len(own_lines) > 1 or len(row.cells) != len(plain)
            joins_rows = len(own_lines) > 1 and "\t" in "".join(row.cells)
            if joins_cells and (joins_rows or all(line.count("\t") + 1 == width for line in own_lines if line)):
                first_swallowing = first_swallowing or row.line
                continue
            # Only a program doubles quotes, wraps an empty cell, or wraps a header.
            is_by_program |= any('""' in line for line in own_lines) or filled_rows == 1
            needs_quotes |= joins_cells or any(cell.startswith('"') and re.search("[,;]", cell) for cell in plain)
    except _BrokenQuotingError:
        if needs_quotes or is_by_program or any(map(_has_wrapped_cell, lines())):
            raise
        return False
    is_likely = not first_swallowing and (needs_quotes or quoted_rows >= filled_rows - 1 > 1)
    if (doubtful := first_swallowing or first_quoted) and (first_bare or not (is_by_program or is_likely)):
        raise UserError(
            f"{source}, line {doubtful}: its quotes could wrap a cell or be part of the text; "
            "give --quoting yes for the first, or --quoting no for the second"
        )
    return True


def _has_wrapped_cell(line: str) -> bool:
    return '"' in line and any(map(_WRAPPED.fullmatch, line.rstrip("\r\n").split("\t")))


@dataclass(frozen=True)
class DelimitedText:
    lines: Lines
    source: object
    separator: str
    quoting: bool

    @classmethod
    def of(cls, lines: Lines, source: object, separator: str, quoting: bool | None = None) -> DelimitedText:
        if quoting is None:
            quoting = separator != "\t" or _tsv_has_quoting(lines, source)
        return cls(lines, source, separator, quoting)

    def rows(self) -> Iterator[Row]:
        """Blank ones too."""
        return _parsed(self.lines(), self.separator, self.quoting, self.source)


def find_title(rows: Iterable[Row], starts_table: Callable[[Row, Sequence[Row]], bool]) -> list[Row]:
    """The filled rows above the first for which `starts_table(row, those above)`. If there is no such row, none."""
    leading = list(islice((row for row in rows if row.is_filled), LEADING_ROWS))
    return next((leading[:place] for place, row in enumerate(leading) if starts_table(row, leading[:place])), [])


def title_notice(source: object, title: Sequence[Row]) -> str:
    lines = f"line {title[0].line}" if len(title) == 1 else f"lines {title[0].line} to {title[-1].line}"
    words = ", ".join(filter(None, map(str.strip, title[0].cells)))
    return f"{source}, {lines}: left out as a title ({shown(words)})."


def guarded(name: str) -> str:
    """A name that a spreadsheet will show and not run."""
    return "'" + name if _FORMULA.match(name) else name


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
