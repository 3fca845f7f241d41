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
_MOST_UNSEEN_CODES = 1 / 3
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d?\b")
_LOCAL_DATE = re.compile(r"\d\d?([-/.])\d\d?\1(\d\d){1,2}\b")


class Control(NamedTuple):
    name: str
    reading: str
    """How it was read, in a few words."""
    numbers: np.ndarray | None
    """A blank has the median."""
    codes: np.ndarray | None
    """Equal for equal values, or `MISSING` for a value that is not shared. A blank is a value."""

    def indicators(self, rows: np.ndarray) -> np.ndarray:
        assert self.codes is not None
        return self.codes[rows, None] == np.arange(self.codes.max() + 1)

    def is_unseen(self, rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """For each of these documents, whether it has a name that none of them has outside its fold."""
        if self.codes is None:
            return np.zeros(len(rows), bool)
        codes = self.codes[rows]
        names, counts = np.unique(np.unique(np.column_stack([codes, folds[rows]]), axis=0)[:, 0], return_counts=True)
        is_unseen = (codes == MISSING) | np.isin(codes, names[counts == 1])
        # Numbers of which many are new are amounts and no codes, and their order is enough.
        are_amounts = self.numbers is not None and is_unseen[folds[rows] >= 0].mean() > _MOST_UNSEEN_CODES
        return is_unseen & (not are_amounts)


def _as_dates(values: list[str], where: str) -> np.ndarray | None:
    """Dates with the year last must show, by a day above 12 or by their order, which comes first."""
    if all(map(_ISO_DATE.match, values)):
        dates = pd.to_datetime([value.upper() for value in values], format="ISO8601", utc=True, errors="coerce")
        return None if dates.hasnans else dates.asi8
    if not all(map(_LOCAL_DATE.match, values)):
        return None
    first, second, years = np.array([re.split(r"\D+", value)[:3] for value in values], int).T
    years = np.where(years < 100, 1969 + (years - 69) % 100, years)  # as strptime reads two digits
    readings = {
        tuple(np.unique((years * 100 + months) * 100 + days, return_inverse=True)[1].tolist())
        for months, days in [(first, second), (second, first)]
        if months.max() <= 12 and days.max() <= 31
    }
    if len(readings) > 1:
        raise UserError(f"{where}: {shown(values[0])} could have the day or the month first; write dates as 2024-12-31")
    return np.array(readings.pop()) if readings else None


def _shared_codes(values: Sequence[object] | np.ndarray) -> np.ndarray:
    _, codes, counts = np.unique(np.array(values, object), return_inverse=True, return_counts=True)
    return np.where(counts > 1, np.cumsum(counts > 1) - 1, MISSING)[codes]


def _are_mostly_single(codes: np.ndarray) -> bool:
    return bool(np.mean(codes == MISSING) > 0.5)


def read_control(cells: Sequence[str], column: str, source: str) -> Control:
    """Numbers that documents share may be amounts or codes, and are taken as both."""
    where = f"{source}, column {shown(column)}"
    spellings = ["" if is_blank(cell) else plain_cell(cell) for cell in cells]
    values, is_known = [one for one in spellings if one], np.array(list(map(bool, spellings)))
    if not values:
        raise UserError(f"{where}: no usable document has a value; fill it in, or leave out its --control")
    dates = _as_dates(values, where)
    if (amounts := as_numbers(values, where, None) if dates is None else dates) is None:
        codes = _shared_codes(spellings)
        if _are_mostly_single(codes):
            raise UserError(
                f"{where}: most of its values, such as {shown(cells[int(codes.argmin())])}, occur once, so it can "
                "control for nothing; give numbers, dates as 2024-12-31, or names that documents share"
            )
        if codes.max() >= MOST_NAMES:
            raise UserError(
                f"{where}: has {codes.max() + 1:,} names, and a control {MOST_NAMES:,} at most; use --group"
            )
        return Control(column, f"{len(set(spellings)):,} distinct names", None, codes)
    # Only their order is used, and ranks keep long codes apart that floats would not.
    ranks = np.unique(amounts, return_inverse=True)[1]
    numbers = np.full(len(cells), np.median(ranks))
    numbers[is_known] = ranks
    reading = f"{ranks.max() + 1:,} distinct {'numbers' if dates is None else 'dates'}"
    codes = _shared_codes(np.where(is_known, numbers, -1))
    if codes.max() >= MOST_NAMES or _are_mostly_single(codes):
        return Control(column, reading, numbers, None if is_known.all() else is_known.astype(int))
    return Control(column, reading, numbers, codes)
