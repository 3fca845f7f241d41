"""Read and write contexts in whichever format."""

import re
from collections.abc import Callable
from typing import Any

from boaflow.contexts.context import Context, as_context
from boaflow.contexts.formats import burmeister, conexp, fimi, galicia, tabular
from boaflow.contexts.formats.source import Source
from flowcore.errors import UserError, choices, shown
from flowcore.location import Location, PathLike

READERS: dict[str, Callable[[Source], Context]] = {
    "cxt": burmeister.read,
    "cex": conexp.read,
    "slf": galicia.read,
    "fimi": fimi.read,
    "csv": tabular.read_any,
    "table": tabular.read_table,
    "matrix": tabular.read_matrix,
    "pairs": tabular.read_pairs,
}
WRITERS: dict[str, Callable[[Context], str]] = {
    ".cxt": burmeister.write,
    ".ctx": burmeister.write,
    ".csv": tabular.write,
    ".dat": fimi.write,
}
# A file's opening is surer than its suffix.
_OPENINGS = {
    "cex": r"<\?xml|<ConceptualSystem|<!DOCTYPE",
    "slf": r"\[Lattice\]",
    "cxt": r"B[ \t]*[\r\n](.*\s+)?\d+\s+\d+\s",
}
_SUFFIXES = {".cxt": "cxt", ".ctx": "cxt", ".cex": "cex", ".slf": "slf", ".dat": "fimi", ".fimi": "fimi"}
_NAMES_IN_FIRST_COLUMN = {"csv": None, "table": True, "matrix": False}


def _format_of(file: Location, text: str) -> str:
    opening = text[:2000].lstrip()
    by_opening = (name for name, pattern in _OPENINGS.items() if re.match(pattern, opening))
    if file.suffix in (".csv", ".tsv"):
        return "csv"
    if known := next(by_opening, _SUFFIXES.get(file.suffix)):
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
    `READERS`), `scale="nominal"` for many-valued data, `header`, or `part` for a file of several contexts.
    """
    if format is not None and format not in READERS:
        raise UserError(f"unknown format {shown(format)}; {choices(format, READERS)}")
    file = Location.of(path)
    source = Source(str(file), file.read_text(), header, part)
    if scale is None:
        return READERS[format or _format_of(file, source.text)](source)
    if scale != "nominal" or (format or "csv") not in _NAMES_IN_FIRST_COLUMN:
        raise source.error("the only scaling is `nominal`, for the formats csv, table and matrix")
    return tabular.read_nominal(source, _NAMES_IN_FIRST_COLUMN[format or "csv"])


def write_context(context: Any, path: PathLike) -> None:
    """Write a `.cxt`, `.csv` or FIMI `.dat` file, gzipped if the name ends in `.gz`."""
    file = Location.of(path)
    if file.suffix not in WRITERS:
        raise UserError(f"{file}: cannot write that kind of file; end the name in one of {', '.join(WRITERS)}")
    file.write_bytes(WRITERS[file.suffix](as_context(context)).encode())
