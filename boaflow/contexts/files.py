"""Read and write contexts in whichever format."""

import pkgutil
import re
from collections.abc import Callable
from typing import Any

from boaflow.contexts.context import Context, as_context
from boaflow.contexts.formats import FORMAT_OF_SUFFIX, FORMATS, WRITERS, tabular
from boaflow.contexts.formats.source import Source
from flowcore.errors import UserError, choices, shown
from flowcore.location import Location, PathLike

_NAMES_IN_FIRST_COLUMN = {"csv": None, "table": True, "matrix": False}


def _function(name: str) -> Callable[[Any], Any]:
    return pkgutil.resolve_name(f"boaflow.contexts.formats.{name}")


def _format_of(file: Location, text: str) -> str:
    """A file's opening is surer than its suffix, except that a CSV file can open with anything."""
    opening, by_suffix = text[:2000].lstrip(), FORMAT_OF_SUFFIX.get(file.suffix)
    by_opening = (name for name, one in FORMATS.items() if one.opening and re.match(one.opening, opening))
    if known := by_suffix if by_suffix == "csv" else next(by_opening, by_suffix):
        return known
    if re.fullmatch(r"[\d\s]*", text) and re.search(r"[2-9]|\d\d", text):
        raise UserError(f"{file}: could be lists of items or pairs; give --format fimi, or --format pairs")
    return "csv"


def read_context(
    path: PathLike,
    format: str | None = None,
    scale: str | None = None,
    header: bool | None = None,
    part: int | None = None,
) -> Context:
    """Read a Burmeister, CSV, FIMI, Concept Explorer or Galicia file, gzipped or not.

    A file that could mean two things is refused with the option that settles it: `format` (a name in
    `FORMATS`), `scale="nominal"` for many-valued data, `header`, or `part` for a file of several contexts.
    """
    if format is not None and format not in FORMATS:
        raise UserError(f"unknown format {shown(format)}; {choices(format, FORMATS)}")
    file = Location.of(path)
    source = Source(str(file), file.read_text(), header, part)
    if scale is None:
        return _function(FORMATS[format or _format_of(file, source.text)].reader)(source)
    if scale != "nominal" or (format or "csv") not in _NAMES_IN_FIRST_COLUMN:
        raise source.error("the only scaling is `nominal`, for the formats csv, table and matrix")
    return tabular.read_nominal(source, _NAMES_IN_FIRST_COLUMN[format or "csv"])


def write_context(context: Any, path: PathLike) -> None:
    """Write a `.cxt`, `.csv` or FIMI `.dat` file, gzipped if the name ends in `.gz`."""
    file = Location.of(path)
    if file.suffix not in WRITERS:
        raise UserError(f"{file}: cannot write that kind of file; end the name in one of {', '.join(WRITERS)}")
    file.write_bytes(_function(WRITERS[file.suffix])(as_context(context)).encode())
