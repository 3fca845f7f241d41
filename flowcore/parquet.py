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


def holds_pickles(kind: pa.DataType) -> bool:
    """Whether Ray Data's type for Python objects is in it. Reading such a value could run any code."""
    if isinstance(kind, pa.BaseExtensionType):
        return kind.extension_name == "ray.data.arrow_pickled_object" or holds_pickles(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return holds_pickles(kind.value_type)
    return any(holds_pickles(kind.field(number).type) for number in range(kind.num_fields))


@contextmanager
def open_parquet(file: Location) -> Iterator[pq.ParquetFile]:
    with file.opened() as source:
        opened = pq.ParquetFile(source)
        if any(map(holds_pickles, opened.schema_arrow.types)):
            raise pa.ArrowInvalid(f"{file}: holds pickled objects, so no run wrote it")
        yield opened


def row_groups(where: Location, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """A file, or a folder of parts, one row group at a time. A file without any gives one empty table."""
    names = [name for name in where.files() if not name.startswith(".")] if where.is_folder() else []
    for file in [where / name for name in names] or [where]:
        with open_parquet(file) as opened:
            if not opened.num_row_groups:
                yield opened.read(columns, use_threads=False)
            for group in range(opened.num_row_groups):
                yield opened.read_row_group(group, columns, use_threads=False)


def read_parquet(where: Location, columns: list[str] | None = None) -> pa.Table:
    return pa.concat_tables(row_groups(where, columns))
