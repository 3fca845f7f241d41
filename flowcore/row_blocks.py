"""Long sequences, a bounded part at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np


def row_blocks[Sliceable: Sequence[Any] | np.ndarray](items: Sliceable, size: int) -> list[Sliceable]:
    return [items[start : start + size] for start in range(0, len(items), size)]  # type: ignore[misc]


def batched_by_size[Item](items: Iterable[Item], size: Callable[[Item], float], enough: float) -> Iterator[list[Item]]:
    """Each batch ends as soon as its items' sizes add up to `enough`."""
    batch, total = [], 0.0
    for item in items:
        batch.append(item)
        if (total := total + size(item)) >= enough:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch


def slices_by_size(sizes: np.ndarray, enough: float) -> Iterator[slice]:
    """As `batched_by_size`, for items whose sizes are all known."""
    before, start = np.concatenate([[0], np.cumsum(sizes, dtype=float)]), 0
    while start < len(sizes):
        stop = min(max(int(np.searchsorted(before, before[start] + enough)), start + 1), len(sizes))
        yield slice(start, stop)
        start = stop


def blocks_by_size[Sliceable: Sequence[Any] | np.ndarray](
    items: Sliceable, sizes: Iterable[float], enough: float
) -> list[Sliceable]:
    return [items[block] for block in slices_by_size(np.fromiter(sizes, float), enough)]  # type: ignore[misc]
