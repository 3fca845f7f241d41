"""Labelled contexts in batches of one shape."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

COLUMNS = ["split", "objects", "attributes", "table", "co_intent", "concepts"]


class Batch(NamedTuple):
    tables: np.ndarray
    co_intent: np.ndarray
    concepts: np.ndarray


def rows[AnyBatch: tuple[Any, ...]](batch: AnyBatch, chosen: np.ndarray | slice) -> AnyBatch:
    return type(batch)(*(part[chosen] for part in batch))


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


def batch_counts[AnyBatch: tuple[Any, ...]](groups: Sequence[AnyBatch], sizes: Sequence[int]) -> list[int]:
    return [-(-len(group[0]) // size) for group, size in zip(groups, sizes, strict=True)]


def epoch_batches[AnyBatch: tuple[Any, ...]](
    groups: Sequence[AnyBatch], sizes: Sequence[int], random: np.random.Generator
) -> Iterator[AnyBatch]:
    """Every context once, in batches of up to its group's size."""
    plan = [
        (group, chosen)
        for group, count in zip(groups, batch_counts(groups, sizes), strict=True)
        for chosen in np.array_split(random.permutation(len(group[0])), count)
    ]
    for position in random.permutation(len(plan)):
        yield rows(*plan[position])
