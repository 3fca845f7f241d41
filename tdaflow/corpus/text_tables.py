"""Tables with a row for each text, divided into parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flowcore.location import Location
from flowcore.row_blocks import blocks_by_size
from tdaflow.corpus.files import partition_cells, with_partitions
from tdaflow.corpus.records import PART_BYTES, Record, SizedFile, Wanted, own_spellings
from tdaflow.corpus.tables import open_table, parquet_rows, row_group_sizes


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


@dataclass(frozen=True)
class TextTables:
    """A part of a corpus."""

    pieces: Sequence[Piece]
    root: Location
    text_column: str
    id_column: str | None

    @property
    def first_file(self) -> SizedFile:
        return self.pieces[0].file

    def records(self, wanted: Wanted) -> Iterator[Record]:
        columns = {self.text_column: "--text-column", self.id_column or "id": self.id_column and "--id-column"}
        for (file, _), groups, _ in self.pieces:
            table, constants = open_table(file, self.text_column), partition_cells(file, self.root)
            own = own_spellings({**wanted, **columns}, with_partitions(table.columns, constants), file)
            for row in table.rows() if groups is None else parquet_rows(file, groups):
                fields = constants | row
                fields |= {name: fields.pop(column) for name, column in own.items()}
                name = fields.get(self.id_column or "id", "").strip()
                yield Record(name, fields.pop(self.text_column), fields)
