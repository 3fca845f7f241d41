"""Concepts with their order."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from boaflow.contexts.context import Context, as_context
from boaflow.contexts.names import Names
from boaflow.contexts.sets import Sets, common_items, joined, sets_from_pairs, taken
from boaflow.lattice.derivation import Derivation
from boaflow.lattice.limits import MOST_DRAWN, MOST_KEPT, MOST_ORDERED, RANKINGS, advising
from boaflow.lattice.most_stable import most_stable
from boaflow.lattice.order import Order, clarify_for_order, covers_among, find_order
from boaflow.lattice.stability import measure
from flowcore.errors import UserError, choices, shown

if TYPE_CHECKING:
    import pandas as pd

    from boaflow.diagram.line_diagram import LineDiagram

Concept = tuple[tuple[Any, ...], tuple[Any, ...]]


class NamedConcepts(Sequence[Concept]):
    """Each (extent, intent) is made when it is read."""

    def __init__(self, lattice: ConceptLattice) -> None:
        self._lattice = lattice

    def __len__(self) -> int:
        return len(self._lattice)

    def _named(self, positions: np.ndarray) -> Iterator[Concept]:
        context = self._lattice.context
        for extents, intents in self._lattice.batches(positions):
            yield from zip(extents.named(context.objects), intents.named(context.attributes), strict=True)

    def __getitem__(self, index: Any) -> Any:
        positions = range(len(self))[index]
        if isinstance(positions, range):
            return list(self._named(np.arange(positions.start, positions.stop, positions.step)))
        return next(self._named(np.array([positions])))

    def __iter__(self) -> Iterator[Concept]:
        return self._named(np.arange(len(self)))

    def __repr__(self) -> str:
        return f"<{len(self):,} concepts>"


class ConceptLattice:
    """Get one from `concept_lattice`. A concept goes by its position in `concepts`, which is by falling support.

    `edges` has a row (lower, upper) for each concept and each that is directly above it. `support`, `delta` and
    `stability` have a value for each concept, and `intents` has the positions of its attributes.
    """

    def __init__(self, context: Context, order: Order, skips_concepts: bool = False) -> None:
        """With `skips_concepts`, the ends of an edge may have concepts between them that were not kept."""
        self.context, self._skips_concepts = context, skips_concepts
        self.intents, self.support, self.edges = order

    def __len__(self) -> int:
        return len(self.support)

    def __repr__(self) -> str:
        return f"<ConceptLattice of {len(self):,} concepts and {len(self.edges):,} edges>"

    @property
    def concepts(self) -> NamedConcepts:
        return NamedConcepts(self)

    @cached_property
    def _derivation(self) -> Derivation:
        return Derivation(self.context)

    def batches(self, positions: np.ndarray) -> Iterator[tuple[Sets, Sets]]:
        """The extents and intents of these concepts, as positions, a bounded part at a time."""
        intents = taken(self.intents, positions)
        for block, extents in self._derivation.extents(intents, self.support[positions]):
            yield extents, intents.part(block)

    @cached_property
    def delta(self) -> np.ndarray:
        """The fewest objects that one more attribute takes from each concept; for the bottom, its support."""
        largest_cover = np.full(len(self), -1)
        if not self._skips_concepts:
            np.maximum.at(largest_cover, self.edges[:, 1], self.support[self.edges[:, 0]])
        delta, lowest = self.support - largest_cover, np.flatnonzero(largest_cover < 0)
        delta[lowest] = measure(self.context, taken(self.intents, lowest), self.support[lowest], stability=False).delta
        return delta

    @cached_property
    def stability(self) -> np.ndarray:
        """The share of the subsets of each concept's extent that have its intent."""
        return measure(self.context, self.intents, self.support).stability

    def _checked(self, concept: int) -> int:
        if isinstance(concept, bool) or not (isinstance(concept, Integral) and -len(self) <= concept < len(self)):
            raise UserError(f"there is no concept {shown(concept)}; give its number, which is below {len(self):,}")
        return int(concept) % len(self)

    def _positions(self, concepts: Iterable[int]) -> np.ndarray:
        listed = concepts if isinstance(concepts, Iterable) else [concepts]
        return np.fromiter(map(self._checked, listed), np.int64)

    @cached_property
    def _uppers(self) -> Sets:
        return sets_from_pairs(self.edges[:, 0], self.edges[:, 1], len(self))

    @cached_property
    def _lowers(self) -> Sets:
        return sets_from_pairs(self.edges[:, 1], self.edges[:, 0], len(self))

    def upper_neighbours(self, concept: int) -> list[int]:
        return self._uppers.members(self._checked(concept)).tolist()

    def lower_neighbours(self, concept: int) -> list[int]:
        return self._lowers.members(self._checked(concept)).tolist()

    def _reached(self, neighbours: Sets, concept: int) -> list[int]:
        is_reached, latest = np.zeros(len(self), bool), np.array([self._checked(concept)])
        while len(latest):
            next_to = np.unique(taken(neighbours, latest).items)
            is_reached[latest := next_to[~is_reached[next_to]].astype(np.int64)] = True
        return np.flatnonzero(is_reached).tolist()

    def above(self, concept: int) -> list[int]:
        """All the more general concepts."""
        return self._reached(self._uppers, concept)

    def below(self, concept: int) -> list[int]:
        """All the more specific concepts."""
        return self._reached(self._lowers, concept)

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A random key for each attribute, the intents' sums of keys in rising order, and whose they are."""
        keys = np.random.default_rng(0).integers(0, 2**64, len(self.context.attributes), np.uint64)
        running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(keys[self.intents.items])])
        owners = np.argsort(sums := np.diff(running[self.intents.starts]))
        return keys, sums[owners], owners

    def _with_intent(self, intent: np.ndarray) -> int | None:
        keys, sums, owners = self._index
        alike = owners[slice(*(np.searchsorted(sums, keys[intent].sum(), side) for side in ("left", "right")))]
        return next((own for own in alike.tolist() if np.array_equal(self.intents.members(own), intent)), None)

    def _of_objects(self, objects: np.ndarray) -> int | None:
        return self._with_intent(common_items(self.context.rows, objects, len(self.context.attributes)))

    def _of_attributes(self, attributes: np.ndarray) -> int | None:
        return self._of_objects(common_items(self._derivation.columns, attributes, len(self.context.objects)))

    def object_concept(self, objects: Names) -> int | None:
        """The lowest concept that has this object, or these. Here and below, None if that concept was not kept."""
        return self._of_objects(self.context.object_positions(objects))

    def attribute_concept(self, attributes: Names) -> int | None:
        """The highest concept that has this attribute, or these."""
        return self._of_attributes(self.context.attribute_positions(attributes))

    def meet(self, *concepts: int) -> int | None:
        """The highest concept that is below or equal to them all."""
        return self._of_attributes(taken(self.intents, self._positions(concepts)).items)

    def join(self, *concepts: int) -> int | None:
        """The lowest concept that is above or equal to them all."""
        return self._with_intent(common_items(self.intents, self._positions(concepts), len(self.context.attributes)))

    def diagram(self, concepts: Iterable[int] | None = None) -> LineDiagram:
        """The line diagram of all the concepts, or of these. A notebook shows it."""
        from boaflow.diagram.line_diagram import line_diagram

        positions = np.arange(len(self)) if concepts is None else np.unique(self._positions(concepts))
        if len(positions) > MOST_DRAWN:
            raise UserError(
                f"a diagram can show {MOST_DRAWN:,} concepts, not {len(positions):,}; set `top` or `min_support`"
            )
        extents, intents = joined([extents for extents, _ in self.batches(positions)]), taken(self.intents, positions)
        edges = covers_among(intents, len(self.context.attributes))
        return line_diagram(self.context, extents, intents, edges, positions.tolist())

    def to_frame(self) -> pd.DataFrame:
        """A row for each concept, at its position: extent, intent, support, delta and stability."""
        import pandas as pd

        frame = pd.DataFrame(list(self.concepts), columns=["extent", "intent"]).rename_axis("concept")
        return frame.assign(support=self.support, delta=self.delta, stability=self.stability)

    def to_networkx(self) -> Any:
        """A `DiGraph` whose edges point up. Its nodes are the positions, with the columns of `to_frame` as data."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(self.to_frame().to_dict("index").items())
        graph.add_edges_from(self.edges.tolist())
        return graph


def concept_lattice(
    context: Any,
    min_support: float = 0,
    *,
    top: int | None = None,
    by: str = "stability",
    max_concepts: float = MOST_ORDERED,
) -> ConceptLattice:
    """The concepts with at least `min_support` objects, and their order.

    With `top`, only so many are kept: the highest `by` "stability" or "delta". The edges are then those of the order
    among these. A lattice of over `max_concepts` is refused, and so is a search for the top that meets as many.

    >>> lattice = concept_lattice(Context([[1, 0], [1, 1]], ["duck", "swan"], ["swims", "white"]))
    >>> list(lattice.concepts), lattice.edges.tolist()
    ([(('duck', 'swan'), ('swims',)), (('swan',), ('swims', 'white'))], [[1, 0]])
    """
    context = as_context(context)
    if by not in RANKINGS:
        raise UserError(f"unknown ranking {shown(by)}; {choices(str(by), RANKINGS)}")
    if top is None:
        with advising("raise --max-concepts, or set --min-support or --top"):
            return ConceptLattice(context, find_order(clarify_for_order(context, min_support), max_concepts))
    if not (isinstance(top, Integral) and 1 <= top <= MOST_KEPT):
        raise UserError(f"top is {shown(top)}; give a whole number from 1 to {MOST_KEPT:,}, or set min_support")
    return ConceptLattice(context, most_stable(context, int(top), by, min_support, max_concepts), skips_concepts=True)
