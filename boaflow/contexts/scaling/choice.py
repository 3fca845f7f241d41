"""Which scale each column is to get, as `--scale`, Python and job files say it.

The settings check a choice with this, so it must not load numba.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from numbers import Integral
from typing import Any, NamedTuple

from flowcore.delimited import plain_name
from flowcore.errors import UserError, choices, shown

ORDERED_SCALES = ("ordinal", "ordinal-down", "interordinal", "bins")
SCALES = ("auto", "nominal", *ORDERED_SCALES, "boolean", "skip")
_ALL_OTHERS = "*"
_MOST_GROUPS = 1000
_SCALE = rf"\s*(?P<name>{'|'.join(SCALES)})\s*(?:/(?P<groups>[^:]*)|=(?P<values>.*))?"
_EXAMPLES = "write a scale as in auto, age:ordinal, age:bins/4 or age:bins=18,65"


class Scale(NamedTuple):
    name: str
    groups: int | None = None
    """Cut at quantiles, into so many groups of about equal size."""
    values: tuple[str, ...] = ()
    """The thresholds, or for a column of words their order."""


def _unknown(name: object) -> UserError:
    return UserError(f"unknown scale {shown(name)}; {choices(str(name), SCALES).rstrip('?')}, and {_EXAMPLES}")


def _checked(name: str, detail: Any) -> Scale:
    """The detail is a number of groups or a list of values."""
    if name not in SCALES:
        raise _unknown(name)
    if detail is None:
        return Scale(name)
    if name not in ORDERED_SCALES:
        raise UserError(f"the scale {name} takes neither groups nor thresholds; leave them out, or choose bins")
    if isinstance(detail, str | Set | Mapping) or not isinstance(detail, Iterable):
        if not (isinstance(detail, Integral) and 2 <= int(detail) <= _MOST_GROUPS):
            raise UserError(f"{name} has {shown(detail)} groups; give 2 to {_MOST_GROUPS:,}, or a list of thresholds")
        return Scale(name, int(detail))
    values = tuple("" if isinstance(value, list | dict) else str(value).strip() for value in detail)
    if not (values and all(values)):
        raise UserError(f"{name} has an empty or nested value in its list; {_EXAMPLES}")
    return Scale(name, values=values)


def _from_text(text: str) -> Scale:
    if not (match := re.fullmatch(_SCALE, text, re.IGNORECASE)):
        raise _unknown(re.split("[=/]", text)[0] if ":" not in text else text)
    name, groups, values = match["name"].lower(), match["groups"], match["values"]
    if groups is not None:
        return _checked(name, int(groups) if re.fullmatch(r"\s*[0-9]{1,9}\s*", groups) else groups)
    if name == "bins" and values and (count := values.strip()).isdecimal() and count not in ("0", "1"):
        raise UserError(f"bins={count} could be a number of bins or one edge; write bins/{count} or bins={count}.0")
    return _checked(name, None if values is None else values.split(","))


def _scale(given: Any) -> Scale:
    if isinstance(given, str):
        return _from_text(given)
    if isinstance(given, Mapping) and len(given) == 1:
        return _checked(*next(iter(given.items())))
    if isinstance(given, Mapping | bool) or not isinstance(given, Iterable | Integral):
        raise _unknown(given)
    if not isinstance(given, Iterable):
        return _checked("bins", given)
    listed = given if isinstance(given, Set) else list(given)
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str) and given[0] in ORDERED_SCALES:
        return _checked(*given)
    return _checked("ordinal" if all(isinstance(value, str) for value in listed) else "bins", listed)


def _entries(given: Any) -> Iterator[tuple[str, Any]]:
    """Pairs of a column and its scale."""
    for entry in given if isinstance(given, list | tuple) else [given]:
        if isinstance(entry, Mapping):
            yield from ((str(column), scale) for column, scale in entry.items())
        elif not isinstance(entry, str):
            raise _unknown(entry)
        # A column's name and a time of day can both hold a colon.
        elif match := re.fullmatch(rf"(?:(?P<column>.*?):)??(?P<scale>{_SCALE})", entry, re.IGNORECASE):
            yield _ALL_OTHERS if match["column"] is None else match["column"], match["scale"]
        else:
            column, colon, scale = entry.rpartition(":")
            yield column if colon else _ALL_OTHERS, scale


class Choice(NamedTuple):
    default: Scale
    of_column: dict[str, Scale]

    @classmethod
    def of(cls, given: Any) -> Choice:
        """From `SCALE` or `COLUMN:SCALE`, from a mapping of columns to scales, or from a list of those."""
        scales: dict[str, Scale] = {}
        for column, written in _entries(given):
            try:
                scale = _scale(written)
            except UserError as error:
                raise UserError(f"column {shown(column)}: " * (column != _ALL_OTHERS) + str(error)) from None
            if scales.setdefault(column, scale) != scale:
                target = "all columns" if column == _ALL_OTHERS else f"column {shown(column)}"
                raise UserError(f"two scales are given for {target}; keep one, or write COLUMN:SCALE for another")
        return cls(scales.pop(_ALL_OTHERS, Scale("auto")), scales)

    @property
    def is_all_nominal(self) -> bool:
        """Then no cell is read as a number."""
        return self.default.name == "nominal" and not self.of_column

    def by_position(self, titles: Sequence[str]) -> dict[int, Scale]:
        """The scales of the columns that are named."""
        scales: dict[int, Scale] = {}
        for column, scale in self.of_column.items():
            if scales.setdefault(find_column(column, titles), scale) != scale:
                raise UserError(f"two scales are given for column {shown(column)}; keep one")
        return scales


def checked_scales(given: Any) -> list[Any]:
    """As a list of entries that JSON can hold. An empty one asks for no scaling."""
    entries = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    choice = Choice.of(entries)
    if all(isinstance(entry, str) for entry in entries):
        return entries
    scales = {_ALL_OTHERS: choice.default, **choice.of_column}
    return [{column: {name: groups or list(values) or None} for column, (name, groups, values) in scales.items()}]


def find_column(name: str, titles: Sequence[str]) -> int:
    """By its title, in any case and spacing if that leaves no doubt."""
    if name in titles:
        return titles.index(name)
    alike = [
        place for place, title in enumerate(titles) if plain_name(name) in map(plain_name, (title, f"column {title}"))
    ]
    if len(alike) != 1:
        raise UserError(f"the table has no column {shown(name)}; {choices(name, titles)}")
    return alike[0]
