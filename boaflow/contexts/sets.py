"""Lists of sets of small integers, stored as compressed sparse rows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from flowcore.bits import prefetch
from flowcore.kernels import compiled, inlined

_SETS_AHEAD = 12
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Sets(NamedTuple):
    """Set `k` is `items[starts[k]:starts[k + 1]]`. `starts` is int64 and `items` int32."""

    starts: np.ndarray
    items: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def members(self, number: int) -> np.ndarray:
        return self.items[self.starts[number] : self.starts[number + 1]]

    def part(self, block: slice) -> Sets:
        """The sets from `block.start` up to `block.stop`."""
        starts = self.starts[block.start : block.stop + 1]
        return Sets(starts - starts[0], self.items[starts[0] : starts[-1]])

    def named(self, names: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
        """Each set as a tuple of names."""
        members = tuple(map(names.__getitem__, self.items.tolist()))
        return (members[start:stop] for start, stop in pairwise(self.starts.tolist()))


def all_of(count: int) -> Sets:
    """The one set of the first `count` items."""
    return Sets(np.array((0, count), np.int64), np.arange(count, dtype=np.int32))


def joined(parts: Sequence[Sets]) -> Sets:
    """The sets of all the parts, one part after another."""
    offsets = np.cumsum([0, *(len(part.items) for part in parts)], dtype=np.int64)
    starts = (part.starts[1:] + offset for part, offset in zip(parts, offsets, strict=False))
    items = (part.items for part in parts)
    return Sets(np.concatenate([offsets[:1], *starts]), np.concatenate([np.empty(0, np.int32), *items]))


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
        prefetch(sets.items, sets.starts[chosen[min(k + _SETS_AHEAD, len(chosen) - 1)]])
        source, target = sets.items[sets.starts[old] :], items[starts[k] : starts[k + 1]]
        for place in range(len(target)):
            target[place] = source[place]
    return Sets(starts, items)


@inlined
def mixed(code: np.uint64, value: int) -> np.uint64:
    """One step of a hash."""
    return (code ^ code >> np.uint64(29) ^ np.uint64(value)) * _MIX


@inlined
def _are_equal(sets: Sets, first: int, second: int) -> bool:
    size = sets.starts[first + 1] - sets.starts[first]
    if size != sets.starts[second + 1] - sets.starts[second]:
        return False
    differences = 0
    for k in range(size):
        differences += sets.items[sets.starts[first] + k] != sets.items[sets.starts[second] + k]
    return differences == 0


@compiled
def classes_of_equal_sets(sets: Sets, merge: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each set's class of equal sets, and the first member of each class."""
    count = len(sets.starts) - 1
    class_of, firsts = np.arange(count), np.arange(count)
    if not merge:
        return class_of, firsts
    table, classes = np.full(2 * count + 1, -1), 0
    for own in range(count):
        code = _MIX
        for k in range(sets.starts[own], sets.starts[own + 1]):
            code = mixed(code, sets.items[k])
        slot = np.int64(code >> np.uint64(16)) % len(table)
        while table[slot] >= 0 and not _are_equal(sets, own, firsts[table[slot]]):
            slot = (slot + 1) % len(table)
        if table[slot] < 0:
            table[slot], firsts[classes] = classes, own
            classes += 1
        class_of[own] = table[slot]
    return class_of, firsts[:classes]


def _mask(chosen: np.ndarray, count: int) -> np.ndarray:
    mask = np.zeros(count, bool)
    mask[chosen] = True
    return mask


def restricted(sets: Sets, kept: np.ndarray, universe: int) -> Sets:
    """Each set's share of the `kept` items, which must rise, and which are renumbered from 0."""
    is_kept = _mask(kept, universe)
    places = np.flatnonzero(is_kept[sets.items])
    number_of = np.cumsum(is_kept, dtype=np.int32) - 1
    return Sets(np.searchsorted(places, sets.starts).astype(np.int64), number_of[sets.items[places]])


def sets_holding(sets: Sets, wanted: np.ndarray, universe: int) -> np.ndarray:
    """The numbers of the sets that hold all the `wanted` items, which must rise."""
    return np.flatnonzero(restricted(sets, wanted, universe).sizes == len(wanted))


def common_items(sets: Sets, chosen: np.ndarray, universe: int) -> np.ndarray:
    """The intersection of the chosen sets. That of none is the universe."""
    return np.flatnonzero(np.bincount(taken(sets, chosen).items, minlength=universe) == len(chosen))
