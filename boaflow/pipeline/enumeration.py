"""Count or list one lattice with a progress bar: in this process if that is short, and otherwise on Ray."""

from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from boaflow.contexts.context import as_context
from boaflow.lattice.clarify import Clarified, clarify
from boaflow.lattice.estimate import TreeSamples, check_feasible
from boaflow.lattice.limits import MOST_CONCEPTS
from boaflow.lattice.selection import Selection
from boaflow.lattice.similarity import clarify_for_pairs, new_pair_counts, similarity
from boaflow.lattice.walk.state import EFFORT_PER_SLICE, NO_PAIRS
from boaflow.lattice.walk.walker import Concepts, Walker
from flowcore.location import PathLike
from flowcore.progress import progress_bar

_SHORT_EFFORT = 300_000_000
_WORTH_RAY_EFFORT = 12e9  # starting Ray and its workers takes several seconds
_MOST_COLUMNS_PAIRED_ON_RAY = 8192  # every worker holds all the counts: here, half a GiB


class Counts(NamedTuple):
    concepts: int
    co_intent: np.ndarray | None


def with_progress(walker: Walker, plan: TreeSamples, stage: str) -> Iterator[None]:
    with progress_bar(stage, round(plan.concepts), "concepts") as bar:
        for _ in walker.slices():
            bar.total = walker.found if walker.finished else max(bar.total, walker.found)
            bar.update(walker.found - bar.n)
            yield


def count_lattice(
    table: Clarified, pairs: bool, limit: float, work: PathLike | None, even_if_short: bool = False
) -> Counts:
    """Ray is used for long work, or to keep subtrees in `work`, or on request `even_if_short`."""
    counts = new_pair_counts(table) if pairs else NO_PAIRS
    walker = Walker(table, pairs=counts, limit=limit)
    if even_if_short or not walker.run(_SHORT_EFFORT):
        plan = check_feasible(table, limit)
        fits_workers = not pairs or table.width <= _MOST_COLUMNS_PAIRED_ON_RAY
        if fits_workers and (even_if_short or work or plan.effort > _WORTH_RAY_EFFORT):
            from boaflow.pipeline.counting import count_planned

            counts[: table.width, : table.width] = 0
            concepts = count_planned(plan, counts, limit, work)
            return Counts(concepts, similarity(counts, table) if pairs else None)
        for _ in with_progress(walker, plan, "enumerate"):
            pass
    return Counts(walker.count, similarity(counts, table) if pairs else None)


def list_lattice(table: Clarified, selection: Selection, limit: float, work: PathLike | None) -> Generator[Concepts]:
    """A lattice is checked against the limit before its first concept is given out, and again as it is listed."""
    walker = selection.walker(table, limit=limit)
    if Walker(table, limit=limit).run(EFFORT_PER_SLICE):
        yield from (selection.take(walker) for _ in walker.slices())
    elif work:
        from boaflow.pipeline.counting import list_planned

        yield from list_planned(check_feasible(table, limit), selection, limit, work)
    else:
        for _ in with_progress(walker, check_feasible(table, limit), "list"):
            yield selection.take(walker)
    yield from selection.unwalked(table)


def count_on_ray(
    context: Any,
    co_intent: bool = False,
    work: PathLike | None = None,
    min_support: float = 0,
    max_concepts: float = MOST_CONCEPTS,
) -> Counts:
    """`count_concepts`, and `co_intent` on request, over Ray. Finished subtrees are kept in `work`, if given.

    Inside a caller's own `ray.init()` it uses that Ray and leaves it running. The co-intent of more than 8,192
    distinct attributes is counted in this process.
    """
    table = (clarify_for_pairs if co_intent else clarify)(as_context(context), min_support)
    return count_lattice(table, co_intent, max_concepts, work, even_if_short=True)
