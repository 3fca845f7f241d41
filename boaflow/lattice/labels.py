"""All of a context's training labels, from one walk."""

from dataclasses import dataclass

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets
from boaflow.lattice.estimate import Estimate, sampled
from boaflow.lattice.exact import clarify_for_pairs, similarity, unwalked_concepts
from boaflow.lattice.walk.walker import Walker


@dataclass(frozen=True)
class Labels:
    concepts: Estimate
    co_intent: np.ndarray
    intents: list[Sets] | None
    """In batches; None if there are too many."""


def label(context: Context, max_intents: int, max_exact: float, seed: int) -> Labels:
    """Intents are kept up to `max_intents` concepts. Past `max_exact`, the count and co-intent are estimated."""
    table = clarify_for_pairs(context)
    walker = Walker(table, lists=max_intents > 0, pairs=True)
    intents = []
    while not walker.finished and walker.found <= min(max_intents - 1, max_exact):
        walker.advance()
        intents.append(walker.take_intents())
    if not walker.finished:
        walker.stop_listing()
        walker.advance()
    if not walker.finished:
        sample = sampled(table, seed, pairs=True)
        if sample.concepts > max_exact:
            return Labels(sample.estimate(), similarity(sample.pairs, table.column_class), None)
    while not walker.finished:
        walker.advance()
    count = walker.found + table.has_empty_extent
    intents += [concept.intents for concept in unwalked_concepts(table)]
    matrix = similarity(walker.pairs, table.column_class)
    return Labels(Estimate.counted(count), matrix, intents if count <= max_intents else None)
