"""Two measures of how little a concept depends on single objects.

An attribute outside the intent is lacked by some of the extent's objects: its *gap*. A subset of the extent has the
same intent just if it meets every gap. *Stability* (Kuznetsov, 2007) is the share of such subsets, and Δ is the size of
the smallest gap (Buzmakov, Kuznetsov and Napoli, 2014), so the stability is at most `1 - 2**-Δ`.

The share that meets gaps `D[:n]` is 1 less the sum over `i` of `2**-len(D[i])` times the share that meets each
`D[j] - D[i]` with `j < i`. That recursion ends where its terms are negligible.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets
from boaflow.lattice.derivation import Derivation
from flowcore.bits import ZERO, bit, popcount, words_for
from flowcore.kernels import compiled, step

_LONGEST_GAP = 46
_NEGLIGIBLE = 0.5**_LONGEST_GAP
_HALVINGS = 0.5 ** np.arange(_LONGEST_GAP + 1)
_MOST_EFFORT, _EFFORT_PER_SLICE = 300_000_000, 50_000_000
_DEEPEST = _LONGEST_GAP // 2 + 2  # a gap of one object meets no other, so each level quarters a term at least


class Measures(NamedTuple):
    delta: np.ndarray
    stability: np.ndarray


class _Terms(NamedTuple):
    """Per level of the recursion."""

    gaps: np.ndarray  # bitsets of objects
    sizes: np.ndarray
    counts: np.ndarray
    next_gap: np.ndarray
    weights: np.ndarray
    in_two: np.ndarray  # scratch: the objects that are in several gaps


@step
def _swap(gaps: np.ndarray, sizes: np.ndarray, a: int, b: int) -> None:
    sizes[a], sizes[b] = sizes[b], sizes[a]
    for k in range(gaps.shape[1]):
        gaps[a, k], gaps[b, k] = gaps[b, k], gaps[a, k]


@step
def _keep_minimal(gaps: np.ndarray, sizes: np.ndarray, count: int) -> int:
    """Drop the gaps that hold another, and sort the rest by size. Returns how many are left."""
    kept = 0
    while kept < count:
        smallest = kept
        for other in range(kept + 1, count):
            smallest = other if sizes[other] < sizes[smallest] else smallest
        _swap(gaps, sizes, kept, smallest)
        left = kept + 1
        for other in range(kept + 1, count):
            lacking = ZERO
            for k in range(gaps.shape[1]):
                lacking |= gaps[kept, k] & ~gaps[other, k]
                gaps[left, k] = gaps[other, k]
            sizes[left] = sizes[other]
            left += lacking != ZERO
        kept, count = kept + 1, left
    return kept


@step
def _enter_level(t: _Terms, level: int, count: int, weight: float) -> int:
    """A gap that shares no object with another is met independently, and becomes a factor. Returns the effort."""
    gaps, sizes = t.gaps[level], t.sizes[level]
    minimal = _keep_minimal(gaps, sizes, count)
    for k in range(gaps.shape[1]):
        in_one = in_two = ZERO
        for gap in range(minimal):
            in_two |= in_one & gaps[gap, k]
            in_one |= gaps[gap, k]
        t.in_two[k] = in_two
    kept = 0
    for gap in range(minimal):
        shared = ZERO
        for k in range(gaps.shape[1]):
            shared |= gaps[gap, k] & t.in_two[k]
        if shared == ZERO:
            weight *= 1 - _HALVINGS[sizes[gap]]
        else:
            _swap(gaps, sizes, kept, gap)
            kept += 1
    t.counts[level], t.next_gap[level], t.weights[level] = kept, 0, weight
    return 20 + (count + minimal * minimal) * gaps.shape[1]


@step
def _earlier_gaps_less(t: _Terms, level: int, missed: int, weight: float) -> int:
    """Write them to the next level, but for those that no longer matter. Returns how many there are."""
    count = 0
    for gap in range(missed):
        size = 0
        for k in range(t.gaps.shape[2]):
            t.gaps[level + 1, count, k] = word = t.gaps[level, gap, k] & ~t.gaps[level, missed, k]
            size += popcount(word)
        t.sizes[level + 1, count] = size
        count += abs(weight) * _HALVINGS[size] >= _NEGLIGIBLE
    return count


@step
def _share_meeting(t: _Terms, count: int) -> tuple[float, int]:
    """Of the gaps at level 0; NaN if that is too much work. Also returns the effort."""
    level, effort = 0, _enter_level(t, 0, count, 1.0)
    total = t.weights[0]
    while level >= 0 and effort < _MOST_EFFORT:
        missed = t.next_gap[level]
        if missed == t.counts[level] or abs(t.weights[level]) * _HALVINGS[t.sizes[level, missed]] < _NEGLIGIBLE:
            level -= 1
            continue
        t.next_gap[level] += 1
        weight = -t.weights[level] * _HALVINGS[t.sizes[level, missed]]
        effort += missed + _enter_level(t, level + 1, _earlier_gaps_less(t, level, missed, weight), weight)
        level += 1
        total += t.weights[level]
    return (max(total, 0.0) if level < 0 else np.nan), effort


@compiled
def _terms_of(rows: Sets, extent: np.ndarray, attributes: np.ndarray, tally: np.ndarray, gap_of: np.ndarray) -> _Terms:
    """With the gaps of these attributes at level 0. Only the objects that are in some gap get a bit."""
    count, objects = len(attributes), 0
    sizes = np.empty((_DEEPEST, count), np.int64)
    for gap, attribute in enumerate(attributes):
        gap_of[attribute], sizes[0, gap] = gap, len(extent) - tally[attribute]
    words = words_for(min(len(extent), sizes[0].sum()))
    gaps, last_holder = np.empty((_DEEPEST, count, words), np.uint64), np.full(count + 1, -1)
    gaps[0] = ZERO
    for own in extent:
        for attribute in rows.items[rows.starts[own] : rows.starts[own + 1]]:
            last_holder[gap_of[attribute]] = own
        word, lacked = min(objects >> 6, words - 1), ZERO
        for gap in range(count):
            mask = bit(objects) * np.uint64(last_holder[gap] != own)
            gaps[0, gap, word] |= mask
            lacked |= mask
        objects += lacked != ZERO
    for attribute in attributes:
        gap_of[attribute] = -1
    counts, next_gap = np.empty((2, _DEEPEST), np.int64)
    return _Terms(gaps, sizes, counts, next_gap, np.empty(_DEEPEST), np.empty(words, np.uint64))


@compiled
def _measure(rows: Sets, width: int, extents: Sets, first: int, delta: np.ndarray, stability: np.ndarray) -> int:
    """Fill in `delta`, and `stability` unless it is empty, from concept `first` for a slice. Returns the next one."""
    tally, gap_of, touched = np.zeros(width, np.int32), np.full(width, -1, np.int32), np.empty(width + 1, np.int32)
    near, concept, effort = np.empty(width + 1, np.int32), first, 0
    while concept < len(delta) and effort < _EFFORT_PER_SLICE:
        extent, count = extents.items[extents.starts[concept] : extents.starts[concept + 1]], 0
        for own in extent:
            effort += rows.starts[own + 1] - rows.starts[own]
            for attribute in rows.items[rows.starts[own] : rows.starts[own + 1]]:
                touched[count] = attribute
                count += tally[attribute] == 0
                tally[attribute] += 1
        smallest, gaps = len(extent), 0
        for attribute in touched[:count]:
            size = len(extent) - int(tally[attribute])
            if size:
                smallest, near[gaps] = min(smallest, size), attribute
                gaps += size <= _LONGEST_GAP
        delta[concept] = smallest
        if len(stability) and gaps:
            stability[concept], spent = _share_meeting(_terms_of(rows, extent, near[:gaps], tally, gap_of), gaps)
            effort += spent
        elif len(stability):
            # An attribute that none of the objects has is lacked by all.
            stability[concept] = 1 - 0.5**smallest if len(extent) and count < width else 1
        for attribute in touched[:count]:
            tally[attribute] = 0
        concept += 1
    return concept


def _measures_by_block(context: Context, intents: Sets, support: np.ndarray, stability: bool) -> Iterator[Measures]:
    for _, extents in Derivation(context).extents(intents, support):
        count, done = len(extents.starts) - 1, 0
        found = Measures(np.empty(count, np.int64), np.empty(count * stability))
        while done < count:
            done = _measure(context.rows, len(context.attributes), extents, done, *found)
        yield found


def measure(context: Context, intents: Sets, support: np.ndarray, stability: bool = True) -> Measures:
    """Of the concepts with these intents. Without `stability`, that array is left empty."""
    nothing = Measures(np.empty(0, np.int64), np.empty(0))
    blocks = [nothing, *_measures_by_block(context, intents, support, stability)]
    return Measures(*map(np.concatenate, zip(*blocks, strict=True)))
