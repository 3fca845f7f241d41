"""Tables with a row for each text, divided into parts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from flowcore.errors import UserError, shown
from flowcore.location import Location
from flowcore.row_blocks import blocks_by_size
from tdaflow.corpus.files import partition_cells, with_partitions
from tdaflow.corpus.records import PART_BYTES, TEXT_COLUMN, Record, SizedFile, Wanted, own_spellings, with_notices
from tdaflow.corpus.tables import open_table
from tdaflow.corpus.tables.parquet_files import parquet_rows, row_group_sizes
from tdaflow.corpus.tables.table import FileOptions, NestedCell


class Piece(NamedTuple):
    """A whole file, or some row groups of a large Parquet file."""

    file: SizedFile
    groups: range | None
    size: int


def _pieces(file: SizedFile) -> list[Piece]:
    if file.size <= PART_BYTES or not file.location.name.lower().endswith(".parquet"):
        return [Piece(file, None, file.size)]
    sizes = row_group_sizes(file.location)
    return [Piece(file, groups, PART_BYTES) for groups in blocks_by_size(range(len(sizes)), sizes, PART_BYTES)]


def divided(files: Sequence[SizedFile]) -> list[list[Piece]]:
    pieces = [piece for file in files for piece in _pieces(file)]
    return blocks_by_size(pieces, [piece.size for piece in pieces], PART_BYTES)


def _renamed(fields: dict[str, str], own: Mapping[str, str]) -> dict[str, str]:
    fields |= {name: fields.pop(column) for name, column in own.items()}
    return fields


@dataclass(frozen=True)
class TextTables:
    """A part of a corpus."""

    pieces: Sequence[Piece]
    root: Location
    options: FileOptions
    text_columns: Sequence[str]
    id_column: str | None

    @property
    def first_file(self) -> SizedFile:
        return self.pieces[0].file

    def _of_row(self, fields: dict[str, str]) -> list[Record]:
        name = fields.get(self.id_column or "id", "").strip()
        texts = {column: fields.pop(column) for column in self.text_columns}
        if nested := [column for column, text in texts.items() if isinstance(text, NestedCell)]:
            raise UserError(
                f"{self.root}: column {shown(nested[0])} holds objects; put the texts in a column of their own"
            )
        if len(texts) == 1:
            return [Record(name, texts[self.text_columns[0]], fields)]
        return [
            Record(name and f"{name}/{column}", text, fields | {TEXT_COLUMN: column}) for column, text in texts.items()
        ]

    def records(self, wanted: Wanted) -> Iterator[Record]:
        columns = {**wanted, **dict.fromkeys(self.text_columns, "--text-column")}
        columns[self.id_column or "id"] = self.id_column and "--id-column"
        if len(self.text_columns) > 1:
            columns.pop(TEXT_COLUMN, None)
        for (file, _), groups, _ in self.pieces:
            table, constants = open_table(file, self.options, *self.text_columns), partition_cells(file, self.root)
            own = own_spellings(columns, with_partitions(table.columns, constants), file)
            rows = table.rows() if groups is None else parquet_rows(file, groups)
            renamed = (_renamed(constants | row, own) for row in rows)
            yield from with_notices(chain.from_iterable(map(self._of_row, renamed)), table.notices)
