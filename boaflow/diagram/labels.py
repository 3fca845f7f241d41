"""Reduced labels: which names stand at a concept, and the lines of text that show them. Lengths are in points."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets
from flowcore.report.plots import short

FONT_SIZE, LINE_HEIGHT = 10, 12
_LONGEST_NAME, _LONGEST_WORD, _LETTERS_IN_LINE = 80, 30, 19
_UNBROKEN, _GLUE = re.compile(r"[≥≤<>] | of [\d,]+\)"), "\0"
"""A sign stays with its number. No name has the glue, which cannot be printed."""
# Helvetica's widths in thousandths of the font's size. Arial and Liberation Sans have the same.
_LETTERS_BY_WIDTH = {
    222: "'ijl",
    278: " !,./:;I[\\]ft|",
    333: '"()-`r{}',
    389: "*",
    500: "Jcksvxyz^",
    556: "#$0123456789?L_abdeghnopqu",
    584: "+<=>~≤≥≠×−±",
    611: "FTZß",
    667: "&ABEKPSVXY",
    722: "CDHNRUw",
    778: "GOQ",
    833: "Mm",
    944: "%W",
    1000: "@…—",
}
_WIDTHS = {letter: width for width, letters in _LETTERS_BY_WIDTH.items() for letter in letters}


def _letter_width(letter: str) -> int:
    if unicodedata.category(letter) == "Mn":
        return 0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1000
    return _WIDTHS.get(letter) or _WIDTHS.get(unicodedata.normalize("NFD", letter)[0], 620)


def text_width(text: str) -> float:
    return round(max(sum(map(_letter_width, text)), 200) * FONT_SIZE / 1000, 1)


class Label(NamedTuple):
    """A label without lines has no size."""

    lines: tuple[str, ...]

    @property
    def width(self) -> float:
        return max(map(text_width, self.lines), default=0)

    @property
    def height(self) -> float:
        return LINE_HEIGHT * len(self.lines)


def as_bits(sets: Sets, universe: int) -> np.ndarray:
    """A row of bytes for each set, lowest bit first, with the members that are below `universe`."""
    bits = np.zeros((len(sets.sizes), -(-universe // 8)), np.uint8)
    for row, start, stop in zip(bits, sets.starts, sets.starts[1:], strict=False):
        members, is_member = sets.items[start:stop], np.zeros(universe, bool)
        is_member[members[members < universe]] = True
        row[:] = np.packbits(is_member, bitorder="little")
    return bits


def name_as_text(name: Any, longest: int) -> str:
    return short(str(name), longest) or '""'


def _wrapped(names: list[str]) -> list[str]:
    """With commas between the names. Only a name that is too long for a line is broken."""
    lines: list[str] = []
    for name in [*(name + "," for name in names[:-1]), *names[-1:]]:
        if lines and len(lines[-1]) + len(name) < _LETTERS_IN_LINE:
            lines[-1] += " " + name
        else:
            # A name or a word that is only a little too long reads better whole.
            longest_word = min(max(map(len, name.split())), _LONGEST_WORD)
            width = max(_LETTERS_IN_LINE, longest_word)
            glued = _UNBROKEN.sub(lambda match: match[0].replace(" ", _GLUE), name)
            parts = textwrap.wrap(glued, width) if len(name) > width + 4 else [name]
            lines += [part.replace(_GLUE, " ") for part in parts]
    return lines


def _label(members: np.ndarray, text_of: Callable[[int], str], kind: str, most_names: int, most_lines: int) -> Label:
    """All the names, or else the first ones and a count of the others, or else only a count."""
    if len(members) <= most_names:
        texts = list(map(text_of, members.tolist()))
        if len(lines := _wrapped(texts)) <= most_lines or len(texts) == 1:
            return Label(tuple(lines))
        for shown in range(len(texts) - 1, 0, -1):
            if len(lines := _wrapped(texts[:shown])) < most_lines:
                return Label((*lines, f"and {len(texts) - shown} more"))
    return Label((f"{len(members):,} {kind}",))


def _own_members(sets: Sets, heirs: np.ndarray, sources: np.ndarray, universe: int) -> Iterator[np.ndarray]:
    """Those that each set does not inherit. Set `heirs[k]` inherits from set `sources[k]`."""
    whole = as_bits(sets, universe)
    own = whole.copy()
    for heir, source in zip(heirs, sources, strict=True):
        own[heir] &= ~whole[source]
    return (np.flatnonzero(np.unpackbits(row, bitorder="little")) for row in own)


def reduced_labels(context: Context, extents: Sets, intents: Sets, edges: np.ndarray) -> list[tuple[Label, Label]]:
    """For each concept, the attributes that no concept above it has, and the objects that none below it has."""
    (height, width), (lower, upper) = context.shape, edges.T
    column_supports = np.bincount(context.rows.items, minlength=width)
    are_row_numbers = all(isinstance(name, Integral) and name == row for row, name in enumerate(context.objects))

    def attribute_text(support: int, attribute: int) -> str:
        # Where its own concept is left out, a bare name would seem to imply all that is above it.
        text, whole = name_as_text(context.attributes[attribute], _LONGEST_NAME), column_supports[attribute]
        return text if support == whole else f"{text} ({support:,} of {whole:,})"

    def object_text(row: int) -> str:
        return f"#{row}" if are_row_numbers else name_as_text(context.objects[row], _LONGEST_NAME)

    # Among thousands of names, or of row numbers, a count says more than a list.
    most_attributes, most_objects = (
        3 if are_many else 40 for are_many in (width > 500, height > 500 or are_row_numbers)
    )
    most_lines = 8 if len(intents.sizes) <= 100 else 3
    own = _own_members(intents, lower, upper, width), _own_members(extents, upper, lower, height)
    return [
        (
            _label(attributes, partial(attribute_text, support), "attributes", most_attributes, most_lines),
            _label(objects, object_text, "objects", most_objects, most_lines),
        )
        for support, attributes, objects in zip(extents.sizes.tolist(), *own, strict=True)
    ]
