"""Whether a table's first row names its columns, and which column names its objects."""

import re
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from boaflow.contexts.formats.cells import columns_of, filled
from boaflow.contexts.formats.marks import are_marks, as_number
from boaflow.contexts.formats.source import Source, is_count
from flowcore.delimited import Row, plain_name
from flowcore.errors import choices, shown

_OBJECT_HEADER = re.compile(r"|objects?|names?|id|index|unnamed:_0")
_PAIR_HEADERS = {
    ("object", "attribute"),
    ("author", "paper"),
    ("user", "item"),
    ("source", "target"),
    ("row", "column"),
}


def heads_objects(header: str) -> bool:
    return bool(_OBJECT_HEADER.fullmatch(plain_name(header)))


def heads_ids(header: str) -> bool:
    """Such as `patient_id`, which names the objects only if no value repeats."""
    return heads_objects(header) or plain_name(header).endswith("_id")


def heads_pairs(cells: Sequence[str]) -> bool:
    return tuple(plain_name(cell).removesuffix("_id").removesuffix("s") for cell in cells if cell) in _PAIR_HEADERS


def are_numbers(column: Iterable[str]) -> bool:
    cells = set(column) - {""}
    return bool(cells) and all(as_number(cell) is not None for cell in cells)


def are_measurements(column: Iterable[str]) -> bool:
    """Numbers, and not all whole ones, so neither names nor codes."""
    cells = set(column)
    return are_numbers(cells) and any((as_number(cell) or 0) % 1 for cell in cells)


def given_names_column(source: Source, first: Row) -> int | None:
    """The position of the column that `--names` gives by its header or its number."""
    if (given := source.options.names) is None:
        return None
    headers = list(map(plain_name, first.cells))
    if is_count(given) and 1 <= int(given) <= len(headers):
        return int(given) - 1
    if plain_name(given) in headers and source.options.header is not False:
        return headers.index(plain_name(given))
    raise source.error(f"no column {shown(given)} (set by --names); {choices(given, first.cells)}", first.line)


def without_row_numbers(source: Source, rows: list[Row]) -> list[Row]:
    """A first column of ids, as pandas and R add, goes if another column has the names."""
    top, *body = filled(rows)
    columns = columns_of(body, len(top.cells))
    wanted = plain_name(source.options.names) if is_header_named(source) and source.options.names else None
    has_other_names = any(
        (plain_name(header) == wanted if wanted else header and heads_objects(header)) and len(set(column)) == len(body)
        for header, column in zip(top.cells[1:], columns[1:], strict=True)
        if not are_marks(column)
    )
    is_chosen_by_place = (source.is_format_given or source.options.names) and not wanted
    if is_chosen_by_place or not (has_other_names and heads_objects(top.cells[0]) and all(map(is_count, columns[0]))):
        return rows
    source.add_notice("its first column only numbers the rows, and is left out")
    return [Row(line, cells[1:]) for line, cells in rows]


def is_header_named(source: Source) -> bool:
    """Whether `--names` gives a column by its header, which shows that there is one."""
    return source.options.names is not None and not is_count(source.options.names)


def refuse_near_twins(source: Source, names: Iterable[object], option: str) -> None:
    """Where equal cells mean one thing, two that differ only in case may be a slip, or may be meant."""
    seen: dict[str, str] = {}
    for name in map(str, names):
        if (earlier := seen.setdefault(normalize("NFKC", name).casefold(), name)) != name:
            problem = f"{shown(earlier)} and {shown(name)} could be one name or two"
            raise source.error(f"{problem}; spell them alike, or give {option} to keep them apart")


def has_header_over_values(source: Source, rows: Sequence[Row]) -> bool:
    """Of a table whose cells are not marks. One that is only likely is said, or with `--format` asked about."""
    if source.options.header is not None:
        return source.options.header
    first = rows[0].cells
    if heads_pairs(first) or heads_pairs(first[::-1]) or is_header_named(source):
        return True
    if not all(first[1:]):
        return False
    columns = columns_of(rows[1:], len(first))
    recurring = sum(cell in column for cell, column in zip(first, columns, strict=True))
    numeric = [as_number(cell) is not None for cell, column in zip(first, columns, strict=True) if are_numbers(column)]
    if all(numeric) and (2 * recurring >= len(first) or (len(first) == 2 and numeric)):
        return False
    if not all(numeric) or (len(first) > 2 and not recurring):
        if heads_ids(first[0]):
            return True
        if not source.is_format_given:
            source.add_notice("taken as the header; or give --header no", rows[0].line)
            return True
    raise source.error(
        f"{shown(', '.join(first))} could be a header or data; give --header yes or --header no", rows[0].line
    )
