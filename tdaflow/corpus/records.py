"""What every corpus reader returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from flowcore.delimited import plain_name
from flowcore.errors import UserError, choices, shown


class GivenCloud(NamedTuple):
    """Stands for vectors that came with the corpus. The key names them and their sentences.

    A point without a sentence has an empty one.
    """

    key: str
    sentences: list[str]


class CloudSource(Protocol):
    def clouds(self, sizes: Mapping[str, int]) -> Iterator[tuple[str, np.ndarray]]: ...


@dataclass(slots=True)
class Record:
    """One row of the input. A reader that cannot use it says why in `skipped`."""

    id: str
    text: str
    fields: dict[str, str] = field(default_factory=dict)
    skipped: str = ""
    cloud: GivenCloud | None = None


@dataclass
class Corpus:
    """Records, with the names of their other columns and the labels to use when the user names none."""

    source: str
    records: list[Record]
    columns: list[str]
    default_labels: list[str] = field(default_factory=list)
    title_column: str | None = None
    vectors: CloudSource | None = None
    varying: dict[str, str] = field(default_factory=dict)
    """Columns that differ between the rows of one document, each with such a document's id."""

    def column(self, name: str, option: str) -> str:
        """A column that has one value for each document."""
        column = required_column(name, self.columns, self.source, option)
        if column in self.varying:
            raise UserError(
                f"{self.source}: the rows of id {shown(self.varying[column])} differ in {shown(column)} "
                f"(set by {option}); give each document one value"
            )
        return column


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
