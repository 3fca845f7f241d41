"""Order one lattice with a progress bar: in this process if that is short, and otherwise on Ray."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from boaflow.contexts import arrow
from boaflow.contexts.context import Context
from boaflow.lattice.clarify import Clarified
from boaflow.lattice.estimate import TreeSamples, check_feasible
from boaflow.lattice.limits import check_count
from boaflow.lattice.order import Order, clarify_for_order, find_order, order_from
from boaflow.lattice.walk.cover_walker import CoverBatch, CoverWalker
from boaflow.lattice.walk.state import EFFORT_PER_SLICE
from boaflow.lattice.walk.walker import Span, Walker
from boaflow.pipeline.enumeration import with_progress
from boaflow.pipeline.spans import SPAN_CONCEPTS, WorkFolder, span_count, span_results

_WORTH_RAY_CONCEPTS, _WORTH_RAY_EFFORT = 1e7, 6e9
_ARRAYS = CoverBatch._fields[1:]


def _order_span(table: Clarified, span: Span, min_confidence: float, seed: int) -> pa.Table:
    """A row for each batch."""
    walker = CoverWalker(table, span, min_confidence, seed)
    batches = (walker.take_covers() for _ in walker.slices())
    return pa.concat_tables(
        pa.table(
            {"intents": pa.LargeListArray.from_arrays([0, len(batch.codes)], arrow.lists(batch.intents))}
            | {name: [getattr(batch, name)] for name in _ARRAYS}
        )
        for batch in batches
    )


def _on_ray(
    plan: TreeSamples, min_confidence: float, limit: float, work: WorkFolder, seed: int
) -> Iterator[CoverBatch]:
    spans, concepts = plan.spans(span_count(plan.concepts / SPAN_CONCEPTS)), int(plan.table.has_empty_extent)
    order_span = partial(_order_span, min_confidence=min_confidence, seed=seed)
    with span_results(order_span, "order", plan.table, spans, work, [min_confidence, seed]) as results:
        for rows in results:
            for row in range(len(rows)):
                arrays = [np.array(rows[name][row].values) for name in _ARRAYS]
                check_count(concepts := concepts + len(arrays[0]), limit)
                yield CoverBatch(arrow.as_sets(rows["intents"][row].values), *arrays)


def _in_this_process(plan: TreeSamples, min_confidence: float, limit: float, seed: int) -> Iterator[CoverBatch]:
    walker = CoverWalker(plan.table, min_confidence=min_confidence, seed=seed, limit=limit)
    return (walker.take_covers() for _ in with_progress(walker, plan, "order"))


def order_lattice(
    context: Context,
    min_support: float,
    limit: float,
    work: WorkFolder | None,
    min_confidence: float = 0,
    even_if_short: bool = False,
) -> Order:
    """As `find_order`. Long work goes to Ray if there is a folder to keep it in; `even_if_short`, all but the least."""
    table = clarify_for_order(context, min_support)
    if Walker(table, limit=limit).run(EFFORT_PER_SLICE):
        return find_order(table, limit, min_confidence)
    plan = check_feasible(table, limit)
    if work and (even_if_short or plan.concepts > _WORTH_RAY_CONCEPTS or plan.effort > _WORTH_RAY_EFFORT):
        return order_from(table, partial(_on_ray, plan, min_confidence, limit, work), limit)
    return order_from(table, partial(_in_this_process, plan, min_confidence, limit), limit)
