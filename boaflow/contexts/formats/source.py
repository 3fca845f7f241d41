"""What the readers share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import sets_from_pairs
from flowcore.errors import UserError, shown
from flowcore.input_files import decoded


class ReadOptions(NamedTuple):
    """The user's answers to what a file might mean."""

    header: bool | None = None
    part: int | None = None
    names: str | None = None
    separator: str | None = None
    quoting: bool | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes
    options: ReadOptions
    is_format_given: bool = False
    is_workbook: bool = False
    notices: list[str] = field(default_factory=list)
    """What was left out or assumed, to be said once the file has been read."""

    @cached_property
    def text(self) -> str:
        return decoded(self.content, self.options.encoding, self.name)

    def _at(self, line: int | None) -> str:
        return f"{self.name}, line {line}" if line else self.name

    def error(self, problem: str, line: int | None = None) -> UserError:
        return UserError(f"{self._at(line)}: {problem}")

    def add_notice(self, notice: str, line: int | None = None) -> None:
        self.notices.append(f"{self._at(line)}: {notice}.")

    def chosen_part[Part](self, parts: Sequence[tuple[str, Part]], kind: str) -> Part:
        """The only one of some named parts, or the one that `--part` gives."""
        if (number := self.options.part or int(len(parts) == 1)) in range(1, len(parts) + 1):
            return parts[number - 1][1]
        listed = [f"{place} {shown(name)}" if name else str(place) for place, (name, _) in enumerate(parts[:9], 1)]
        more = ", ..." if len(parts) > len(listed) else ""
        raise self.error(f"holds {len(parts)} {kind}; choose with --part from {', '.join(listed)}{more}")

    def lines(self) -> list[str]:
        return re.split(r"\r\n?|\n", self.text)

    def filled_lines(self) -> list[tuple[int, str]]:
        """The lines that are not blank, numbered and stripped."""
        return [(number, text) for number, line in enumerate(self.lines(), 1) if (text := line.strip())]


def is_count(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,18}", text))


def context_from_pairs(
    rows: Sequence[int], columns: Sequence[int], objects: Iterable[Any], attributes: Iterable[Any]
) -> Context:
    objects = list(objects)
    return Context.from_rows(sets_from_pairs(rows, columns, len(objects)), objects, list(attributes))


def context_from_marks(
    source: Source, names: list[tuple[int, str]], objects: int, rows: list[tuple[int, str]], marks: tuple[str, str]
) -> Context:
    """From the names of the objects, then of the attributes, and a line of one-letter marks for each object."""
    crosses, blanks = marks
    width = len(names) - objects
    as_bytes = str.maketrans(dict.fromkeys(crosses, "\1") | dict.fromkeys(blanks, "\0"))
    table = bytearray()
    for line, text in rows:
        cells = "".join(text.split())
        if odd := cells.strip(crosses + blanks):
            raise source.error(f"{shown(odd[0])} in a row; write {crosses[0]} or {blanks[0]}", line)
        if len(cells) != width:
            raise source.error(f"{len(cells)} cells for {width} attributes; make the row as long as the others", line)
        table += cells.translate(as_bytes).encode()
    labels = [name for _, name in names]
    return Context(np.frombuffer(table, bool).reshape(objects, width), labels[:objects], labels[objects:])


def lines_needed(objects: int, attributes: int) -> int:
    """The filled lines that names and rows take."""
    return objects + attributes + (objects if attributes else 0)
