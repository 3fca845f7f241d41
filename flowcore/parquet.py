"""Parquet files, and folders of Parquet parts."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from flowcore.location import Location


def write_parquet(file: Location, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Write the tables one after another, holding one at a time."""
    with file.writing() as stream, pq.ParquetWriter(stream, schema, compression="zstd", use_dictionary=False) as writer:
        for table in tables:
            writer.write_table(table)


@contextmanager
def open_parquet(file: Location) -> Iterator[pq.ParquetFile]:
    with file.opened() as source:
        yield pq.ParquetFile(source)


def row_groups(where: Location, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """A file, or a folder of parts, one row group at a time."""
    names = [name for name in where.files() if not name.startswith(".")] if where.is_folder() else []
    for file in [where / name for name in names] or [where]:
        with open_parquet(file) as opened:
            for group in range(opened.num_row_groups):
                yield opened.read_row_group(group, columns, use_threads=False)


def read_parquet(where: Location, columns: list[str] | None = None) -> pa.Table:
    return pa.concat_tables(row_groups(where, columns))
