"""Tables of text cells from CSV, TSV, Excel, JSON and Parquet files."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from flowcore.delimited import DelimitedText, Row, find_separators, find_title, names_any, title_notice
from flowcore.errors import UserError, choices, first_few, first_line, shown
from flowcore.input_files import read_lines, read_text, read_whole
from flowcore.location import Location
from flowcore.parquet import holds_pickles
from flowcore.workbooks import OTHER_WORKBOOKS, read_sheets, unreadable_workbook

Keys = tuple[str, ...]
_MOST_ROWS_AT_ONCE, _BYTES_AT_ONCE = 4096, 4 << 20
_USUAL_HEADERS = ("id", "label", "title")


class FileOptions(NamedTuple):
    """The user's answers to how a file was saved."""

    encoding: str | None = None
    quoting: bool | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: Callable[[], Iterator[dict[str, str]]]
    """Reads the file, a row at a time."""
    notices: Sequence[str] = ()
    """What the file holds besides."""


class NestedCell(str):
    """The printed form of a cell that holds objects, and so is no text to embed."""


def cell_text(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value)):
        return NestedCell(ascii(value))
    if isinstance(value, list):  # a text given as its paragraphs or sentences
        return "\n\n".join(map(cell_text, value))
    # JSON can spell half of a surrogate pair, which no later step could encode.
    return (value if isinstance(value, bytes) else str(value).encode(errors="replace")).decode(errors="replace")


def _title(rows: Iterable[Row], keys: Keys) -> list[Row]:
    """The lines above the header. A row of data can hold a key too, so they must not look like a header."""

    def is_header(row: Row, above: Sequence[Row]) -> bool:
        if not (above and names_any(row, keys)):
            return names_any(row, keys)
        as_wide = sum(one.filled_cells >= max(row.filled_cells, 2) for one in above)
        is_set_apart = as_wide == 1 and row.line > above[-1].line + 1 and "\n" not in "".join(above[-1].cells)
        is_known = names_any(row, [name for name in _USUAL_HEADERS if name not in keys])
        return not as_wide or ((is_set_apart or is_known) and not any(names_any(one, _USUAL_HEADERS) for one in above))

    return find_title(rows, is_header)


def _from_rows(source: object, all_rows: Callable[[], Iterable[Row]], keys: Keys, advice: str) -> Table:
    title = _title(all_rows(), keys)

    def from_header() -> Iterator[Row]:
        return islice((row for row in all_rows() if row.is_filled), len(title), None)

    if (first := next(from_header(), None)) is None:
        raise UserError(f"{source}: the file is empty")
    header = [cell.strip() for cell in first.cells]
    named = max(place for place, name in enumerate(header, 1) if name)

    def rows() -> Iterator[dict[str, str]]:
        for line, cells in from_header():
            if any(map(str.strip, cells[len(header) :])):
                raise UserError(f"{source}, line {line}: {len(cells)} cells under {named} headers; {advice}")
            if cells != first.cells:  # joined files repeat their header
                yield dict(zip(header, cells + [""] * len(header), strict=False))

    return Table([name for name in header if name], rows, [title_notice(source, title)] if title else [])


def _read_delimited(file: Location, keys: Keys, options: FileOptions) -> Table:
    lines = partial(read_lines, file, options.encoding)
    separator = [*find_separators(lines, options.quoting, keys), "\t" if file.suffix == ".tsv" else ","][0]
    text = DelimitedText.of(lines, file, separator, options.quoting)
    advice = f"put quotes round any cell that holds {separator!r}" if text.quoting else "mend that line"
    return _from_rows(file, text.rows, keys, advice)


def _read_workbook(file: Location, keys: Keys, options: FileOptions) -> Table:
    sheets = read_sheets(read_whole(file), file)
    if options.sheet is not None:
        if not (chosen := [name for name in sheets if name.casefold() == options.sheet.casefold()]):
            problem = f"no filled sheet {shown(options.sheet)} (set by --sheet)"
            raise UserError(f"{file}: {problem}; {choices(options.sheet, sheets)}")
    else:
        chosen = [name for name, rows in sheets.items() if names_any(rows[len(_title(rows, keys))], keys)] or [*sheets]
    if len(chosen) > 1:
        raise UserError(f"{file}: has the sheets {', '.join(map(shown, chosen[:9]))}; name one with --sheet")
    table = _from_rows(file, partial(iter, sheets[chosen[0]]), keys, "give each column a header")
    others = [shown(name) for name in sheets if name != chosen[0]]
    unread = [f"{file}: sheets that were not read: {', '.join(others)}."] if others else []
    return Table(table.columns, table.rows, [*table.notices, *unread])


