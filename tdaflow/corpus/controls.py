"""Columns that topology must add to: amounts, dates or names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from flowcore.errors import UserError, shown
from tdaflow.corpus.cells import as_numbers, is_blank, plain_cell
from tdaflow.corpus.labels import MISSING

MOST_NAMES = 1000
_MOST_CODES = 100
_ISO_DATE = re.compile(r"\d{4}-\d\d")


class Control(NamedTuple):
    name: str
    numbers: np.ndarray | None
    """A blank has the median."""
    codes: np.ndarray | None
    """Equal for equal values, or `MISSING` for a value that is not shared. A blank is a value."""

    def indicators(self, rows: np.ndarray) -> np.ndarray:
        assert self.codes is not None
        return self.codes[rows, None] == np.arange(self.codes.max() + 1)


def _as_dates(values: list[str]) -> np.ndarray | None:
    if not all(map(_ISO_DATE.match, values)):
        return None
    dates = pd.to_datetime([value.upper() for value in values], format="ISO8601", utc=True, errors="coerce")
    return None if dates.hasnans else dates.asi8


def _shared_codes(values: Sequence[object] | np.ndarray) -> np.ndarray:
    _, codes, counts = np.unique(np.array(values, object), return_inverse=True, return_counts=True)
    return np.where(counts > 1, np.cumsum(counts > 1) - 1, MISSING)[codes]


def read_control(cells: Sequence[str], column: str, source: str) -> Control:
    """Numbers with few values may be amounts or codes, and are taken as both."""
    where = f"{source}, column {shown(column)}"
    spellings = ["" if is_blank(cell) else plain_cell(cell) for cell in cells]
    values, is_known = [one for one in spellings if one], np.array(list(map(bool, spellings)))
    if not values:
        raise UserError(f"{where}: no usable document has a value; fill it in, or leave out its --control")
    if (amounts := _as_dates(values)) is None and (amounts := as_numbers(values, where, None)) is None:
        codes = _shared_codes(spellings)
        if 2 * np.sum(codes == MISSING) > len(codes):
            raise UserError(
                f"{where}: most of its values, such as {shown(cells[int(codes.argmin())])}, occur once, so it can "
                "control for nothing; give numbers, dates as 2024-12-31, or names that documents share"
            )
        if codes.max() >= MOST_NAMES:
            raise UserError(
                f"{where}: has {codes.max() + 1:,} names, and a control {MOST_NAMES:,} at most; use --group"
            )
        return Control(column, None, codes)
    # Only their order is used, and ranks keep long codes apart that floats would not.
    distinct, ranks = np.unique(amounts, return_inverse=True)
    numbers = np.full(len(cells), np.median(ranks))
    numbers[is_known] = ranks
    codes = _shared_codes(np.where(is_known, numbers, -1))
    if len(distinct) > _MOST_CODES and (codes.max() >= MOST_NAMES or 4 * len(distinct) > len(cells)):
        return Control(column, numbers, None if is_known.all() else is_known.astype(int))
    return Control(column, numbers, codes)
