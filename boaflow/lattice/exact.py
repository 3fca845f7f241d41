"""Counts, lists and co-intent similarity, on one core."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from boaflow.contexts.context import Context, as_context
from boaflow.contexts.sets import all_of
from boaflow.lattice.clarify import Clarified, clarify
from boaflow.lattice.estimate import check_feasible, too_many
from boaflow.lattice.walk.walker import Concepts, Walker
from flowcore.errors import UserError
from flowcore.kernels import compiled

MOST_CONCEPTS, MOST_LISTED = 1e11, 1e8
MOST_PAIRED_ATTRIBUTES = 20_000
_UNCHECKED_EFFORT, _UNCHECKED_CONCEPTS = 4e9, 5e7


def finish(walker: Walker, max_concepts: float) -> int:
    """Walk to the end and return the count. Work that proves long is first checked against the limit."""
    if not walker.run(_UNCHECKED_CONCEPTS, _UNCHECKED_EFFORT):
        check_feasible(walker.table, max_concepts)
        walker.run(max_concepts)
    if (count := walker.found + walker.table.has_empty_extent) > max_concepts:
        raise too_many(f"at least {count:,}", max_concepts)
    return count


def count_concepts(context: Any, min_support: int = 0, max_concepts: float = MOST_CONCEPTS) -> int:
    """The number of concepts with at least `min_support` objects, top and bottom included.

    A lattice that is estimated to have more than `max_concepts` is refused.

    >>> count_concepts([[1, 0], [0, 1]])
    4
    """
    return finish(Walker(clarify(as_context(context), min_support)), max_concepts)


def unwalked_concepts(table: Clarified) -> list[Concepts]:
    """The concept without rows, if there is one."""
    if not table.has_empty_extent:
        return []
    nothing, everything = all_of(0), all_of(len(table.column_class))
    return [Concepts(everything, nothing) if table.flipped else Concepts(nothing, everything)]


def listed(walker: Walker) -> Iterator[Concepts]:
    while not walker.finished:
        walker.advance()
        yield walker.take_listed()


def concept_batches(context: Any, min_support: int = 0, extents: bool = True) -> Iterator[Concepts]:
    """The concepts as arrays, some thousands at a time: the fast way to read many.

    With `extents=False` the extents are left empty, which is faster when they are large.
    """
    table = clarify(as_context(context), min_support, may_flip=extents)
    yield from listed(Walker(table, lists=True, rows=extents))
    yield from unwalked_concepts(table)


def concepts(context: Any, min_support: int = 0) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """Each concept with at least `min_support` objects, lazily, as tuples of names: (extent, intent).

    >>> sorted(concepts(Context([[1, 0], [1, 1]], ["duck", "swan"], ["swims", "white"])))
    [(('duck', 'swan'), ('swims',)), (('swan',), ('swims', 'white'))]
    """
    context = as_context(context)
    for extents, intents in concept_batches(context, min_support):
        yield from zip(extents.named(context.objects), intents.named(context.attributes), strict=True)


def check_pairs(context: Context) -> None:
    if (width := len(context.attributes)) > MOST_PAIRED_ATTRIBUTES:
        raise UserError(
            f"the co-intent matrix of {width:,} attributes needs {8 * width**2 / 2**30:.0f} GiB; "
            f"keep at most {MOST_PAIRED_ATTRIBUTES:,} attributes"
        )


def clarify_for_pairs(context: Context, min_support: int = 0) -> Clarified:
    check_pairs(context)
    return clarify(context, min_support, may_flip=False)


@compiled
def similarity(pairs: np.ndarray, class_of: np.ndarray) -> np.ndarray:
    """Co-intent similarity of the attributes, from a walk's counts for their classes."""
    matrix = np.empty((len(class_of), len(class_of)))
    for i, a in enumerate(class_of):
        for j, b in enumerate(class_of):
            either = pairs[a, a] + pairs[b, b]
            matrix[i, j] = 2 * (pairs[a, b] + pairs[b, a]) / either if a != b and either else 1
    return matrix


def co_intent(context: Any, min_support: int = 0, max_concepts: float = MOST_CONCEPTS) -> np.ndarray:
    """For each pair of attributes, `2 n(a, b) / (n(a) + n(b))`, or 1 if both counts are 0.

    `n` counts the intents that hold the attributes and whose extent is not empty.
    """
    walker = Walker(clarify_for_pairs(as_context(context), min_support), pairs=True)
    finish(walker, max_concepts)
    return similarity(walker.pairs, walker.table.column_class)
