"""The size of a lattice without walking it, and where its work lies."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from boaflow.contexts.context import as_context
from boaflow.lattice.clarify import Clarified, clarify
from boaflow.lattice.walk.sampling import Sample, sample_tree
from boaflow.lattice.walk.state import new_walk
from boaflow.lattice.walk.walker import Span, Walker, with_more_room
from flowcore.errors import UserError
from flowcore.statistics import margin

_EXACT_EFFORT, _SAMPLING_EFFORT, _GLANCE_EFFORT = 200_000_000, 1_500_000_000, 20_000_000
_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 2000
_FAR_PAST = 1000


class Estimate(NamedTuple):
    """A number of concepts and its 95% interval, which has no width if the count is `exact`."""

    value: float
    low: float
    high: float
    exact: bool = False

    @classmethod
    def counted(cls, concepts: int) -> "Estimate":
        return cls(float(concepts), float(concepts), float(concepts), True)

    def __str__(self) -> str:
        value, low, high = (
            f"{number:.0f}" if number < 1e15 else f"{number:.3g}" for number in (self.value, self.low, self.high)
        )
        return f"{value} (exact)" if self.exact else f"{value} (95% interval {low} to {high})"


@dataclass(frozen=True)
class Survey:
    """Independent samples of one tree."""

    table: Clarified
    samples: list[Sample]
    pairs: np.ndarray
    """Estimated co-intent counts, if they were asked for."""

    @property
    def concepts(self) -> float:
        return float(np.mean([sample.concepts for sample in self.samples])) + self.table.has_empty_extent

    @property
    def effort(self) -> float:
        return float(np.mean([sample.efforts.sum() for sample in self.samples]))

    def estimate(self) -> Estimate:
        """A t interval on the logarithm of the mean, which leans upward as the samples do."""
        value = self.concepts
        if not np.isfinite(value):
            return Estimate(value, float(np.finfo(float).max), value)
        factor = float(np.exp(margin(np.array([sample.concepts / value for sample in self.samples]))))
        return Estimate(value, value / factor, value * factor)

    def _weighted_paths(self) -> Iterator[tuple[tuple[int, ...], float]]:
        for sample in self.samples:
            paths: list[tuple[int, ...]] = [()]
            for parent, column in zip(sample.parents[1:].tolist(), sample.columns[1:].tolist(), strict=True):
                paths.append((*paths[parent], column))
            yield from zip(paths[1:], sample.efforts[1:].tolist(), strict=True)

    def spans(self, count: int) -> list[Span]:
        """Cut the tree into at most `count` spans, as a sample sort picks its pivots.

        Their efforts shrink evenly, from twice the mean to almost none, so that workers finish together.
        """
        nodes = sorted(self._weighted_paths())
        before = np.cumsum([0.0] + [effort for _, effort in nodes])
        cuts = np.searchsorted(before, before[-1] * (1 - (np.arange(1, count) / count) ** 2))
        starts = sorted({(0,)} | {nodes[cut][0] for cut in cuts if cut < len(nodes)})
        return [Span(*ends) for ends in pairwise([*starts, ()])]


def survey(
    table: Clarified, seed: int, effort: int, fewest: int, pairs: bool = False, enough: float = np.inf
) -> Survey:
    """Sample for about this much effort, but no further once a sample has passed `enough` concepts."""
    walk = new_walk(*table.rows, table.width, table.min_support, False, False, pairs)
    samples: list[Sample] = []
    while len(samples) < fewest or (walk.cursor["effort"][0] < effort and len(samples) < _MOST_SAMPLES):
        kept = walk.pairs.copy()
        sample = sample_tree(walk, np.random.default_rng([seed, len(samples)]), float(enough))
        if not sample.complete:  # draw the same sample again, so that needing room biases nothing
            walk = with_more_room(walk)._replace(pairs=kept)
            continue
        samples.append(sample)
        if sample.concepts > enough:
            break
    return Survey(table, samples, walk.pairs / len(samples))


def too_many(concepts: str, limit: float) -> UserError:
    return UserError(
        f"the context has {concepts} concepts, over the limit of {limit:.3g}; "
        "raise --max-concepts, set --min-support, or use --estimate"
    )


def glance(table: Clarified, seed: int, limit: float) -> Survey:
    """A rough size, cut short once it is far past `limit`."""
    return survey(table, seed, _GLANCE_EFFORT, 1, enough=_FAR_PAST * limit)


def check_feasible(table: Clarified, limit: float) -> Survey:
    """Refuse a lattice that is estimated to have more than `limit` concepts."""
    found = glance(table, 0, limit)
    # A long job, or one near the limit, deserves a closer look.
    if found.concepts <= _FAR_PAST * limit and (found.effort > 200 * _GLANCE_EFFORT or 2 * found.concepts > limit):
        found = survey(table, 0, int(min(found.effort / 100, _SAMPLING_EFFORT / 2)), 2, enough=_FAR_PAST * limit)
    if found.concepts > limit:
        was_cut_short = found.samples[-1].concepts > _FAR_PAST * limit
        raise too_many(f"{'probably over' if was_cut_short else 'about'} {found.concepts:.2g}", limit)
    return found


def sampled(table: Clarified, seed: int, pairs: bool = False) -> Survey:
    return survey(table, seed, _SAMPLING_EFFORT, _FEWEST_SAMPLES, pairs)


def estimate_concepts(context: Any, seed: int = 0, min_support: int = 0) -> Estimate:
    """The number of concepts, without bias and in a second or two. A lattice that is quick to count is counted."""
    table = clarify(as_context(context), min_support)
    walker = Walker(table)
    walker.advance(_EXACT_EFFORT)
    if walker.finished:
        return Estimate.counted(walker.found + table.has_empty_extent)
    return sampled(table, seed).estimate()
