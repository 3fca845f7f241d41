"""Which rows or columns a lattice needs: those that neither repeat another nor are an intersection of others."""

import numpy as np

from boaflow.contexts.sets import Sets, classes_of_equal_sets, taken, transposed
from flowcore.kernels import compiled, inlined, work_slices


def distinct_sets(sets: Sets) -> np.ndarray:
    """The numbers of the sets that equal no earlier one."""
    return classes_of_equal_sets(sets, True)[1]


@inlined
def _members(sets: Sets, number: int) -> np.ndarray:
    return sets.items[sets.starts[number] : sets.starts[number + 1]]


@compiled
def _holds(members: np.ndarray, item: int) -> bool:
    low, high = 0, len(members)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if members[middle] < item else (low, middle)
    return low < len(members) and members[low] == item


@compiled
def _holds_all(members: np.ndarray, items: np.ndarray) -> bool:
    held = 0
    while held < len(items) and _holds(members, items[held]):
        held += 1
    return held == len(items)


@compiled
def _sifted(items: np.ndarray, members: np.ndarray, keep_members: bool) -> np.ndarray:
    kept, count = np.empty(len(items), np.int32), 0
    for item in items:
        kept[count] = item
        count += _holds(members, item) == keep_members
    return kept[:count]


@compiled
def _is_intersection(sets: Sets, own: int, candidates: np.ndarray, signatures: np.ndarray) -> bool:
    """Of its proper supersets, which are all among the candidates."""
    members = _members(sets, own)
    surplus = members[:0]  # once a superset is found: what all those so far have beyond the members
    for other in candidates:
        if other <= own or signatures[own] & ~signatures[other]:
            continue
        larger, is_first = _members(sets, other), len(surplus) == 0
        # The surplus is tried first because it is soon small, which keeps a chain of sets from taking cubic time.
        if (is_first or not _holds_all(larger, surplus)) and _holds_all(larger, members):
            surplus = _sifted(larger, members, False) if is_first else _sifted(surplus, larger, True)
            if len(surplus) == 0:
                return True
    return False


@compiled
def _find_intersections(sets: Sets, holders: Sets, signatures: np.ndarray, first: int, found: np.ndarray) -> None:
    """For the sets from `first` on. They are distinct and stand by rising size, so a superset comes later."""
    for own in range(first, first + len(found)):
        candidates = _members(holders, len(holders.starts) - 2)
        for item in _members(sets, own):
            if holders.starts[item + 1] - holders.starts[item] < len(candidates):
                candidates = _members(holders, item)
        found[own - first] = _is_intersection(sets, own, candidates, signatures)


def _signatures(sets: Sets) -> np.ndarray:
    """Each set folded into 64 bits. A superset has all the bits of its subsets."""
    signatures, filled = np.zeros(len(sets.sizes), np.int64), sets.sizes > 0
    signatures[filled] = np.bitwise_or.reduceat(np.int64(1) << (sets.items & 63), sets.starts[:-1][filled])
    return signatures


def irreducible_sets(sets: Sets, universe: int) -> np.ndarray:
    """The numbers of those distinct sets that are no intersection of others. The universe is that of none."""
    order = np.argsort(sets.sizes, kind="stable")
    sets, count = taken(sets, order), len(order)
    # Each item's holders, and then all sets, which are the candidates of the empty set.
    starts, owners = transposed(sets, universe)
    holders = Sets(np.append(starts, len(owners) + count), np.append(owners, np.arange(count, dtype=np.int32)))
    signatures, is_intersection = _signatures(sets), np.zeros(count, bool)
    for part in work_slices(count, int(np.diff(starts).max(initial=0))):
        _find_intersections(sets, holders, signatures, part.start, is_intersection[part])
    return np.sort(order[~is_intersection & (sets.sizes < universe)])
