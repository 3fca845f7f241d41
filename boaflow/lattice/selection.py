"""Lists of only some concepts: by the size of their intents, or the maximal ones."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import taken
from boaflow.lattice.clarify import Clarified, clarify
from boaflow.lattice.order import clarify_for_order
from boaflow.lattice.support import fewest_objects
from boaflow.lattice.walk.cover_walker import CoverWalker
from boaflow.lattice.walk.walker import WHOLE, Concepts, Span, Walker, unwalked_concepts
from flowcore.errors import UserError, shown


def _filtered(concepts: Concepts, is_kept: np.ndarray) -> Concepts:
    return Concepts(*(taken(sets, np.flatnonzero(is_kept)) for sets in concepts))


@dataclass(frozen=True)
class Selection:
    """Sizes count attributes. An intent is maximal if no larger one has the minimum support, which is at least 1."""

    min_size: int = 0
    max_size: int | None = None
    maximal: bool = False

    def __post_init__(self) -> None:
        for name, size in (("min_size", self.min_size), ("max_size", self.max_size or 0)):
            if not (isinstance(size, Integral) and size >= 0):
                raise UserError(f"{name} is {shown(size)}; give a number of attributes")
        if self.max_size is not None and self.min_size > self.max_size:
            raise UserError(f"min_size is {self.min_size}, and max_size only {self.max_size}; mend one of them")

    def table(self, context: Context, min_support: float, extents: bool = True) -> Clarified:
        if self.maximal:
            table = clarify_for_order(context, max(fewest_objects(min_support, len(context.objects)), 1))
        else:
            table = clarify(context, min_support, may_flip=extents and self.max_size is None)
        return table if self.max_size is None else table._replace(most_columns=min(int(self.max_size), table.width))

    def walker(self, table: Clarified, span: Span = WHOLE, extents: bool = True, limit: float = np.inf) -> Walker:
        if self.maximal:
            return CoverWalker(table, span, rows=extents, limit=limit)
        return Walker(table, span, lists=True, rows=extents, limit=limit)

    def _by_size(self, concepts: Concepts) -> Concepts:
        if not self.min_size and self.max_size is None:
            return concepts
        sizes, largest = concepts.intents.sizes, np.inf if self.max_size is None else self.max_size
        return _filtered(concepts, (self.min_size <= sizes) & (sizes <= largest))

    def take(self, walker: Walker) -> Concepts:
        """The selected ones of the concepts that the walker has listed since the last take."""
        concepts = walker.take_listed()
        if isinstance(walker, CoverWalker):
            concepts = _filtered(concepts, walker.take_supports()[1] < walker.table.min_support)
        return self._by_size(concepts)

    def unwalked(self, table: Clarified) -> list[Concepts]:
        return list(map(self._by_size, unwalked_concepts(table)))


ALL = Selection()