def _from_objects(file: Location, objects: Callable[[], Iterable[dict[str, object]]]) -> Table:
    if next(iter(objects()), None) is None:
        raise UserError(f"{file}: the file is empty")
    blanks = dict.fromkeys(map(cell_text, dict.fromkeys(chain.from_iterable(objects()))), "")
    return Table(
        list(blanks),
        lambda: (blanks | {cell_text(name): cell_text(value) for name, value in row.items()} for row in objects()),
    )


def _json_objects(file: Location, key: str, encoding: str | None) -> Iterator[dict[str, object]]:
    for line, text in enumerate(read_lines(file, encoding), 1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{file}, line {line}: not JSON; write one whole object on each line") from error
        if not isinstance(row, dict):
            raise UserError(f'{file}, line {line}: expected an object such as {{"{key}": "..."}}')
        yield row


def _read_json_lines(file: Location, keys: Keys, options: FileOptions) -> Table:
    return _from_objects(file, partial(_json_objects, file, keys[0], options.encoding))


def _has_json_lines(file: Location, encoding: str | None) -> bool:
    """Spark and Hugging Face call JSON Lines `.json`."""
    lines = filter(str.strip, read_lines(file, encoding))
    first = next(lines, "").strip()
    return first.startswith("{") and first.endswith("}") and next(lines, "").lstrip().startswith("{")


def _is_array_of_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _rows_of_columns(columns: dict[str, Any]) -> list[dict[str, object]] | None:
    """pandas writes each column as an object whose keys are the index, which gives the ids unless it is of numbers."""
    columns = {name: dict(enumerate(cells)) if isinstance(cells, list) else cells for name, cells in columns.items()}
    if not all(isinstance(cells, dict) for cells in columns.values()) or len(set(map(tuple, columns.values()))) != 1:
        return None
    index = list(next(iter(columns.values())))
    if not (all(str(key).isdecimal() for key in index) or names_any(Row(0, list(columns)), ["id"])):
        columns["id"] = dict(zip(index, index, strict=True))
    return [{name: cells[key] for name, cells in columns.items()} for key in index]


def _objects_in(value: Any, key: str) -> list[dict[str, object]] | None:
    """The rows of an array, of an object of columns, of one row, or of an object from ids to texts."""
    if isinstance(value, list):
        rows: list[Any] = [{key: item} if isinstance(item, str) else item for item in value]
        return rows if all(isinstance(row, dict) for row in rows) else None
    if not isinstance(value, dict):
        return None
    if not any(isinstance(cell, list | dict) for cell in value.values()):
        is_row = names_any(Row(0, list(value)), [key])
        return [value] if is_row else [{"id": name, key: text} for name, text in value.items()]
    return _rows_of_columns(value)


def _read_json(file: Location, keys: Keys, options: FileOptions) -> Table:
    if _has_json_lines(file, options.encoding):
        return _read_json_lines(file, keys, options)
    text, notices = read_text(file, options.encoding), []
    try:
        value = json.loads(text or "[]")
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file}: not JSON ({first_line(error)})") from error
    if isinstance(value, dict) and not names_any(Row(0, list(value)), keys):
        if len(arrays := [name for name, member in value.items() if _is_array_of_objects(member)]) > 1:
            raise UserError(f"{file}: holds several tables ({first_few(arrays)}); save each in a file of its own")
        if arrays and (others := [shown(name) for name in value if name not in arrays]):
            notices.append(f"{file}: only {shown(arrays[0])} is read, and not {first_few(others)}.")
        value = value[arrays[0]] if arrays else value
    if (objects := _objects_in(value, keys[0])) is None:
        raise UserError(f'{file}: expected an array of objects, such as [{{"{keys[0]}": "..."}}]')
    return replace(_from_objects(file, lambda: objects), notices=notices)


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


def _read_parquet(file: Location, keys: Keys, options: FileOptions) -> Table:
    with _parquet(file) as opened:
        return Table(opened.schema_arrow.names, partial(parquet_rows, file))


READERS: dict[str, Callable[[Location, Keys, FileOptions], Table]] = {
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".xlsx": _read_workbook,
    ".json": _read_json,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
}


def open_table(file: Location, options: FileOptions, *keys: str) -> Table:
    """Open a table that should have one of the columns `keys`, which tell its header from a title above it."""
    if file.suffix in OTHER_WORKBOOKS:
        raise unreadable_workbook(file)
    if file.suffix not in READERS:
        raise UserError(f"{file}: unknown kind of table; save it as one of {', '.join(READERS)}")
    return READERS[file.suffix](file, keys, options)
