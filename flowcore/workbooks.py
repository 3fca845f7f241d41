"""The sheets of an Excel workbook, as rows of text."""

import datetime
import io
import warnings
import zipfile
from typing import Any

from flowcore.delimited import Row
from flowcore.errors import UserError, first_line, shown
from flowcore.input_files import MOST_BYTES, too_large

OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_MOST_CELLS = 50_000_000
_Sheets = dict[str, list[tuple[int, tuple[Any, ...]]]]


def unreadable_workbook(source: object) -> UserError:
    return UserError(f"{source}: this kind of workbook cannot be read; save it as .xlsx or .csv")


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else str(value)


def _values(content: bytes, source: object, as_computed: bool) -> _Sheets:
    """Each sheet's numbered rows that have cells."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    sheets: _Sheets = {}
    cells = 0
    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=as_computed).worksheets:
        sheet.reset_dimensions()  # some programs record a wrong size
        sheets[sheet.title] = []
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            if (cells := cells + max(len(row), 1)) > _MOST_CELLS:
                raise UserError(f"{source}: has over {_MOST_CELLS:,} cells, the limit for a workbook; save it as .csv")
            if row:
                sheets[sheet.title].append((number, tuple(unescape(v) if isinstance(v, str) else v for v in row)))
    return sheets


def _computed(content: bytes, source: object) -> _Sheets:
    """With each formula's result in its place."""
    written = _values(content, source, as_computed=False)
    formulas = [
        (name, row, column)
        for name, rows in written.items()
        for row, (_, values) in enumerate(rows)
        for column, value in enumerate(values)
        if (isinstance(value, str) and value.startswith("=")) or hasattr(value, "ref")  # an array formula has a range
    ]
    if not formulas:
        return written
    computed = _values(content, source, as_computed=True)
    if all(computed[name][row][1][column] is None for name, row, column in formulas):
        name, row, _ = formulas[0]
        raise UserError(
            f"{source}, sheet {shown(name)}, row {written[name][row][0]}: has a formula without a result; "
            "open the workbook in a spreadsheet program and save it"
        )
    return computed


def read_sheets(content: bytes, source: object) -> dict[str, list[Row]]:
    """The filled rows of each sheet that has any."""
    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MOST_BYTES:
            raise too_large(source)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and charts
            values = _computed(content, source)
    except UserError, MemoryError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise UserError(f"{source}: not a whole .xlsx workbook ({first_line(error)})") from error
    sheets = {}
    for name, numbered in values.items():
        if filled := [row for line, cells in numbered if (row := Row(line, list(map(_cell_text, cells)))).is_filled]:
            sheets[name] = filled
    if not sheets:
        raise UserError(f"{source}: the workbook is empty")
    return sheets
