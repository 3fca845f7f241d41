"""Rows of delimited text, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from unicodedata import normalize

from flowcore.errors import UserError

SEPARATORS = ",;\t|"
_LONGEST_CELL = 2**31 - 1


class Row(NamedTuple):
    line: int
    cells: list[str]


def plain_name(name: str) -> str:
    """A header without the case and spacing that people vary."""
    return re.sub(r"[\s_-]+", "_", normalize("NFC", name).strip().casefold())


def rows(text: str | Iterable[str], separator: str, source: object, quotes: bool = True) -> Iterator[Row]:
    """The rows that hold anything, each with the line on which it starts. `text` may be given as its lines."""
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(
        io.StringIO(text, newline="") if isinstance(text, str) else text,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f'{source}, line {line}: broken quoting ({error}); close the quote, and write a quote in a cell as ""'
        ) from error


def leading_rows(text: str, separator: str, most: int = 30) -> list[Row]:
    """The first rows under a separator that may be the wrong one: as many as make sense."""
    found: list[Row] = []
    try:
        for row in rows(text[:1_000_000], separator, ""):
            found.append(row)
            if len(found) == most:
                break
    except UserError:
        pass
    return found
