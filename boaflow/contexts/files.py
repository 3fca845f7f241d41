"""Read and write contexts in whichever format."""

import pkgutil
import re
from collections.abc import Callable
from typing import Any

from boaflow.contexts.context import Context, as_context
from boaflow.contexts.formats import FORMAT_OF_SUFFIX, FORMATS, TABULAR_FORMATS, WRITERS, many_valued
from boaflow.contexts.formats.source import ReadOptions, Source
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


def _format_of(file: Location, source: Source) -> str:
    """A file's opening is surer than its suffix, except that a CSV file can open with anything."""
    by_suffix = FORMAT_OF_SUFFIX.get(file.suffix)
    if by_suffix == "csv" or source.is_workbook:
        return "csv"
    opening = source.content[:2000].decode(source.options.encoding or "utf-8", "ignore").lstrip("\ufeff").lstrip()
    by_opening = (name for name, one in FORMATS.items() if one.opening and re.match(one.opening, opening))
    if known := next(by_opening, by_suffix):
        return known
    if opening.startswith(("[", "{", "<")):
        raise source.error("is no context in a known format; if it is a table, give --format csv")
    if re.fullmatch(r"[\d\s]*", source.text) and re.search(r"[2-9]|\d\d", source.text):
        raise source.error("could be lists of items or pairs; give --format fimi, or --format pairs")
    return "csv"


def read_context(
    path: PathLike,
    format: str | None = None,
    scale: str | None = None,
    header: bool | None = None,
    part: int | None = None,
    *,
    names: str | int | None = None,
    separator: str | None = None,
    quoting: bool | None = None,
    encoding: str | None = None,
) -> Context:
    """Read a Burmeister, CSV, Excel, FIMI, Concept Explorer or Galicia file, gzipped or not.

    A file that could mean two things is refused with the option that settles it; each keyword is the option of
    its name. Whatever is left out or assumed is said on standard error.
    """
    if format is not None and format not in FORMATS:
        raise UserError(f"unknown format {shown(format)}; {choices(format, FORMATS)}")
    if (file := Location.of(path)).suffix in OTHER_WORKBOOKS:
        raise unreadable_workbook(file)
    column = None if names is None else str(names)
    options = ReadOptions(header, part, column, separator, quoting, encoding and checked_encoding(encoding))
    is_workbook = (content := read_whole(file)).startswith(_ZIP_OPENING) or file.suffix == ".xlsx"
    source = Source(str(file), content, options, format not in (None, "csv"), is_workbook)
    if is_workbook and format not in (None, *TABULAR_FORMATS):
        raise source.error(f"is a workbook, not {format}; leave out --format")
    if column is not None and (format or _format_of(file, source)) not in ("csv", "table", "baskets"):
        raise source.error("--names goes only with a table or baskets; leave it out")
    if scale is None:
        context = _function(FORMATS[format or _format_of(file, source)].reader)(source)
    elif scale == "nominal" and (format or "csv") in _SCALED_FORMATS:
        context = many_valued.read_nominal(source, format)
    else:
        raise source.error("the only scaling is `nominal`, for the formats csv, table and matrix")
    for notice in dict.fromkeys(source.notices):
        tell(notice)
    return context


def write_context(context: Any, path: PathLike) -> None:
    """Write a `.cxt`, `.cex`, `.csv` or FIMI `.dat` file, gzipped if the name ends in `.gz`."""
    file = Location.of(path)
    if file.suffix not in WRITERS:
        raise UserError(f"{file}: cannot write that kind of file; end the name in one of {', '.join(WRITERS)}")
    file.write_bytes(_function(WRITERS[file.suffix])(as_context(context)).encode())
