"""A stage's finished work: Parquet files, each of which lists in its footer the keys of the items that it holds."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from flowcore.digests import digest
from flowcore.location import Location
from flowcore.parquet import open_parquet

KEY = np.dtype("S32")
"""A digest. Keys are kept in arrays, because a string for each would be most of the driver's memory."""
ABSENT = -1
_KEYS_FIELD = b"shapeflow.keys"
_FOOTERS_AT_ONCE = 16


@dataclass(frozen=True)
class Rows:
    """The addresses of a sequence of stored rows. It is small, so the driver holds it and hands slices to workers."""

    folder: Location
    groups: Sequence[tuple[str, int]]
    """Row groups, each as a file's name and the group's number in that file."""
    group_of: np.ndarray
    """Each row's place in `groups`, or `ABSENT`."""
    row_of: np.ndarray
    """Each row's place in its group."""

    def __len__(self) -> int:
        return len(self.row_of)

    def __getitem__(self, chosen: np.ndarray | slice) -> Rows:
        """Some of the rows, none of which may be absent."""
        used, group_of = np.unique(self.group_of[chosen], return_inverse=True)
        assert ABSENT not in used
        return Rows(self.folder, [self.groups[group] for group in used], group_of.astype(np.int32), self.row_of[chosen])

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        """One sequence after another. Their folders must lie side by side."""
        groups = [(f"{part.folder.name}/{name}", number) for part in parts for name, number in part.groups]
        starts = np.cumsum([0, *(len(part.groups) for part in parts)])
        group_of = np.concatenate([part.group_of + start for part, start in zip(parts, starts, strict=False)])
        return cls(parts[0].folder.parent, groups, group_of, np.concatenate([part.row_of for part in parts]))

    def files(self) -> list[Location]:
        """Each row's file."""
        return [self.folder / self.groups[group][0] for group in self.group_of]

    def by_group(self, columns: list[str] | None) -> Iterator[tuple[np.ndarray, pa.Table]]:
        """One row group at a time: the positions in this sequence of the rows that it has, and those rows."""
        order = np.argsort(self.group_of, kind="stable")
        used, starts = np.unique(self.group_of[order], return_index=True)
        wanted = zip((self.groups[group] for group in used), np.split(order, starts)[1:], strict=True)
        for name, in_file in groupby(wanted, lambda pair: pair[0][0]):
            with open_parquet(self.folder / name) as file:
                for (_, number), positions in in_file:
                    yield positions, _taken(file.read_row_group(number, columns, False), self.row_of[positions])

    def read(self, columns: list[str] | None = None) -> pa.Table:
        positions, tables = zip(*self.by_group(columns), strict=True)
        return _taken(pa.concat_tables(tables), np.argsort(np.concatenate(positions)))


def _taken(table: pa.Table, rows: np.ndarray) -> pa.Table:
    # Taking rows copies them, and usually all are wanted in the order that they have.
    return table if np.array_equal(rows, np.arange(len(table))) else table.take(rows)


@dataclass(frozen=True)
class Shards:
    """A shard holds either all the rows of one item, or one row for each of several.

    Work is looked up by key and not by shard, so how it was batched never matters.
    """

    folder: Location

    def write(self, keys: np.ndarray, content: pa.Table | Iterable[pa.Table]) -> None:
        """Each table becomes a row group."""
        tables = iter([content] if isinstance(content, pa.Table) else content)
        first, file = next(tables), self.folder / f"{digest(keys)}.parquet"
        options = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
        # A move on an object store is a copy, which S3 limits to 5 GB. Without one, a shard that was cut short
        # still counts as absent, because its keys are written last.
        with (
            file.writing(in_place=not file.is_local) as stream,
            pq.ParquetWriter(stream, first.schema, **options) as writer,
        ):
            for table in chain([first], tables):
                writer.write_table(table, row_group_size=max(len(table), 1))
            writer.add_key_value_metadata({_KEYS_FIELD: keys.tobytes()})

    def _keys_in(self, name: str) -> np.ndarray:
        try:
            with open_parquet(self.folder / name) as file:
                return np.frombuffer((file.metadata.metadata or {}).get(_KEYS_FIELD, b""), KEY)
        except pa.ArrowInvalid:  # it is truncated
            return np.empty(0, KEY)

    def locate(self, keys: np.ndarray) -> Rows:
        """Where each key is stored, if it is."""
        names = [name for name in self.folder.files() if name.endswith(".parquet")] if len(keys) else []
        order = np.argsort(keys).astype(np.int32)
        ordered = keys[order]
        group_of, row_of = np.full(len(keys), ABSENT, np.int32), np.zeros(len(keys), np.int32)
        with ThreadPoolExecutor(1 if self.folder.is_local else _FOOTERS_AT_ONCE) as pool:
            for group, stored in enumerate(pool.map(self._keys_in, names)):
                places = np.searchsorted(ordered, stored).clip(max=len(keys) - 1)
                rows = np.flatnonzero(ordered[places] == stored)
                group_of[places[rows]], row_of[places[rows]] = group, rows
        first = np.searchsorted(ordered, keys)  # a repeated key was found at its first place only
        return Rows(self.folder, [(name, 0) for name in names], group_of[first], row_of[first])
