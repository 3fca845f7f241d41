"""Parquet files, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from flowcore.errors import UserError, first_line, shown
from flowcore.input_files import read_whole
from flowcore.location import Location
from flowcore.parquet import holds_pickles
from tdaflow.corpus.tables.table import FileOptions, Keys, Table, cell_text

_MOST_ROWS_AT_ONCE, _BYTES_AT_ONCE = 4096, 4 << 20


@contextmanager
def _parquet(file: Location) -> Iterator[pq.ParquetFile]:
    try:
        with pa.BufferReader(read_whole(file)) if file.is_gzipped else file.opened() as source:
            yield pq.ParquetFile(source, buffer_size=1 << 20)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{file}: not a whole Parquet file ({first_line(error)})") from error


def row_group_sizes(file: Location) -> list[int]:
    """The bytes in each row group of a Parquet file, unpacked."""
    with _parquet(file) as opened:
        return [opened.metadata.row_group(group).total_byte_size for group in range(opened.num_row_groups)]


def _plain(column: pa.Array) -> pa.Array:
    """Without the encodings that pandas and Ray Data add."""
    if isinstance(column, pa.ExtensionArray):
        shape, column = list(getattr(column.type, "shape", ())), column.storage
        if len(shape) == 2 and None not in shape:  # a tensor column, with a cloud in each row
            vectors = pa.FixedSizeListArray.from_arrays(column.flatten(), shape[1])
            return pa.FixedSizeListArray.from_arrays(vectors, shape[0])
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def parquet_batches(
    file: Location, groups: range | None = None, columns: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    with _parquet(file) as opened:
        # Asked for all groups at once, Arrow keeps what it has read.
        for group in range(opened.num_row_groups) if groups is None else groups:
            about = opened.metadata.row_group(group)
            rows = min(max(about.num_rows * _BYTES_AT_ONCE // max(about.total_byte_size, 1), 1), _MOST_ROWS_AT_ONCE)
            for batch in opened.iter_batches(rows, [group], columns, use_threads=False):
                plain = pa.record_batch(list(map(_plain, batch.columns)), batch.schema.names)
                if unsafe := [field.name for field in plain.schema if holds_pickles(field.type)]:
                    raise UserError(f"{file}: column {shown(unsafe[0])} holds pickled objects; save it without them")
                yield plain


def parquet_rows(file: Location, groups: range | None = None) -> Iterator[dict[str, str]]:
    for batch in parquet_batches(file, groups):
        for row in batch.to_pylist():
            yield {name: cell_text(value) for name, value in row.items()}


def read_parquet_table(file: Location, keys: Keys, options: FileOptions) -> Table:
    with _parquet(file) as opened:
        return Table(opened.schema_arrow.names, partial(parquet_rows, file))
