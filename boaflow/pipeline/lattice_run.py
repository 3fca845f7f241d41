"""`boaflow lattice`: a context's concepts and their order as tables, as a line diagram and as a report."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from boaflow.contexts import arrow
from boaflow.contexts.context import Context
from boaflow.contexts.files import read_context
from boaflow.contexts.sets import Sets
from boaflow.diagram.line_diagram import LineDiagram, TooManyEdges
from boaflow.lattice.concept_lattice import ConceptLattice
from boaflow.lattice.exact import count_concepts
from boaflow.lattice.limits import MOST_DRAWN, TooManyConcepts
from boaflow.lattice.most_stable import StabilityOutOfReach, by_falling_stability, most_stable
from boaflow.lattice.stability import measure
from boaflow.lattice.support import fewest_objects
from boaflow.pipeline.ordering import order_lattice
from boaflow.report.lattice_page import Scope, lattice_page
from boaflow.report.listing import Batch, Columns, with_write_progress, write_listing
from boaflow.settings import LatticeSettings
from flowcore.digests import code_version, digest
from flowcore.items import ListedItems
from flowcore.kernels import writable
from flowcore.location import Location, PathLike
from flowcore.outcome import Outcome
from flowcore.progress import SILENT_SECONDS, progress_bar
from flowcore.record import REPORT
from flowcore.row_blocks import slices_by_size
from flowcore.run_folder import RunFolder, open_run
from flowcore.stage import Resources, Stage

_CONCEPTS, _EDGES = "concepts.parquet", "edges.parquet"
_SVG, _DOT, _TIKZ = "diagram.svg", "diagram.dot", "diagram.tex"
_OBJECTS_IN_A_JOB, _OBJECTS_A_CONCEPT_COSTS = 1e7, 50
_SECONDS_BEFORE_RAY = 15
_MOST_SEARCHED_UNASKED, _SMALL_ICEBERG = 5e6, 200_000


def _most_stable(
    context: Context, top: int, limit: float, scope: Scope, settings: LatticeSettings
) -> tuple[ConceptLattice, Scope]:
    with progress_bar("search", 0, "concepts", SILENT_SECONDS) as bar:
        search = partial(most_stable, context, top, min_support=scope.min_support, limit=limit, on_progress=bar.update)
        try:
            order = search(by=scope.by)
        except StabilityOutOfReach:
            if settings.by:
                raise
            order, scope = search(by="delta"), scope._replace(by="delta")
    return ConceptLattice(context, order, skips_concepts=True), scope._replace(is_top=len(order.support) == top)


def _support_of_a_small_iceberg(context: Context) -> int:
    def is_small(min_support: int) -> bool:
        with suppress(TooManyConcepts):
            return count_concepts(context, min_support, _SMALL_ICEBERG) <= _SMALL_ICEBERG
        return False

    return bisect_left(range(len(context.objects)), True, key=is_small)


def _find(context: Context, settings: LatticeSettings, run: RunFolder) -> tuple[ConceptLattice, Scope]:
    """What was asked for or, if that is too much, as much as a diagram can show."""
    asked = settings.min_support
    least = asked if isinstance(asked, int) else fewest_objects(asked, len(context.objects))
    scope = Scope(least, settings.by or "stability")
    if settings.top:
        return _most_stable(context, settings.top, settings.max_concepts, scope, settings)
    try:
        return ConceptLattice(context, order_lattice(context, least, settings.max_concepts, run)), scope
    except TooManyConcepts as error:
        scope = scope._replace(why_not_all=error.problem)
    with suppress(TooManyConcepts):
        return _most_stable(context, MOST_DRAWN, _MOST_SEARCHED_UNASKED, scope, settings)
    scope = scope._replace(min_support=max(least, _support_of_a_small_iceberg(context)))
    return _most_stable(context, MOST_DRAWN, np.inf, scope, settings)


def _stability_of(context: Context, concepts: tuple[Sets, np.ndarray]) -> pa.Table:
    return pa.table({"stability": arrow.numbers(measure(*writable((context, *concepts))).stability)})


def _stability(lattice: ConceptLattice, run: RunFolder) -> np.ndarray:
    """As the lattice's own, but on Ray if it takes long."""
    context = lattice.context
    unnamed = Context.from_rows(context.rows, [None] * len(context.objects), [None] * len(context.attributes))
    blocks = slices_by_size(lattice.support + _OBJECTS_A_CONCEPT_COSTS, _OBJECTS_IN_A_JOB)
    jobs = [(lattice.intents.part(block), lattice.support[block]) for block in blocks]
    items = ListedItems(jobs, [digest(*intents) for intents, _ in jobs], [len(support) for _, support in jobs])
    stage = Stage(
        "stability",
        "stability",
        code_version("boaflow.lattice.stability", callers=(__name__,)),
        digest(*context.rows, context.shape),
        partial(_stability_of, unnamed),
        Resources(driver_seconds=_SECONDS_BEFORE_RAY),
        unit="concepts",
        counted_as="stabilities",
    )
    return np.concatenate([np.empty(0), *(rows["stability"].to_numpy() for rows in stage.run(run, items).tables())])


