"""What every corpus reader returns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from flowcore.delimited import plain_name
from flowcore.errors import UserError, choices, shown
from flowcore.location import Location

_MOST_HEADER_WORDS = 20
PART_BYTES = 8 << 20
"""About how much of a corpus's files one job reads, where they can be divided."""
TEXT_COLUMN = "text_column"
"""Where rows have several texts, the label that says which column a text is from."""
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
    notices: Sequence[str] = ()
    """What was left out of its file. Only a file's first record has any."""


def with_notices(records: Iterable[Record], notices: Sequence[str]) -> Iterator[Record]:
    for number, record in enumerate(records):
        yield replace(record, notices=notices) if notices and not number else record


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
    is_ted: bool = False
    unread_files: Sequence[str] = ()
    """The other files of its folder."""
    notices: Sequence[str] = ()
    """What else is left out, as far as is known before the records are read."""
    text_columns: Sequence[str] = ()
    """If each row has several texts, their columns. Each text is a record."""

    def column(self, name: str, option: str) -> str:
        return required_column(name, self.columns, self.source, option)


def own_spellings(wanted: Wanted, columns: list[str], source: object) -> dict[str, str]:
    """Each wanted column as one file spells it."""
    counts = Counter(columns)  # a search for each of thousands of labels would take quadratic time

    def spelling(name: str, option: str | None) -> str | None:
        if counts[name] == 1:
            return name
        return required_column(name, columns, source, option) if option else optional_column(name, columns, source)

    found = {name: spelling(name, option) for name, option in wanted.items()}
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
    if any(len(column.split()) > _MOST_HEADER_WORDS for column in columns):
        hint = "its first row seems to be a document, so add a header above it"
    raise UserError(f"{source}: no column {shown(name)}{f' (set by {option})' if option else ''}; {hint}")
