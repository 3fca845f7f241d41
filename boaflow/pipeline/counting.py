"""Count or list one large lattice on all of Ray's cores."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from boaflow.contexts import arrow
from boaflow.contexts.context import as_context
from boaflow.lattice.clarify import Clarified, clarify
from boaflow.lattice.estimate import Survey, check_feasible
from boaflow.lattice.exact import MOST_CONCEPTS, clarify_for_pairs, listed, similarity
from boaflow.lattice.walk.walker import Concepts, Span, Walker
from boaflow.pipeline.spans import span_count, span_results
from flowcore.location import PathLike

_SPAN_EFFORT, _SPAN_CONCEPTS = 1e9, 1e6


class Census(NamedTuple):
    concepts: int
    co_intent: np.ndarray | None


def _count_span(table: Clarified, span: Span, pairs: bool) -> pa.Table:
    walker = Walker(table, span, pairs=pairs)
    walker.run()
    cells = np.flatnonzero(walker.pairs)
    return pa.table({"concepts": [walker.found], "cells": [cells], "counts": [walker.pairs.ravel()[cells]]})


def _list_span(table: Clarified, span: Span) -> pa.Table:
    batches = listed(Walker(table, span, lists=True))
    return pa.concat_tables(pa.table(list(map(arrow.lists, batch)), ["extent", "intent"]) for batch in batches)


def count_planned(plan: Survey, pairs: bool, work: PathLike | None) -> Census:
    table = plan.table
    spans = plan.spans(span_count(plan.effort / _SPAN_EFFORT))
    concepts, counts = int(table.has_empty_extent), np.zeros((table.width if pairs else 0,) * 2)
    name = "co-intent" if pairs else "count"
    with span_results(partial(_count_span, pairs=pairs), name, table, spans, work) as results:
        for rows in results:
            concepts += rows["concepts"][0].as_py()
            counts.ravel()[rows["cells"][0].values.to_numpy()] += rows["counts"][0].values.to_numpy()
    return Census(concepts, similarity(counts, table.column_class) if pairs else None)


def list_planned(plan: Survey, work: PathLike) -> Iterator[Concepts]:
    spans = plan.spans(span_count(plan.concepts / _SPAN_CONCEPTS))
    with span_results(_list_span, "concepts", plan.table, spans, work) as results:
        for rows in results:
            for batch in rows.to_batches(1 << 14):
                yield Concepts(arrow.as_sets(batch["extent"]), arrow.as_sets(batch["intent"]))


def count_on_ray(
    context: Any,
    co_intent: bool = False,
    work: PathLike | None = None,
    min_support: int = 0,
    max_concepts: float = MOST_CONCEPTS,
) -> Census:
    """`count_concepts`, and `co_intent` on request, over Ray. Finished subtrees are kept in `work`, if given.

    Inside a caller's own `ray.init()` it uses that Ray and leaves it running.
    """
    table = (clarify_for_pairs if co_intent else clarify)(as_context(context), min_support)
    return count_planned(check_feasible(table, max_concepts), co_intent, work)
