"""What every format draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boaflow.diagram.geometry import label_offset
from boaflow.diagram.labels import FONT_SIZE, LINE_HEIGHT, Label, text_width

COLOURS = ("#0b5fa5", "#1c2430")
"""Of the labels above and below nodes, and of those halves of their nodes."""
EDGE_COLOUR = "#7b8594"


class Line(NamedTuple):
    """A line of a label. `x` is its middle and `y` its baseline."""

    node: int
    end: int
    text: str
    x: float
    y: float
    width: float


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """Lengths are in points, from the top left."""

    positions: np.ndarray
    """(concepts, 2): x and y."""
    sides: np.ndarray
    """(concepts, 2): -1, 0 or 1 for a label that is left of its node, centred on it, or right of it."""
    width: int
    height: int
    edges: np.ndarray
    labels: Sequence[tuple[Label, Label]]
    """Each concept's attributes and objects."""
    numbers: list[int]
    """What each concept is called."""

    def lines(self) -> Iterator[Line]:
        for node, ((x, y), sides) in enumerate(zip(self.positions.tolist(), self.sides.tolist(), strict=True)):
            for end, (label, side) in enumerate(zip(self.labels[node], sides, strict=True)):
                dx, dy = label_offset(label.width, label.height, end, side)
                baseline = y + dy - label.height / 2 + 0.93 * FONT_SIZE
                for row, text in enumerate(label.lines):
                    # A label at one side is flush with its node.
                    middle = x + dx - side * (label.width - (width := text_width(text))) / 2
                    yield Line(node, end, text, middle, baseline + row * LINE_HEIGHT, width)
