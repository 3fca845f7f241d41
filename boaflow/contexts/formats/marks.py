"""What a cell can say: a cross, a blank, or something else."""

import re
from collections.abc import Iterable

# The ways of marking a cell, each as (crosses, blanks). One table keeps to one way.
_MARKINGS = [
    ({"1", "x", "×"}, {"0", "", ".", "-"}),
    ({"1", "✓", "✔"}, {"0", "", ".", "-", "✗", "✘"}),  # beside a tick, an x could mean no
    *(
        ({cross}, {blank, ""})
        for cross, blank in map(
            str.split, ["true false", "yes no", "y n", "t f", "wahr falsch", "vrai faux", "verdadero falso"]
        )
    ),
]
_CROSSES = set().union(*(crosses for crosses, _ in _MARKINGS))
_MARKS = _CROSSES.union(*(blanks for _, blanks in _MARKINGS))
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")


def as_number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def _plain(cell: str) -> str:
    """In lower case, and with any spelling of 0 or 1 as the digit."""
    number = as_number(cell)
    return "0" if number == 0 else "1" if number == 1 else cell.lower()


def is_mark(cell: str) -> bool:
    return _plain(cell) in _MARKS


def is_cross(cell: str) -> bool:
    return _plain(cell) in _CROSSES


def are_marks(cells: Iterable[str]) -> bool:
    """All of them, and all in one way."""
    words = set()
    for cell in set(cells):
        if (word := _plain(cell)) not in _MARKS:
            return False
        words.add(word)
    return any(words <= crosses | blanks for crosses, blanks in _MARKINGS)


def spell_blanks(cells: Iterable[str]) -> bool:
    """Whether a blank is written as something, such as 0, so that an empty row or column says nothing."""
    return any(cell and is_mark(cell) and not is_cross(cell) for cell in set(cells))
