"""What every corpus reader returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from flowcore.delimited import plain_name
from flowcore.errors import UserError, choices, shown
from flowcore.location import Location

PART_BYTES = 8 << 20
"""About how much of a corpus's files one job reads, where they can be divided."""
Wanted = Mapping[str, str | None]
"""The columns that records must have, each with the option that asked for it. One without an option may be absent."""


class GivenCloud(NamedTuple):
    """Vectors that came with the corpus. A point without a sentence has an empty one."""

    vectors: np.ndarray
    sentences: list[str]


@dataclass(frozen=True, slots=True)
class Record:
    """One row of the input. Its id is empty if it has none. A reader that cannot use it says why in `skipped`."""

    id: str
    text: str
    fields: dict[str, str] = field(default_factory=dict)
    skipped: str = ""
    cloud: GivenCloud | None = None


class SizedFile(NamedTuple):
    location: Location
    size: int


class Part(Protocol):
    """Consecutive records, which one worker reads. It holds names, not texts."""

    @property
    def first_file(self) -> SizedFile: ...

    def records(self, wanted: Wanted) -> Iterator[Record]: ...


@dataclass(frozen=True)
class Corpus:
    """A corpus of which only the names of the files and of the columns have been read."""

    source: str
    parts: Sequence[Part]
    size: int
    """The bytes of its files."""
    columns: list[str]
    """Those besides the id and the text."""
    tables: Sequence[Location] = ()
    default_labels: list[str] = field(default_factory=list)
    title_column: str | None = None
    has_vectors: bool = False
    unread_files: Sequence[str] = ()
    """The other files of its folder."""

    def column(self, name: str, option: str) -> str:
        return required_column(name, self.columns, self.source, option)


def own_spellings(wanted: Wanted, columns: list[str], source: object) -> dict[str, str]:
    """Each wanted column as one file spells it."""
    found = {
        name: required_column(name, columns, source, option) if option else optional_column(name, columns, source)
        for name, option in wanted.items()
    }
    return {name: column for name, column in found.items() if column is not None}


def optional_column(name: str, columns: list[str], source: object) -> str | None:
    """The column that the user means by `name`, whatever its case and spacing."""
    matches = [column for column in columns if column == name] or [
        column for column in columns if plain_name(column) == plain_name(name)
    ]
    if len(matches) > 1:
        raise UserError(f"{source}: {len(matches)} columns are called {shown(name)}; rename all but one")
    return matches[0] if matches else None


def required_column(name: str, columns: list[str], source: object, option: str | None = None) -> str:
    if (column := optional_column(name, columns, source)) is not None:
        return column
    hint = choices(name, columns) if columns else "it has no such columns"
    raise UserError(f"{source}: no column {shown(name)}{f' (set by {option})' if option else ''}; {hint}")
