"""All of a context's training labels, from one walk."""

from functools import cache
from typing import NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets, all_of
from boaflow.lattice.estimate import Estimate, glance, sampled
from boaflow.lattice.exact import clarify_for_pairs, similarity
from boaflow.lattice.walk.walker import Walker

_every_attribute = cache(all_of)


class Labels(NamedTuple):
    concepts: Estimate
    co_intent: np.ndarray
    intents: list[Sets] | None
    """In batches; None if there are too many."""


def label(context: Context, max_intents: int, max_exact: float, seed: int) -> Labels:
    """Intents are kept up to `max_intents` concepts. Slow lattices past `max_exact` are sampled."""
    table = clarify_for_pairs(context)
    walker = Walker(table, lists=max_intents > 0, pairs=True, rows=False)
    intents = []
    while not walker.finished:
        walker.advance()
        intents.append(walker.take_intents())
        if not walker.finished and walker.found >= max_intents:
            walker.stop_listing()
            walker.advance()
            break
    if not walker.finished and glance(table, seed, max_exact).concepts > max_exact / 2:
        sample = sampled(table, seed, pairs=True)
        if sample.concepts > max_exact:
            return Labels(sample.estimate(), similarity(sample.pairs, table.column_class), None)
    walker.run()
    count = walker.found + table.has_empty_extent
    if table.has_empty_extent:
        intents.append(_every_attribute(len(context.attributes)))
    matrix = similarity(walker.pairs, table.column_class)
    return Labels(Estimate.counted(count), matrix, intents if count <= max_intents else None)
