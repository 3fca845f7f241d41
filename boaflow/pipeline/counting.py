"""Count or list one large lattice on all of Ray's cores."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from boaflow.contexts import arrow
from boaflow.lattice.clarify import Clarified
from boaflow.lattice.estimate import TreeSamples
from boaflow.lattice.limits import check_count
from boaflow.lattice.selection import Selection
from boaflow.lattice.walk.state import NO_PAIRS
from boaflow.lattice.walk.walker import Concepts, Span, Walker
from boaflow.pipeline.spans import SPAN_CONCEPTS, span_count, span_results
from flowcore.location import PathLike

_SPAN_EFFORT = 1e9


def _count_span(table: Clarified, span: Span, pairs: bool) -> pa.Table:
    counts = np.zeros((table.width, table.width)) if pairs else NO_PAIRS
    walker = Walker(table, span, pairs=counts)
    walker.run()
    cells = np.flatnonzero(counts)
    return pa.table({"concepts": [walker.found], "cells": [cells], "counts": [counts.ravel()[cells]]})


def _list_span(table: Clarified, span: Span, selection: Selection) -> pa.Table:
    walker = selection.walker(table, span)
    batches = (selection.take(walker) for _ in walker.slices())
    return pa.concat_tables(pa.table(list(map(arrow.lists, batch)), ["extent", "intent"]) for batch in batches)


def count_planned(plan: TreeSamples, counts: np.ndarray, limit: float, work: PathLike | None) -> int:
    """The number of concepts. Co-intent counts are added to `counts`, unless that is `NO_PAIRS`."""
    table, pairs = plan.table, counts is not NO_PAIRS
    spans = plan.spans(span_count(plan.effort / _SPAN_EFFORT))
    concepts = int(table.has_empty_extent)
    name = "co-intent" if pairs else "count"
    with span_results(partial(_count_span, pairs=pairs), name, table, spans, work) as results:
        for rows in results:
            concepts += rows["concepts"][0].as_py()
            check_count(concepts, limit)
            counts[np.divmod(rows["cells"][0].values.to_numpy(), table.width)] += rows["counts"][0].values.to_numpy()
    return concepts


def list_planned(plan: TreeSamples, selection: Selection, limit: float, work: PathLike) -> Iterator[Concepts]:
    spans = plan.spans(span_count(plan.concepts / SPAN_CONCEPTS))
    concepts = int(plan.table.has_empty_extent)
    with span_results(
        partial(_list_span, selection=selection), "concepts", plan.table, spans, work, vars(selection)
    ) as results:
        for rows in results:
            concepts += len(rows)
            check_count(concepts, limit)
            for batch in rows.to_batches(1 << 14):
                yield Concepts(arrow.as_sets(batch["extent"]), arrow.as_sets(batch["intent"]))
