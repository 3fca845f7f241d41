"""Labelled contexts in batches of one shape, augmented afresh each epoch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import entr

from boaflow.models import COUNT_UNIT

COLUMNS = ["split", "objects", "attributes", "table", "co_intent", "concepts"]
DUPLICATION, FLIP = 0.1, 0.01


class Batch(NamedTuple):
    tables: np.ndarray
    co_intent: np.ndarray
    concepts: np.ndarray

    def rows(self, chosen: np.ndarray | slice) -> "Batch":
        return Batch(*(part[chosen] for part in self))


def by_shape(contexts: pa.Table, split: str) -> list[Batch]:
    """One split of `boaflow generate`'s table, as one large batch for each shape."""
    contexts = contexts.filter(pc.field("split") == split)
    groups = []
    for height, width in sorted(
        {*zip(contexts["objects"].to_pylist(), contexts["attributes"].to_pylist(), strict=True)}
    ):
        part = contexts.filter((pc.field("objects") == height) & (pc.field("attributes") == width))
        tables, co_intent = (pc.list_flatten(part[name]).to_numpy() for name in ("table", "co_intent"))
        groups.append(
            Batch(tables.reshape(-1, height, width), co_intent.reshape(-1, width, width), part["concepts"].to_numpy())
        )
    return groups


def _duplicated_and_shuffled(random: np.random.Generator, contexts: int, size: int) -> np.ndarray:
    """For each context, its lines in a new order, each repeated a geometric number of times.

    The batch shares the total, so that it keeps one shape. Given their total, independent geometric counts
    are uniform over the ways to make it up, so each context still follows the paper's law exactly.
    """
    total = size + random.negative_binomial(size, 1 - DUPLICATION)
    starts_a_line = random.permuted(np.tile(np.arange(total - 1) < size - 1, (contexts, 1)), axis=1)
    lines = np.hstack([np.zeros((contexts, 1), int), starts_a_line.cumsum(axis=1)])
    return random.permuted(lines, axis=1)


def augmented(batch: Batch, random: np.random.Generator, flips: bool) -> Batch:
    """Duplication and shuffling keep the lattice, and the labels follow them. Flips make the labels wrong."""
    contexts, height, width = batch.tables.shape
    rows, columns = (_duplicated_and_shuffled(random, contexts, size) for size in (height, width))
    each = np.arange(contexts)[:, None, None]
    tables = batch.tables[each, rows[:, :, None], columns[:, None, :]]
    if flips:
        tables ^= random.random(tables.shape) < FLIP
    return Batch(tables, batch.co_intent[each, columns[:, :, None], columns[:, None, :]], batch.concepts)


def epoch_batches(groups: list[Batch], size: int, random: np.random.Generator, flips: bool) -> Iterator[Batch]:
    """Every context once, in batches of up to `size`."""
    plan = [
        (group, chosen)
        for group in groups
        for chosen in np.array_split(random.permutation(len(group.tables)), -(-len(group.tables) // size))
    ]
    for position in random.permutation(len(plan)):
        group, chosen = plan[position]
        yield augmented(group.rows(chosen), random, flips)


def batch_count(groups: list[Batch], size: int) -> int:
    return sum(-(-len(group.tables) // size) for group in groups)


def guessing_losses(groups: list[Batch]) -> dict[str, float]:
    """The losses of always answering the mean: the cheapest control for a loss curve."""
    density, co_intent, squares = (
        float(np.concatenate([measure(group).mean(axis=(1, 2)) for group in groups]).mean())
        for measure in (lambda one: one.tables, lambda one: one.co_intent, lambda one: one.co_intent**2)
    )
    return {
        "reconstruction": float(entr(density) + entr(1 - density)),
        "co_intent": squares - co_intent**2,
        "count": float(np.concatenate([group.concepts for group in groups]).var()) / COUNT_UNIT**2,
    }
