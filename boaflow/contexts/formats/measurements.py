"""What the numbers of a many-valued table show about its layout."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

from boaflow.contexts.formats.cells import columns_of, filled_width
from boaflow.contexts.formats.headers import are_measurements, has_header_over_values, heads_ids, heads_objects
from boaflow.contexts.formats.marks import as_number
from boaflow.contexts.formats.source import Source
from boaflow.contexts.scaling.column import is_gap
from flowcore.delimited import LEADING_ROWS, Row, names_any
from flowcore.errors import shown

_SAMPLED_ROWS, _USUAL_SHARE = 1000, 0.8
_TWO_NUMBERS = re.compile(r"[-+0-9.]+([;\t| ]) *[-+.]*[0-9]")
_SEPARATOR_NAMES = {"\t": "tab", " ": "space"}


def refuse_wrong_cells(source: Source, rows: Sequence[Row]) -> None:
    """A wrong separator, or a row with a cell too many, would shift numbers into other columns unnoticed."""
    last = rows[-LEADING_ROWS:]
    joined = [match[1] for row in last if (match := next(filter(None, map(_TWO_NUMBERS.match, row.cells)), None))]
    # Spaces are also in dates and addresses, and decimal commas leave one cell or none beside the joined ones.
    is_one_column = all(len(row.cells) == 1 for row in last)
    are_halves = all(re.fullmatch(r"[-+0-9.;\t|]*", cell) for cell in last[-1].cells)
    if source.options.separator is None and 2 * len(joined) > len(last) and (is_one_column or are_halves):
        separator = _SEPARATOR_NAMES.get(joined[-1]) or shown(joined[-1])
        raise source.error(f"its cells seem to hold several numbers; give --separator {separator}", last[-1].line)
    usual, count = Counter(len(row.cells) for row in rows).most_common(1)[0]
    longer = next((row for row in rows if filled_width(row) > usual), None)
    if longer and 2 * count > len(rows) and len(rows[0].cells) == usual > 1:
        problem = f"{filled_width(longer)} cells where other rows have {usual}"
        raise source.error(f"{problem}; remove the extra ones, or put quotes round a cell with a comma", longer.line)


def without_footer(source: Source, rows: list[Row]) -> list[Row]:
    """Lone cells that an empty line parts from an unbroken table, such as a note on its source."""
    end = next((place + 1 for place in reversed(range(len(rows))) if rows[place].filled_cells > 1), 0)
    if (
        not 2 < end < len(rows)
        or rows[end].line <= rows[end - 1].line + 1
        or rows[end - 1].line > rows[end - 2].line + 1
    ):
        return rows
    source.add_notice("taken as a note below the table, and left out with what follows", rows[end].line)
    return rows[:end]


def _are_mostly_numbers(cells: Sequence[str]) -> bool:
    return sum(as_number(cell) is not None for cell in cells) > _USUAL_SHARE * len(cells)


def has_measured_column(rows: Sequence[Row]) -> bool:
    """One that has a number in nearly every row, and not only whole ones."""
    columns = zip_longest(*(row.cells for row in rows[1:_SAMPLED_ROWS]), fillvalue="")
    return any(_are_mostly_numbers(column) and are_measurements(filter(as_number, column)) for column in columns)


def has_header_over_numbers(source: Source, rows: Sequence[Row], named: Collection[str]) -> bool:
    """Words above numbers are a header, and so is a row with the `named` columns. Decimals above numbers are not."""
    if source.options.header is not None:
        return source.options.header
    first = rows[0].cells
    columns = [
        [cell for cell in column if not is_gap(cell)] for column in columns_of(rows[1:_SAMPLED_ROWS], len(first))
    ]
    above_numbers = [cell for cell, column in zip(first, columns, strict=True) if _are_mostly_numbers(column)]
    has_words = any(as_number(cell) is None and not is_gap(cell) for cell in above_numbers)
    has_decimals = any(are_measurements([cell]) for cell in above_numbers)
    positions = first[not first[0] :]  # what pandas writes above columns without names
    are_positions = positions == list(map(str, range(len(positions)))) and any(map(are_measurements, columns))
    is_named = names_any(first, [name for name in named if as_number(name) is None])
    if (
        is_named
        or (first[0] and heads_objects(first[0]))
        or (has_words and not has_decimals)
        or (are_positions and len(positions) > 1)
    ):
        return True
    if has_decimals and not (has_words or heads_ids(first[0])):
        source.add_notice("taken as data, with columns numbered from 0; or give --header yes", rows[0].line)
        return False
    return has_header_over_values(source, rows)
