"""What every corpus reader returns."""

from dataclasses import dataclass, field

from flowcore.delimited import plain_name
from flowcore.errors import UserError, choices, shown


@dataclass
class Record:
    """One row of the input. A reader that cannot use it says why in `skipped`."""

    id: str
    text: str
    fields: dict[str, str] = field(default_factory=dict)
    skipped: str = ""


@dataclass
class Corpus:
    """Records, with the names of their other columns and the labels to use when the user names none."""

    source: str
    records: list[Record]
    columns: list[str]
    default_labels: list[str] = field(default_factory=list)
    title_column: str | None = None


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
