"""The line diagram of some concepts of a context."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets
from boaflow.diagram.dot import as_dot
from boaflow.diagram.geometry import count_crossings
from boaflow.diagram.labels import reduced_labels
from boaflow.diagram.layout import layout
from boaflow.diagram.scene import Scene
from boaflow.diagram.svg import as_svg
from boaflow.diagram.tikz import as_tikz
from flowcore.errors import UserError

MOST_EDGES = 20_000
"""Counting crossings, and keeping nodes clear of edges, take time that grows with the square of the edges."""


class TooManyEdges(UserError):
    """Over `MOST_EDGES`."""


@dataclass(frozen=True, eq=False, repr=False)
class LineDiagram(Scene):
    """Every edge is straight and goes upward. None touches a third node, and no label overlaps a label or a node."""

    context: Context
    extents: Sets
    intents: Sets

    @cached_property
    def crossings(self) -> int:
        """The number of pairs of edges that cross."""
        return count_crossings(self.positions, self.edges)

    def svg(self) -> str:
        return as_svg(self)

    def dot(self) -> str:
        return as_dot(self)

    def tikz(self) -> str:
        return as_tikz(self)

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return f"<LineDiagram of {len(self.positions):,} concepts and {len(self.edges):,} edges>"


def line_diagram(
    context: Context, extents: Sets, intents: Sets, edges: np.ndarray, numbers: Iterable[int] | None = None
) -> LineDiagram:
    """Lay out any concepts, of which each comes after all above it. `edges` are their covers, as (lower, upper).

    Their `numbers` are their positions, unless others are given.
    """
    edges = np.array(edges, np.int64, order="C").reshape(-1, 2)
    lower, upper = edges.T
    if (lower <= upper).any():
        raise ValueError("each edge must be (lower, upper), and a concept must come after all above it")
    if len(edges) > MOST_EDGES:
        raise TooManyEdges(
            f"the diagram would have {len(edges):,} edges, over the limit of {MOST_EDGES:,}; draw fewer concepts"
        )
    labels = reduced_labels(context, extents, intents, edges)
    sizes = np.array([(label.width, label.height) for pair in labels for label in pair], float).reshape(-1, 2, 2)
    numbers = list(range(len(labels)) if numbers is None else numbers)
    return LineDiagram(*layout(edges, sizes), edges, labels, numbers, context, extents, intents)
