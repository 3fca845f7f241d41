"""What every reader of tables takes and returns."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Keys = tuple[str, ...]
"""The headers of which a table should have one."""


class FileOptions(NamedTuple):
    """The user's answers to how a file was saved."""

    encoding: str | None = None
    quoting: bool | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: Callable[[], Iterator[dict[str, str]]]
    """Reads the file, a row at a time."""
    notices: Sequence[str] = ()
    """What the file holds besides."""


class NestedCell(str):
    """The printed form of a cell that holds objects, and so is no text to embed."""


def cell_text(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value)):
        return NestedCell(ascii(value))
    if isinstance(value, list):  # a text given as its paragraphs or sentences
        return "\n\n".join(map(cell_text, value))
    # JSON can spell half of a surrogate pair, which no later step could encode.
    return (value if isinstance(value, bytes) else str(value).encode(errors="replace")).decode(errors="replace")
