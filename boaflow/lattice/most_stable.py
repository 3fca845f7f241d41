"""The most stable concepts, without walking the rest of the lattice, and the order among them."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets, all_of, joined, taken
from boaflow.lattice.limits import TooManyConcepts
from boaflow.lattice.order import Order, clarify_for_order, covers_among
from boaflow.lattice.stability import measure
from boaflow.lattice.support import fewest_objects
from boaflow.lattice.walk.cover_walker import CoverWalker
from boaflow.lattice.walk.covers import delta_support_rank
from boaflow.lattice.walk.walker import Walker
from flowcore.errors import UserError

_MOST_COMPARED, _EFFORT_OF_A_SMALL_LATTICE = 500_000, 100_000
_DIGITS = 9


class StabilityOutOfReach(UserError):
    """The ranking by stability is out of reach, though that by Δ is not."""


class _Ranked(NamedTuple):
    intents: Sets
    support: np.ndarray
    delta: np.ndarray

    @property
    def ranks(self) -> np.ndarray:
        return delta_support_rank(self.delta, self.support)

    def at(self, positions: np.ndarray) -> _Ranked:
        return _Ranked(taken(self.intents, positions), self.support[positions], self.delta[positions])


def _together(parts: list[_Ranked]) -> _Ranked:
    intents, *numbers = zip(*parts, strict=True)
    return _Ranked(joined(intents), *map(np.concatenate, numbers))


class _Search:
    """Branch and bound on Δ."""

    def __init__(
        self, context: Context, min_support: float, limit: float, on_progress: Callable[[int], object]
    ) -> None:
        # Δ depends on the columns below the minimum support too, so the walk must not drop them.
        self._table = clarify_for_order(context, 0, may_flip=False)
        self._least_rows = fewest_objects(min_support, len(context.objects))
        self._limit, self._on_progress = limit, on_progress
        self._least_rank = 0

    def _batches(self) -> Iterator[_Ranked]:
        """All the concepts of at least `_least_rank`, which the reader may raise as it goes, and some others."""
        walker = CoverWalker(self._table)
        walker.skip_below(self._least_rows, self._least_rank)
        for _ in walker.slices():
            if walker.found > self._limit:
                raise TooManyConcepts(
                    f"the search for the most stable concepts met over {self._limit:.3g}",
                    "raise --max-concepts or --min-support, or lower --top",
                )
            support, largest_cover = walker.take_supports()
            self._on_progress(len(support))
            yield _Ranked(walker.take_intents(), support, support - largest_cover)
            walker.skip_below(self._least_rows, self._least_rank)
        if self._table.has_empty_extent:
            yield _Ranked(all_of(len(self._table.column_class)), *np.zeros((2, 1), np.int64))

    def _reaching(self, concepts: _Ranked, rank: int) -> _Ranked:
        return concepts.at(np.flatnonzero((concepts.ranks >= rank) & (concepts.support >= self._least_rows)))

    def _best_met(self, floor: int, count: int) -> _Ranked:
        self._least_rank, to_reach = floor, 0
        best: list[_Ranked] = []
        for batch in self._batches():
            met = _together([*best, self._reaching(batch, to_reach)])
            best = [met.at(np.argsort(-met.ranks, kind="stable")[:count])]
            if len(best[0].support) == count:
                to_reach = int(best[0].ranks[-1]) + 1
                self._least_rank = max(floor, to_reach)
        return best[0]

    def _floors(self) -> list[int]:
        """Falling ranks: first by Δ, and then among the concepts whose Δ is 1 by support."""
        if Walker(self._table).run(_EFFORT_OF_A_SMALL_LATTICE):
            return [0]
        objects = len(self._table.row_class)
        steps = range(1, objects.bit_length())
        return [
            *(delta_support_rank((objects >> k) + 1, 0) for k in steps),
            *(delta_support_rank(1, objects - 2**k) for k in steps),
            0,
        ]

    def highest_deltas(self, count: int) -> _Ranked:
        """A walk starts among rare attributes, so it would find good bounds late. Each pass tries a lower floor."""
        reached = 0
        for floor in self._floors():
            best = self._best_met(floor := max(floor, reached), count)
            if len(best.support) == count and (reached := int(best.ranks[-1])) >= floor:
                break
        return best

    def with_delta(self, least: int) -> _Ranked:
        self._least_rank, found, count = delta_support_rank(least, 0), [], 0
        for batch in self._batches():
            found.append(self._reaching(batch, self._least_rank))
            if (count := count + len(found[-1].support)) > _MOST_COMPARED:
                raise StabilityOutOfReach(
                    f"over {_MOST_COMPARED:,} concepts could be among the most stable; give --by delta"
                )
        return _together(found)


def _comparable(stability: np.ndarray, delta: np.ndarray) -> np.ndarray:
    """Δ's bound stands in for the bottom's stability, which is 1 whatever its objects. Unknown ones rank last."""
    return np.nan_to_num(np.minimum(stability, 1 - 0.5**delta), nan=-1).round(_DIGITS)


def by_falling_stability(support: np.ndarray, delta: np.ndarray, stability: np.ndarray | None) -> np.ndarray:
    """Positions. Ties go to the higher Δ and then the higher support, which alone decide without `stability`."""
    return np.lexsort(
        [-delta_support_rank(delta, support), *([] if stability is None else [-_comparable(stability, delta)])]
    )


def _stabilities(context: Context, concepts: _Ranked) -> np.ndarray:
    stability = measure(context, concepts.intents, concepts.support).stability
    if np.isnan(stability).any():
        raise StabilityOutOfReach("the stability of some concepts is too costly to compute; give --by delta")
    return stability


def _highest_stabilities(context: Context, search: _Search, count: int) -> _Ranked:
    """A concept that is more stable than one of the highest Δ cannot have a much lower Δ."""
    by_delta = search.highest_deltas(count)
    if len(by_delta.support) < count:
        return by_delta
    to_beat = _comparable(_stabilities(context, by_delta), by_delta.delta).min()
    if to_beat == 1:
        return by_delta
    rivals = search.with_delta(math.ceil(-math.log2(min(1 - to_beat + 0.1**_DIGITS, 1))))
    return rivals.at(by_falling_stability(rivals.support, rivals.delta, _stabilities(context, rivals))[:count])


def most_stable(
    context: Context,
    count: int,
    by: str,
    min_support: float,
    limit: float,
    on_progress: Callable[[int], object] = lambda concepts: None,
) -> Order:
    """The first `count` of `by_falling_stability`. The search may meet `limit` concepts."""
    search = _Search(context, min_support, limit, on_progress)
    kept = search.highest_deltas(count) if by == "delta" else _highest_stabilities(context, search, count)
    kept = kept.at(np.argsort(-kept.support, kind="stable"))
    return Order(kept.intents, kept.support, covers_among(kept.intents, len(context.attributes)))
