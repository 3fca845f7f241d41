"""Read and write contexts in whichever format."""

import pkgutil
import re
from collections.abc import Callable
from typing import Any

from boaflow.contexts.context import Context, as_context
from boaflow.contexts.formats import FORMAT_OF_SUFFIX, FORMATS, TABULAR_FORMATS, WRITERS, many_valued
from boaflow.contexts.formats.source import ReadOptions, Source
from boaflow.contexts.scaling.choice import Choice, checked_scales
from flowcore.errors import UserError, choices, shown
from flowcore.input_files import read_whole
from flowcore.location import Location, PathLike
from flowcore.progress import tell
from flowcore.settings import checked_encoding
from flowcore.workbooks import OTHER_WORKBOOKS, unreadable_workbook

_ZIP_OPENING = b"PK\x03\x04"
_SCALED_FORMATS = ("csv", "table", "matrix")


def _function(name: str) -> Callable[[Any], Any]:
    return pkgutil.resolve_name(f"boaflow.contexts.formats.{name}")


def _opening(source: Source) -> str:
    return source.content[:2000].decode(source.options.encoding or "utf-8", "ignore").lstrip("\ufeff").lstrip()


def _format_by_opening(source: Source) -> str | None:
    opening = _opening(source)
    return next((name for name, one in FORMATS.items() if one.opening and re.match(one.opening, opening)), None)


def _format_of(file: Location, source: Source) -> str:
    """A file's opening is surer than its suffix, except that a CSV file can open with anything."""
    by_suffix = FORMAT_OF_SUFFIX.get(file.suffix)
    if by_suffix == "csv" or source.is_workbook:
        return "csv"
    if known := _format_by_opening(source) or by_suffix:
        return known
    if _opening(source).startswith(("[", "{", "<")):
        raise source.error("is no context in a known format; if it is a table, give --format csv")
    if re.fullmatch(r"[\d\s]*", source.text) and re.search(r"[2-9]|\d\d", source.text):
        raise source.error("could be lists of items or pairs; give --format fimi, or --format pairs")
    return "csv"


def read_context(
    path: PathLike,
    format: str | None = None,
    scale: Any = None,
    header: bool | None = None,
    part: int | None = None,
    *,
    names: str | int | None = None,
    missing: Any = (),
    separator: str | None = None,
    quoting: bool | None = None,
    encoding: str | None = None,
) -> Context:
    """Read a Burmeister, CSV, Excel, FIMI, Concept Explorer or Galicia file, gzipped or not.

    A file that could mean two things is refused with the option that settles it; each keyword is the option of
    its name, and `scale` and `missing` are as for `boaflow.scale`. Whatever is left out or assumed is said on standard
    error.
    """
    if format is not None and format not in FORMATS:
        raise UserError(f"unknown format {shown(format)}; {choices(format, FORMATS)}")
    scales = checked_scales(scale)
    if (file := Location.of(path)).suffix in OTHER_WORKBOOKS:
        raise unreadable_workbook(file)
    if file.suffix == ".parquet":
        raise UserError(f"{file}: Parquet is not read; save it as CSV, or give its DataFrame to boaflow.scale")
    if missing and not scales:
        raise UserError("--missing goes only with --scale; add --scale auto, or leave it out")
    column = None if names is None else str(names)
    options = ReadOptions(header, part, column, separator, quoting, encoding and checked_encoding(encoding))
    is_workbook = (content := read_whole(file)).startswith(_ZIP_OPENING) or file.suffix == ".xlsx"
    source = Source(str(file), content, options, format not in (None, "csv"), is_workbook)
    if is_workbook and format not in (None, *TABULAR_FORMATS):
        raise source.error(f"is a workbook, not {format}; leave out --format")
    if scales:
        is_csv = is_workbook or FORMAT_OF_SUFFIX.get(file.suffix) == "csv"
        layout = format or (not is_csv and _format_by_opening(source)) or "csv"
    else:
        layout = format or _format_of(file, source)
    if column is not None and layout not in ("csv", "table", "baskets"):
        raise source.error("--names goes only with a table or baskets; leave it out")
    if not scales:
        context = _function(FORMATS[layout].reader)(source)
    elif layout in _SCALED_FORMATS:
        context = many_valued.read_scaled(source, layout, Choice.of(scales), missing)
    else:
        raise source.error(f"is read as {layout}, and only csv, table and matrix can be scaled; leave out --scale")
    for notice in dict.fromkeys(source.notices):
        tell(notice)
    return context


def write_context(context: Any, path: PathLike) -> None:
    """Write a `.cxt`, `.cex`, `.csv` or FIMI `.dat` file, gzipped if the name ends in `.gz`."""
    file = Location.of(path)
    if file.suffix not in WRITERS:
        raise UserError(f"{file}: cannot write that kind of file; end the name in one of {', '.join(WRITERS)}")
    file.write_bytes(_function(WRITERS[file.suffix])(as_context(context)).encode())
