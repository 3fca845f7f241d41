"""Tables of text cells. A new format is a module here and a line in `READERS`."""

from collections.abc import Callable

from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.workbooks import OTHER_WORKBOOKS, unreadable_workbook
from tdaflow.corpus.tables.json_files import read_json, read_json_lines
from tdaflow.corpus.tables.parquet_files import read_parquet_table
from tdaflow.corpus.tables.spreadsheets import read_delimited, read_workbook
from tdaflow.corpus.tables.table import FileOptions, Keys, Table

READERS: dict[str, Callable[[Location, Keys, FileOptions], Table]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": read_workbook,
    ".json": read_json,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": read_parquet_table,
}


def open_table(file: Location, options: FileOptions, *keys: str) -> Table:
    """Open a table that should have one of the columns `keys`, which tell its header from a title above it."""
    if file.suffix in OTHER_WORKBOOKS:
        raise unreadable_workbook(file)
    if file.suffix not in READERS:
        raise UserError(f"{file}: unknown kind of table; save it as one of {', '.join(READERS)}")
    return READERS[file.suffix](file, keys, options)
