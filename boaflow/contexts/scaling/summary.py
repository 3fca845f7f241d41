"""What scaling made of each column, in words."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from flowcore.errors import counted, first_few, shown

LEFT_OUT, NAMES = "left out", "names"
_MOST_LINES, _MOST_ATTRIBUTES, _LONGEST_LINE = 8, 4, 200


class ScaledColumn(NamedTuple):
    """An entry of `Context.scaling`. As a text, it is one line."""

    column: str
    scale: str
    """The name of a scale, or `left out`, or `names` for the column that names the objects."""
    attributes: tuple[str, ...] = ()
    missing: int = 0
    """How many objects have no value, and so none of the attributes."""
    note: str = ""
    """Where the thresholds came from, or why the column was left out."""

    def __str__(self) -> str:
        text = f"{self.column}: {'names the objects' if self.scale == NAMES else self.scale}"
        text += f", {self.note}" if self.note else ""
        text += f", {self.missing:,} missing" if self.missing else ""
        return text + (f": {first_few(self.attributes, _MOST_ATTRIBUTES)}" if self.attributes else "")


def _line(text: str) -> str:
    text = " ".join(text.split())
    return "  " + (text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 3] + "...")


def notice(scaling: Sequence[ScaledColumn]) -> str:
    """A line for each of the first columns, and one for all the others."""
    attributes = sum(len(one.attributes) for one in scaling)
    lines, others = list(map(str, scaling[:_MOST_LINES])), scaling[_MOST_LINES:]
    if others:
        counts = [f"{count:,} {scale}" for scale, count in Counter(one.scale for one in others).items()]
        lines.append(f"and {counted(len(others), 'more column')}: {', '.join(counts)}")
    if unused := [shown(one.column) for one in others if not one.attributes]:
        lines.append(f"of those, no attribute comes from {first_few(unused)}")
    opening = f"{counted(len(scaling), 'column')} scaled into {counted(attributes, 'attribute')}"
    return "\n".join([opening, *map(_line, lines)])
