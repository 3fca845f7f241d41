"""Lists of sets of small integers, stored as compressed sparse rows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from flowcore.kernels import compiled


class Sets(NamedTuple):
    """Set `k` is `items[starts[k]:starts[k + 1]]`. `starts` is int64 and `items` int32."""

    starts: np.ndarray
    items: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def named(self, names: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
        """Each set as a tuple of names."""
        members = tuple(map(names.__getitem__, self.items.tolist()))
        return (members[start:stop] for start, stop in pairwise(self.starts.tolist()))


def all_of(count: int) -> Sets:
    """The one set of the first `count` items."""
    return Sets(np.array((0, count), np.int64), np.arange(count, dtype=np.int32))


def sets_from_pairs(owners: Sequence[int] | np.ndarray, items: Sequence[int] | np.ndarray, count: int) -> Sets:
    """`count` sorted sets, from pairs in any order and with any repeats."""
    pairs = np.sort(np.asarray(owners, np.int64) << 32 | np.asarray(items, np.int64))
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return Sets(np.searchsorted(pairs >> 32, np.arange(count + 1)).astype(np.int64), pairs.astype(np.int32))


@compiled
def sets_from_table(table: np.ndarray) -> Sets:
    starts = np.zeros(len(table) + 1, np.int64)
    items = np.empty(np.count_nonzero(table) + 1, np.int32)
    filled = 0
    for row in range(len(table)):
        for column in range(table.shape[1]):
            items[filled] = column
            filled += table[row, column]
        starts[row + 1] = filled
    return Sets(starts, items[:filled])


@compiled
def transposed(sets: Sets, universe: int) -> Sets:
    """For each item, the sorted numbers of the sets that hold it."""
    starts = np.zeros(universe + 2, np.int64)
    for item in sets.items:
        starts[item + 2] += 1
    for item in range(universe):
        starts[item + 2] += starts[item + 1]
    owners = np.empty(len(sets.items), np.int32)
    for owner in range(len(sets.starts) - 1):
        for k in range(sets.starts[owner], sets.starts[owner + 1]):
            slot = sets.items[k] + 1
            owners[starts[slot]] = owner
            starts[slot] += 1
    return Sets(starts[:-1], owners)


@compiled
def taken(sets: Sets, chosen: np.ndarray) -> Sets:
    """The chosen sets, in that order."""
    starts = np.zeros(len(chosen) + 1, np.int64)
    for k, old in enumerate(chosen):
        starts[k + 1] = starts[k] + sets.starts[old + 1] - sets.starts[old]
    items = np.empty(starts[-1], np.int32)
    for k, old in enumerate(chosen):
        source, target = sets.items[sets.starts[old] :], items[starts[k] : starts[k + 1]]
        for place in range(len(target)):
            target[place] = source[place]
    return Sets(starts, items)
