"""Tables of text cells from CSV, TSV, JSON Lines and Parquet files."""

import json
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq

from flowcore import delimited
from flowcore.errors import UserError, first_line, shown
from flowcore.location import Location
from flowcore.parquet import holds_pickles

Keys = tuple[str, ...]
_MOST_ROWS_AT_ONCE, _BYTES_AT_ONCE = 4096, 4 << 20
_OPENING_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: Callable[[], Iterator[dict[str, str]]]
    """Reads the file, a row at a time."""


def cell_text(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list):  # a text given as its paragraphs or sentences
        return "\n\n".join(map(cell_text, value))
    # JSON can spell half of a surrogate pair, which no later step could encode.
    return (value if isinstance(value, bytes) else str(value).encode(errors="replace")).decode(errors="replace")


def _find_header(text: str, keys: Keys) -> tuple[str, int]:
    """The separator and the line under which one of `keys` is a header; failing that, the likeliest."""
    wanted = set(map(delimited.plain_name, keys))
    candidates = [
        (not wanted.isdisjoint(map(delimited.plain_name, row.cells)), row, separator)
        for separator in delimited.SEPARATORS
        for row in delimited.leading_rows(text, separator)
    ]
    if not candidates:
        return ",", 1

    def rank(candidate: tuple[bool, delimited.Row, str]) -> tuple[bool, bool, int, int]:
        has_key, row, _ = candidate
        width = sum(bool(cell.strip()) for cell in row.cells)
        return has_key, has_key and width > 1, -row.line, width

    _, header, separator = max(candidates, key=rank)
    return separator, header.line


def _opening(file: Location) -> str:
    lines, size = [], 0
    with closing(file.lines()) as stream:
        for line in stream:
            lines.append(line)
            if (size := size + len(line)) > _OPENING_CHARACTERS:
                break
    return "".join(lines)


def _has_quoting(file: Location, separator: str) -> bool:
    """Plain TSV has none, so a text may well open with a quotation."""
    try:
        deque(delimited.rows(file.lines(), separator, file) if separator == "\t" else (), 0)
    except UserError:
        return False
    return True


def _read_delimited(file: Location, keys: Keys) -> Table:
    separator, header_line = _find_header(_opening(file), keys)
    quotes = _has_quoting(file, separator)

    def from_header() -> Iterator[delimited.Row]:
        return (row for row in delimited.rows(file.lines(), separator, file, quotes) if row.line >= header_line)

    if (first := next(from_header(), None)) is None:
        raise UserError(f"{file}: the file is empty")
    header = [cell.strip() for cell in first.cells]

    def rows() -> Iterator[dict[str, str]]:
        for line, cells in from_header():
            if any(map(str.strip, cells[len(header) :])):
                raise UserError(
                    f"{file}, line {line}: {len(cells)} cells under {len(header)} headers; "
                    f"put quotes round any cell that holds {separator!r}"
                )
            if cells != first.cells:  # joined files repeat their header
                yield dict(zip(header, cells + [""] * len(header), strict=False))

    return Table([name for name in header if name], rows)


def _json_objects(file: Location, key: str) -> Iterator[dict[str, object]]:
    for line, text in enumerate(file.lines(), 1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{file}, line {line}: not JSON; write one whole object on each line") from error
        if not isinstance(row, dict):
            raise UserError(f'{file}, line {line}: expected an object such as {{"{key}": "..."}}')
        yield row


def _read_json_lines(file: Location, keys: Keys) -> Table:
    objects = partial(_json_objects, file, keys[0])
    if next(objects(), None) is None:
        raise UserError(f"{file}: the file is empty")
    blanks = dict.fromkeys(map(cell_text, dict.fromkeys(chain.from_iterable(objects()))), "")
    return Table(
        list(blanks),
        lambda: (blanks | {cell_text(name): cell_text(value) for name, value in row.items()} for row in objects()),
    )


@contextmanager
def _parquet(file: Location) -> Iterator[pq.ParquetFile]:
    is_gzipped = file.name.lower().endswith(".gz")
    try:
        with pa.BufferReader(file.read_bytes()) if is_gzipped else file.opened() as source:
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


def _read_parquet(file: Location, keys: Keys) -> Table:
    with _parquet(file) as opened:
        return Table(opened.schema_arrow.names, partial(parquet_rows, file))


READERS: dict[str, Callable[[Location, Keys], Table]] = {
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
}


def open_table(file: Location, *keys: str) -> Table:
    """Open a table that should have one of the columns `keys`, which tell its header from a title above it."""
    if file.suffix not in READERS:
        raise UserError(f"{file}: unknown kind of table; save it as one of {', '.join(READERS)}")
    return READERS[file.suffix](file, keys)
