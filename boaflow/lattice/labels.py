"""All of a context's training labels, from one walk."""

from functools import cache
from typing import NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets, all_of
from boaflow.lattice.estimate import Estimate, precise_samples, rough_samples
from boaflow.lattice.similarity import clarify_for_pairs, new_pair_counts, similarity
from boaflow.lattice.walk.walker import Walker

_UNSAMPLED_EFFORT = 50_000_000
_every_attribute = cache(all_of)


class Labels(NamedTuple):
    concepts: Estimate
    co_intent: np.ndarray
    intents: list[Sets] | None
    """In batches; None if there are too many."""


def label(context: Context, max_intents: int, max_exact: float, seed: int) -> Labels:
    """Intents are kept up to `max_intents` concepts. Slow lattices past `max_exact` are sampled."""
    table = clarify_for_pairs(context)
    counts = new_pair_counts(table)
    walker = Walker(table, lists=max_intents > 0, pairs=counts, rows=False)
    intents = []
    for _ in walker.slices():
        intents.append(walker.take_intents())
        if not walker.finished and walker.found >= max_intents:
            walker.stop_listing()
            break
    is_slow = not walker.finished and not walker.run(_UNSAMPLED_EFFORT)
    if is_slow and rough_samples(table, seed, max_exact).concepts > max_exact / 2:
        samples = precise_samples(table, seed, pairs=True)
        if samples.concepts > max_exact:
            counts[: table.width, : table.width] = samples.pairs
            return Labels(samples.estimate(), similarity(counts, table), None)
    walker.run()
    if table.has_empty_extent:
        intents.append(_every_attribute(len(context.attributes)))
    count = walker.count
    return Labels(Estimate.counted(count), similarity(counts, table), intents if count <= max_intents else None)
