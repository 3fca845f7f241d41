"""A row for each object, which lists its attributes by name, as a receipt lists what was bought."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from boaflow.contexts.context import Context
from boaflow.contexts.formats.cells import filled, read_rows
from boaflow.contexts.formats.headers import are_measurements, given_names_column, is_header_named, refuse_near_twins
from boaflow.contexts.formats.source import Source, context_from_pairs
from flowcore.delimited import SEPARATORS, Row
from flowcore.errors import shown

_MOST_REPEATING_SHARE = 0.1


def _items(row: Row) -> list[str]:
    return list(filter(None, row.cells))


def _share_in(cells: Sequence[str], others: set[str]) -> float:
    return sum(cell in others for cell in cells) / max(len(cells), 1)


def could_be_baskets(rows: Sequence[Row]) -> bool:
    """Items turn up in several columns, but rarely twice in a row. A many-valued column has its own values."""
    baskets = list(map(_items, filled(rows)))
    later = [item for basket in baskets for item in basket[2:]]
    shared = max(
        _share_in([basket[0] for basket in baskets], {item for basket in baskets for item in basket[1:]}),
        _share_in([basket[1] for basket in baskets if len(basket) > 1], set(later)),
    )
    repeating = sum(len(set(basket)) < len(basket) for basket in baskets)
    has_gaps = any(not all(row.cells[: row.filled_cells]) for row in rows)
    is_measured = are_measurements(chain.from_iterable(baskets[1:]))
    return shared >= 0.25 and repeating <= _MOST_REPEATING_SHARE * len(baskets) and not (has_gaps or is_measured)


def have_only_items(rows: Sequence[Row]) -> bool:
    """Whether baskets of several lengths surely have neither a header nor a column of names."""
    first, *others = baskets = list(map(_items, filled(rows)))
    in_later_columns = {item for basket in baskets for item in basket[1:]}
    return (
        len(set(map(len, baskets))) > 1
        and _share_in(first, set(chain.from_iterable(others))) > 0.5
        and _share_in([basket[0] for basket in baskets], in_later_columns) > 0.5
    )


def separator_within(cells: Sequence[str]) -> str | None:
    """What parts the items of cells such as `rice, beans`: most must share an item with another, different cell."""
    distinct = set(cells)
    for separator in SEPARATORS:
        counts = Counter(item for cell in distinct for item in {*map(str.strip, cell.split(separator))} if item)
        shared = sum(any(counts[item.strip()] > 1 for item in cell.split(separator)) for cell in distinct)
        if 2 * shared > len(distinct):
            return separator
    return None


def read(source: Source) -> Context:
    rows = read_rows(source, are_baskets=True)
    baskets = filled(rows)
    if empty := [row.line for row in rows if not any(row.cells) and baskets[0].line < row.line < baskets[-1].line]:
        source.add_notice(f"{len(empty):,} empty row(s), from line {empty[0]}, are left out")
    names = given_names_column(source, baskets[0])
    baskets = baskets[bool(source.options.header or is_header_named(source)) :]
    objects: list[object] = list(range(len(baskets)))
    attributes: dict[str, int] = {}
    row_numbers: list[int] = []
    column_numbers: list[int] = []
    if names is not None:
        for number, (line, cells) in enumerate(baskets):
            if not any(cells[names : names + 1]):
                raise source.error("an object has no name; give it one, or remove the row", line)
            objects[number] = cells.pop(names)
    items = list(map(_items, baskets))
    if max(map(len, items), default=0) == 1 and (separator := separator_within([*chain.from_iterable(items)])):
        source.add_notice(f"its cells are cut into items at {shown(separator)}")
        items = [list(filter(None, map(str.strip, "".join(cells).split(separator)))) for cells in items]
    for number, basket in enumerate(items):
        row_numbers += [number] * len(basket)
        column_numbers += [attributes.setdefault(item, len(attributes)) for item in basket]
    if not source.is_format_given:
        refuse_near_twins(source, attributes, "--format baskets")
    return context_from_pairs(row_numbers, column_numbers, objects, attributes)
