"""From the names of objects or attributes to their positions, and back."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from flowcore.errors import UserError, choices, shown

Names = Iterable[Hashable] | Hashable
"""Several names, or a single one that is a text or a number."""
_MOST_COMPARED = 20_000  # a suggestion from among a million names would take seconds


def positions_of(given: Names, names: Sequence[Any], kind: str) -> np.ndarray:
    """Every position that bears one of the given names, in rising order."""
    listed = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    try:
        wanted = dict.fromkeys(listed)
    except TypeError as error:
        raise UserError(f"an {kind}'s name is a text, a number or a tuple; give a flat list of names") from error
    positions = [position for position, name in enumerate(names) if name in wanted]
    found = set(map(names.__getitem__, positions))
    # Numbers in a file become texts, and a command line has only texts, so 7 and "7" find each other.
    if spelt := dict.fromkeys(str(name) for name in wanted if name not in found):
        others = {position: text for position, text in enumerate(map(str, names)) if text in spelt}
        found = set(others.values())
        if unknown := [text for text in spelt if text not in found]:
            advice = choices(unknown[0], map(str, islice(names, _MOST_COMPARED))) if names else "there are none"
            raise UserError(f"the context has no {kind} {shown(unknown[0])}; {advice}")
        positions = sorted({*positions, *others})
    return np.array(positions, np.int64)


def names_at(positions: np.ndarray, names: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(map(names.__getitem__, positions.tolist()))


def made_distinct(names: Sequence[str]) -> list[str]:
    """A name's repeats become `name (2)`, `name (3)` and so on."""
    used, last_number, distinct = set(names), dict[str, int](), []
    for name in names:
        number, new = last_number.get(name, 0) + 1, name
        if number > 1:
            while (new := f"{name} ({number})") in used:
                number += 1
        last_number[name] = number
        distinct.append(new)
    return distinct
