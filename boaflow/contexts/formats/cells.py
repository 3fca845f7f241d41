"""Delimited text as a rectangle of cells, and what its first row and column are."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

from boaflow.contexts.formats.source import Source
from flowcore import delimited
from flowcore.delimited import Row
from flowcore.errors import shown

# The ways of marking a cell, each as (crosses, blanks). One table keeps to one way.
_MARKINGS = [
    ({"1", "1.0", "1,0", "x", "×", "✓", "✔"}, {"0", "0.0", "0,0", "", ".", "-"}),
    ({"true"}, {"false", ""}),
    ({"yes"}, {"no", ""}),
    ({"y"}, {"n", ""}),
    ({"t"}, {"f", ""}),
]
CROSSES = set().union(*(crosses for crosses, _ in _MARKINGS))
MARKS = CROSSES.union(*(blanks for _, blanks in _MARKINGS))
_OBJECT_HEADERS = {"", "object", "objects", "name", "names", "id", "index", "unnamed:_0"}
_PAIR_HEADERS = {
    ("object", "attribute"),
    ("author", "paper"),
    ("user", "item"),
    ("source", "target"),
    ("row", "column"),
}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guarded(name: str) -> str:
    """A name that a spreadsheet will show and not run."""
    return "'" + name if _FORMULA.match(name) else name


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def vocabulary(cells: Iterable[str]) -> set[str]:
    return {cell.lower() for cell in set(cells)}


def are_marks(words: set[str]) -> bool:
    return any(words <= crosses | blanks for crosses, blanks in _MARKINGS)


def heads_objects(corner: str) -> bool:
    return delimited.plain_name(corner) in _OBJECT_HEADERS


def heads_pairs(cells: list[str]) -> bool:
    return tuple(delimited.plain_name(cell).removesuffix("s") for cell in cells) in _PAIR_HEADERS


def refuse_near_twins(source: Source, names: Iterable[object], option: str) -> None:
    """Where equal cells mean one thing, two that differ only in case may be a slip, or may be meant."""
    seen: dict[str, str] = {}
    for name in map(str, names):
        if (earlier := seen.setdefault(normalize("NFKC", name).casefold(), name)) != name:
            problem = f"{shown(earlier)} and {shown(name)} could be one name or two"
            raise source.error(f"{problem}; spell them alike, or give {option} to keep them apart")


def _separator(text: str) -> str:
    """The one that cuts most of the first rows into the same number of cells."""

    def evenness(separator: str) -> tuple[int, int]:
        widths = Counter(len(row.cells) for row in delimited.leading_rows(text, separator))
        return max(
            ((rows, width) for width, rows in widths.items() if width > 1 and widths[1] <= 3 * rows), default=(0, 0)
        )

    best = max(delimited.SEPARATORS, key=evenness)
    return " " if not evenness(best)[0] and re.fullmatch(r"[01\s]*", text) else best


def _filled_width(cells: list[str]) -> int:
    return next((len(cells) - k for k, cell in enumerate(reversed(cells)) if cell), 0)


def read_cells(source: Source) -> list[Row]:
    """Rows of one length, without a title above them or empty columns beside them."""
    parsed = delimited.rows(normalize("NFC", source.text), _separator(source.text), source.name)
    rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in parsed]
    if not rows:
        raise source.error("the file is empty")
    width = max(_filled_width(row.cells) for row in rows)

    def is_title(cells: list[str]) -> bool:
        is_short = _filled_width(cells) == 1 or len(cells) < width - 1
        return is_short and not vocabulary(cells) <= MARKS

    # A lone name is an object without attributes, unless the row below is no row of marks.
    top = next((k for k, row in enumerate(rows) if not is_title(row.cells)), 0)
    if width > 1 and top and (not vocabulary(rows[top].cells[1:]) <= MARKS or vocabulary(rows[top].cells) <= MARKS):
        rows = rows[top:]
    if (
        len(rows) > 1
        and len(rows[0].cells) == width - 1
        and not vocabulary(rows[0].cells[1:] or rows[0].cells) <= MARKS
    ):
        rows[0].cells.insert(0, "")  # R writes no header over the names
    # Blanks at a row's end are often left off, but a table that spells them as 0 has lost something.
    spells_blanks = width > 2 and any("0" in cells[1:] for _, cells in rows)
    for line, cells in rows:
        if len(cells) < width and spells_blanks:
            raise source.error(f"{len(cells)} cells where other rows have {width}; make the rows equally long", line)
    margin = next(
        column for column in range(width) if any(cells[column : column + 1] not in ([], [""]) for _, cells in rows)
    )
    return [Row(line, (cells + [""] * width)[margin:width]) for line, cells in rows]


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+(?:[.,]\d*)?", cell))


def has_header_over_values(source: Source, rows: list[Row]) -> bool:
    """Whether the first row names the columns, in a table whose cells are not marks."""
    if source.header is not None:
        return source.header
    first = rows[0].cells
    columns = list(zip(*(row.cells for row in rows[1:]), strict=True)) or [()] * len(first)
    recurring = sum(cell in column for cell, column in zip(first, columns, strict=True))
    numeric = [
        _is_number(cell) for cell, column in zip(first, columns, strict=True) if column and all(map(_is_number, column))
    ]
    if heads_pairs(first) or heads_pairs(first[::-1]) or not all(numeric):
        return True
    if 2 * recurring >= len(first) or (len(first) == 2 and numeric):
        return False
    if len(first) > 2 and not recurring:
        return True
    raise source.error(
        f"{shown(', '.join(first))} could be a header or data; give --header yes or --header no", rows[0].line
    )
