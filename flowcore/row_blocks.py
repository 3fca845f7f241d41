"""Long sequences, a bounded part at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Sliceable = TypeVar("Sliceable", bound=Sequence[Any] | np.ndarray)


def row_blocks(items: Sliceable, size: int) -> list[Sliceable]:
    return [items[start : start + size] for start in range(0, len(items), size)]  # type: ignore[misc]


def batched_by_size(items: Iterable[Item], size: Callable[[Item], float], enough: float) -> Iterator[list[Item]]:
    """Each batch ends as soon as its items' sizes add up to `enough`."""
    batch, total = [], 0.0
    for item in items:
        batch.append(item)
        if (total := total + size(item)) >= enough:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch


def blocks_by_size(items: Sliceable, sizes: Iterable[float], enough: float) -> list[Sliceable]:
    """As `batched_by_size`, in slices."""
    stops = list(accumulate(map(len, batched_by_size(sizes, float, enough))))
    return [items[start:stop] for start, stop in pairwise([0, *stops])]  # type: ignore[misc]
