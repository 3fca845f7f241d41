"""Tables of text cells from CSV, TSV, JSON Lines and Parquet files."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from flowcore import delimited
from flowcore.errors import UserError, first_line
from flowcore.location import Location

Keys = tuple[str, ...]
_ROWS_AT_ONCE = 4096


@dataclass
class Table:
    columns: list[str]
    rows: list[dict[str, str]]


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


def _read_delimited(file: Location, keys: Keys) -> Table:
    text = file.read_text()
    separator, header_line = _find_header(text, keys)
    try:
        rows = list(delimited.rows(text, separator, file))
    except UserError:
        if separator != "\t":
            raise
        # Plain TSV has no quoting, so a text may well open with a quotation.
        rows = list(delimited.rows(text, separator, file, quotes=False))
    rows = [row for row in rows if row.line >= header_line]
    if not rows:
        raise UserError(f"{file}: the file is empty")
    header = [cell.strip() for cell in rows[0].cells]
    body = [row for row in rows[1:] if row.cells != rows[0].cells]  # joined files repeat their header
    for line, cells in body:
        if any(map(str.strip, cells[len(header) :])):
            raise UserError(
                f"{file}, line {line}: {len(cells)} cells under {len(header)} headers; "
                f"put quotes round any cell that holds {separator!r}"
            )
    padding = [""] * len(header)
    named_rows = [dict(zip(header, row.cells + padding, strict=False)) for row in body]
    return Table([name for name in header if name], named_rows)


def _read_json_lines(file: Location, keys: Keys) -> Table:
    rows = []
    for line, text in enumerate(re.split(r"\r\n?|\n", file.read_text()), 1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{file}, line {line}: not JSON; write one whole object on each line") from error
        if not isinstance(row, dict):
            raise UserError(f'{file}, line {line}: expected an object such as {{"{keys[0]}": "..."}}')
        rows.append({cell_text(name): cell_text(value) for name, value in row.items()})
    if not rows:
        raise UserError(f"{file}: the file is empty")
    columns = list(dict.fromkeys(name for row in rows for name in row))
    return Table(columns, [dict.fromkeys(columns, "") | row for row in rows])


@contextmanager
def _parquet(file: Location) -> Iterator[pq.ParquetFile]:
    is_gzipped = file.name.lower().endswith(".gz")
    try:
        with pa.BufferReader(file.read_bytes()) if is_gzipped else file.filesystem.open_input_file(file.path) as source:
            yield pq.ParquetFile(source, buffer_size=1 << 20)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{file}: not a whole Parquet file ({first_line(error)})") from error


def parquet_columns(file: Location) -> list[str]:
    with _parquet(file) as opened:
        return opened.schema_arrow.names


def parquet_batches(file: Location) -> Iterator[pa.RecordBatch]:
    with _parquet(file) as opened:
        for group in range(opened.num_row_groups):  # asked for all, Arrow keeps what it has read
            for batch in opened.iter_batches(_ROWS_AT_ONCE, [group], use_threads=False):
                plain = [one.dictionary_decode() if pa.types.is_dictionary(one.type) else one for one in batch.columns]
                yield pa.record_batch(plain, batch.schema.names)


def _read_parquet(file: Location, keys: Keys) -> Table:
    rows = (row for batch in parquet_batches(file) for row in batch.to_pylist())
    return Table(parquet_columns(file), [{name: cell_text(value) for name, value in row.items()} for row in rows])


READERS: dict[str, Callable[[Location, Keys], Table]] = {
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
}


def read_table(file: Location, *keys: str) -> Table:
    """Read a table that should have one of the columns `keys`, which tell its header from a title above it."""
    if file.suffix not in READERS:
        raise UserError(f"{file}: unknown kind of table; save it as one of {', '.join(READERS)}")
    return READERS[file.suffix](file, keys)


def table_in(folder: Location, stem: str) -> Location | None:
    """The table called `stem` in a folder, in whichever format it was saved."""
    files = [folder / name for name in folder.files() if name.lower().partition(".")[0] == stem]
    return next((file for file in files if file.suffix in READERS), None)
