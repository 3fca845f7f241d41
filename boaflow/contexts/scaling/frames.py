"""Scale a table that is in memory."""

import os
from collections.abc import Hashable, Mapping
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from boaflow.contexts.context import Context
from boaflow.contexts.files import read_context
from boaflow.contexts.scaling.auto import find_names_column
from boaflow.contexts.scaling.choice import Choice, checked_scales, find_column
from boaflow.contexts.scaling.column import MISSING, Column, distinct_titles, kept_codes, recoded
from boaflow.contexts.scaling.summary import notice
from boaflow.contexts.scaling.table import scale_columns
from flowcore.errors import UserError, first_line
from flowcore.progress import tell

_DURATIONS = {"days": 86_400, "h": 3600, "min": 60, "s": 1}
_TABLES = "give a DataFrame, an Arrow or Polars table, a dict of equally long columns or a 2-D array"


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, Context):
        raise UserError(f"a Context is scaled already; {_TABLES}")
    if hasattr(table, "tocoo"):
        raise UserError(f"a sparse matrix cannot be scaled; call Context on one of 0 and 1, or {_TABLES}")
    try:
        if hasattr(table, "to_pandas"):
            table = table.to_pandas()
        if table is not None:
            return pd.DataFrame(dict(table) if isinstance(table, Mapping) else table)
    except (ValueError, TypeError) as error:
        raise UserError(f"this is no table ({first_line(error)}); {_TABLES}") from error
    raise UserError(f"there is no table; {_TABLES}")


def _text(value: object) -> str:
    """As it would be read from a file."""
    return normalize("NFC", str(value).strip())


def _numbers(values: pd.Index, has_gaps: bool) -> np.ndarray:
    numbers = np.asarray(values.to_numpy(getattr(values.dtype, "numpy_dtype", None)))
    if numbers.dtype.kind != "f":
        return numbers
    if numbers.itemsize < 8:  # 4.3 in single precision is to stay 4.3, not become 4.300000190734863
        numbers = numbers.astype(str).astype(float)
    # pandas turns a column of integers into floats when one is missing.
    were_integers = has_gaps and np.all((numbers == np.floor(numbers)) & (np.abs(numbers) < 1e15))
    return numbers.astype(np.int64) if were_integers else numbers


def _as_in_a_file(series: pd.Series) -> pd.Series:
    """Periods become their first moments, and durations numbers with a unit."""
    if isinstance(series.dtype, pd.PeriodDtype):
        return series.dt.to_timestamp()
    if series.dtype.kind == "M" and hasattr(series.dt, "as_unit") and series.dt.unit == "ns":
        return series.dt.as_unit("us")
    if series.dtype.kind != "m":
        return series
    seconds = series.dt.total_seconds()
    unit, size = next(pair for pair in _DURATIONS.items() if pair[1] == 1 or not (seconds.dropna() % pair[1]).any())
    return (seconds / size).map(lambda number: f"{str(number).removesuffix('.0')} {unit}", na_action="ignore")


def _column(title: str, series: pd.Series) -> Column:
    series = _as_in_a_file(series)
    try:
        codes, values = series.factorize()
    except TypeError, NotImplementedError:  # lists and other cells that cannot be hashed
        codes, values = series.map(str, na_action="ignore").factorize()
    if values.dtype.kind in "iuf":
        numbers = _numbers(values, bool((codes == MISSING).any()))
        is_number = numbers == numbers  # Arrow keeps NaN apart from missing values
        return Column(title, numbers[is_number], kept_codes(codes, is_number))
    distinct = Column.of_cells(title, list(map(_text, values.astype(str) if values.dtype.kind == "M" else values)))
    is_ordered = isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered
    order = tuple(dict.fromkeys(map(_text, series.cat.categories))) if is_ordered else ()
    return Column(title, distinct.values, recoded(codes, distinct.codes), order)


def scale(frame: Any, scale: Any = "auto", *, names: Hashable | None = None, missing: Any = ()) -> Context:
    """Turn a table of numbers and categories into a context, and say on standard error how.

    `frame` is a DataFrame, an Arrow or Polars table, a dict of columns, a 2-D array, or the path of a file.
    `scale` is one scale for all columns, or a dict of some columns' scales, with `"*"` for the others (default: auto).
    The scales are auto, nominal, ordinal, ordinal-down, interordinal, bins, boolean and skip. `"bins/4"` cuts at
    quartiles, `"bins=18,65"` at those values, and `"ordinal=low,mid,high"` orders words.
    `names` is the column that names the objects, by default the index or a column of ids. `missing` lists the cells
    that mean no value, such as 99.

    >>> scale({"age": [9, 30, 70], "pet": ["cat", "dog", "cat"]}, {"age": "bins=18,65"}).attributes
    ['age < 18', '18 ≤ age < 65', 'age ≥ 65', 'pet=cat', 'pet=dog']
    """
    scale = checked_scales(scale) or "auto"
    if isinstance(frame, str | os.PathLike):
        return read_context(frame, scale=scale, names=None if names is None else str(names), missing=missing)
    choice, frame = Choice.of(scale), _as_frame(frame)
    titles = distinct_titles(map(_text, frame.columns))
    columns = [
        _column(title, series).without(missing) for title, (_, series) in zip(titles, frame.items(), strict=True)
    ]
    place = None if names is None else find_column(_text(names), titles)
    if place is None and frame.index.name is None and frame.index.dtype.kind in "iu":  # it only numbers the rows
        place = find_names_column(columns, choice.by_position(titles))
    context = scale_columns(columns, choice, place, frame.index)
    if not choice.is_all_nominal or (names is None and place is not None):
        tell(notice(context.scaling))
    return context