def _concept_rows(lattice: ConceptLattice) -> Iterator[Batch]:
    positions, written = np.arange(len(lattice)), 0
    for extents, intents in lattice.batches(positions):
        block = slice(written, written := written + len(intents.sizes))
        yield extents, intents, *(one[block] for one in (lattice.support, lattice.delta, lattice.stability, positions))


def _write_tables(lattice: ConceptLattice, run: RunFolder) -> None:
    columns = Columns.of_concepts(lattice.context, delta=pa.int64(), stability=pa.float64(), concept=pa.int64())
    write_listing(with_write_progress(_concept_rows(lattice), len(lattice), "concepts"), columns, run.draft(_CONCEPTS))
    run.write_table(_EDGES, pa.table(list(map(arrow.numbers, lattice.edges.T)), ["lower", "upper"]))


def _draw(lattice: ConceptLattice, scope: Scope) -> tuple[np.ndarray, LineDiagram]:
    """As many concepts as a diagram can hold, the most stable first, and their diagram."""
    stability = lattice.stability if scope.by == "stability" else None
    ranking = by_falling_stability(lattice.support, lattice.delta, stability)[:MOST_DRAWN]
    while True:
        try:
            return ranking, lattice.diagram(ranking)
        except TooManyEdges:
            ranking = ranking[: len(ranking) * 3 // 4]


def draw_lattice(
    file: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Outcome:
    """Write a file's concepts, their order, its line diagram and a report. `options` are those of `boaflow lattice`."""
    settings = LatticeSettings.load(config, file=file, out=out, **options)
    context = read_context(settings.file, **settings.reading_options)
    with open_run(settings.out, "boaflow lattice", settings, [REPORT, _CONCEPTS, _EDGES, _SVG, _DOT, _TIKZ]) as run:
        run.check_inputs([Location.of(settings.file)])
        with run.timed("order"):
            lattice, scope = _find(context, settings, run)
        lattice.stability = _stability(lattice, run)
        with run.timed("write"):
            _write_tables(lattice, run)
        with run.timed("draw"):
            ranking, diagram = _draw(lattice, scope)
            for name, text in ((_SVG, diagram.svg()), (_DOT, diagram.dot()), (_TIKZ, diagram.tikz())):
                run.draft(name).write_bytes(text.encode())
        run.note(concepts=len(lattice), edges=len(lattice.edges), drawn=len(ranking), scope=scope._asdict())
        page = lattice_page(str(Location.of(settings.file)), lattice, scope, ranking, diagram, run.seconds)
        tables = {"concepts": run.table_for_caller(_CONCEPTS), "edges": run.table_for_caller(_EDGES)}
        return run.conclude(page, tables, lattice=lattice, diagram=diagram)
