"""Counts, lists and co-intent similarity, on one core."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from boaflow.contexts.context import as_context
from boaflow.lattice.clarify import clarify
from boaflow.lattice.estimate import QUICK_EFFORT, check_feasible
from boaflow.lattice.limits import MOST_CONCEPTS
from boaflow.lattice.selection import Selection
from boaflow.lattice.similarity import clarify_for_pairs, new_pair_counts, similarity
from boaflow.lattice.walk.walker import Concepts, Walker

_QUICK_CONCEPTS = 5e7


def _finish(walker: Walker) -> int:
    """Walk to the end and return the count. Work that proves long is first estimated, to refuse it early."""
    if not walker.run(QUICK_EFFORT, _QUICK_CONCEPTS):
        check_feasible(walker.table, walker.limit)
        walker.run()
    return walker.count


def count_concepts(context: Any, min_support: float = 0, max_concepts: float = MOST_CONCEPTS) -> int:
    """The number of concepts with at least `min_support` objects, top and bottom included.

    A `min_support` below 1 is a share of the objects. A lattice that is estimated to have more than `max_concepts`
    is refused.

    >>> count_concepts([[1, 0], [0, 1]])
    4
    """
    return _finish(Walker(clarify(as_context(context), min_support), limit=max_concepts))


def concept_batches(context: Any, min_support: float = 0, extents: bool = True, **selection: Any) -> Iterator[Concepts]:
    """The concepts as arrays, some thousands at a time: the fast way to read many.

    With `extents=False` the extents are left empty, which is faster when they are large. `selection` is as for
    `concepts`.
    """
    wanted = Selection(**selection)
    walker = wanted.walker(wanted.table(as_context(context), min_support, extents), extents=extents)
    yield from (wanted.take(walker) for _ in walker.slices())
    yield from wanted.unwalked(walker.table)


def concepts(
    context: Any, min_support: float = 0, *, min_size: int = 0, max_size: int | None = None, maximal: bool = False
) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """Each concept with at least `min_support` objects, lazily, as tuples of names: (extent, intent).

    The sizes bound the number of attributes. `maximal` keeps the intents that lie in no other with enough objects.

    >>> from boaflow import Context
    >>> sorted(concepts(Context([[1, 0], [1, 1]], ["duck", "swan"], ["swims", "white"])))
    [(('duck', 'swan'), ('swims',)), (('swan',), ('swims', 'white'))]
    """
    context = as_context(context)
    for extents, intents in concept_batches(
        context, min_support, min_size=min_size, max_size=max_size, maximal=maximal
    ):
        yield from zip(extents.named(context.objects), intents.named(context.attributes), strict=True)


def co_intent(context: Any, min_support: float = 0, max_concepts: float = MOST_CONCEPTS) -> np.ndarray:
    """For each pair of attributes, `2 n(a, b) / (n(a) + n(b))`, or 1 if both counts are 0.

    `n` counts the intents that hold the attributes and whose extent is not empty.
    """
    table = clarify_for_pairs(as_context(context), min_support)
    counts = new_pair_counts(table)
    _finish(Walker(table, pairs=counts, limit=max_concepts))
    return similarity(counts, table)
