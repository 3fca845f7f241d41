"""The file formats of contexts. A new one is a module here and a line in `FORMATS`.

Functions are named, not imported, so that `--help` can read the registry without loading numba.
"""

from typing import NamedTuple


class Format(NamedTuple):
    reader: str
    """A `module:function` of this package, from a `Source` to a `Context`."""
    suffixes: tuple[str, ...] = ()
    opening: str | None = None
    """A pattern that a file of this format starts with."""
    writer: str | None = None
    """A `module:function` from a `Context` to text."""
    read_only_suffixes: tuple[str, ...] = ()


FORMATS = {
    "cxt": Format("burmeister:read", (".cxt", ".ctx"), r"B[ \t]*[\r\n](.*\s+)?\d+\s+\d+\s", "burmeister:write"),
    "cex": Format("conexp:read", (".cex",), r"<\?xml|<ConceptualSystem|<!DOCTYPE", "conexp:write"),
    "slf": Format("galicia:read_slf", (".slf",), r"\[Lattice\]"),
    "rcf": Format("galicia:read_rcf", (".rcf",), r"(#.*+\s++)*+\[Relational Context\]"),
    "fimi": Format("fimi:read", (".dat",), writer="fimi:write", read_only_suffixes=(".fimi",)),
    "csv": Format("tabular:read_any", (".csv",), writer="cross_table:write", read_only_suffixes=(".tsv", ".xlsx")),
    "table": Format("cross_table:read_table"),
    "matrix": Format("cross_table:read_matrix"),
    "pairs": Format("pairs:read"),
    "baskets": Format("baskets:read", read_only_suffixes=(".basket",)),
}
TABULAR_FORMATS = ("csv", "table", "matrix", "pairs", "baskets")
FORMAT_OF_SUFFIX = {suffix: name for name, one in FORMATS.items() for suffix in one.suffixes + one.read_only_suffixes}
WRITERS = {suffix: one.writer for one in FORMATS.values() if one.writer for suffix in one.suffixes}
