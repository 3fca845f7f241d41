"""A many-valued column, whether it came from a file or a DataFrame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from boaflow.contexts.formats.marks import are_marks, as_number
from boaflow.contexts.names import made_distinct
from flowcore.errors import UserError, shown

MISSING = -1
_GAPS = {"", "?", "-", "--", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none"}


def is_gap(text: str) -> bool:
    """Whether a cell means "missing" among numbers, dates or marks. Among words, NA could be North America."""
    return text.lower() in _GAPS


def untitled(place: int) -> str:
    """What pandas calls a column whose header is blank."""
    return f"Unnamed: {place}"


def distinct_titles(headers: Iterable[str]) -> list[str]:
    return made_distinct([header or untitled(place) for place, header in enumerate(headers)])


def recoded(codes: np.ndarray, new_codes: Sequence[int] | np.ndarray) -> np.ndarray:
    """Each code's new one. A missing value stays so."""
    return np.append(np.asarray(new_codes, np.int32), np.int32(MISSING))[codes]


def kept_codes(codes: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """The codes once only some values are kept. The others become missing."""
    return recoded(codes, np.where(is_kept, is_kept.cumsum() - 1, MISSING))


def _meaning(text: str) -> float | str:
    number = as_number(text := text.strip())
    return text.casefold() if number is None else number


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    values: list[str] | np.ndarray
    """The distinct ones, in the order in which they first occur: texts, or an array of numbers."""
    codes: np.ndarray
    """Each object's place in `values`, or `MISSING`."""
    order: tuple[str, ...] = ()
    """Of ordered categories, from the lowest."""

    @classmethod
    def of_cells(cls, title: str, cells: Sequence[str]) -> Self:
        code_of = {"": MISSING}
        codes = np.fromiter((code_of.setdefault(cell, len(code_of) - 1) for cell in cells), np.int32, len(cells))
        return cls(title, list(code_of)[1:], codes)

    def without(self, missing: Any) -> Self:
        """With this cell, or these, as missing values. Letter case and the spelling of a number do not matter."""
        listed = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
        if not (unwanted := {_meaning(str(one)) for one in listed}):
            return self
        is_kept = np.array([_meaning(text) not in unwanted for text in self.texts], bool)
        values = list(compress(self.values, is_kept)) if isinstance(self.values, list) else self.values[is_kept]
        order = tuple(text for text in self.order if _meaning(text) not in unwanted)
        return replace(self, values=values, codes=kept_codes(self.codes, is_kept), order=order)

    @cached_property
    def texts(self) -> list[str]:
        """The values as a CSV file would have them."""
        return self.values if isinstance(self.values, list) else list(map(str, self.values.tolist()))

    @property
    def cells(self) -> list[str]:
        return list(map([*self.texts, ""].__getitem__, self.codes.tolist()))

    @property
    def filled(self) -> int:
        return int(np.count_nonzero(self.codes != MISSING))

    @property
    def is_distinct(self) -> bool:
        return len(self.values) == len(self.codes)

    @cached_property
    def holds_marks(self) -> bool:
        """Such as 0 and 1, or yes and no."""
        if not isinstance(self.values, list) and len(self.values) > 2:
            return False
        marks = [text for text in self.texts if not is_gap(text)]
        return bool(marks) and are_marks(marks)

    @property
    def subject(self) -> str:
        """The title as an attribute has it. A bare number would read as a claim, as in `0 ≥ 5`."""
        return self.title if as_number(self.title) is None else f"column {self.title}"

    def error(self, problem: str) -> UserError:
        return UserError(f"column {shown(self.title)} {problem}")
