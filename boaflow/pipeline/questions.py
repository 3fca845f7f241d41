"""The commands that ask about one file. Short work is done here; long work goes to Ray."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.files import WRITERS, read_context, write_context
from boaflow.lattice.clarify import Clarified, clarify
from boaflow.lattice.estimate import check_feasible, estimate_concepts, too_many
from boaflow.lattice.exact import MOST_CONCEPTS, MOST_LISTED, clarify_for_pairs, listed, similarity, unwalked_concepts
from boaflow.lattice.walk.walker import Concepts, Walker
from boaflow.report.listing import LIST_SUFFIXES, MATRIX_SUFFIXES, Sides, check_suffix, write_listing, write_matrix
from boaflow.settings import ConceptSettings, ConvertSettings, ImplicationSettings, ReadSettings
from flowcore.cluster import check_lasting
from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.progress import progress_bar

_SHORT_EFFORT = 300_000_000
_WORTH_RAY_EFFORT = 12e9  # starting Ray and its workers takes several seconds


def _read(settings: ReadSettings) -> Context:
    return read_context(settings.file, settings.format, settings.scale, settings.header, settings.part)


def _output(path: str | None, settings: ReadSettings, suffixes: tuple[str, ...]) -> Location | None:
    if path is None:
        return None
    file = Location.of(path)
    check_suffix(file, suffixes)
    check_lasting(file)
    if file.is_same(Location.of(settings.file)) or file.is_folder():
        raise UserError(f"{file}: is {'a folder' if file.is_folder() else 'the input'}; name another file to write")
    return file


def _count(table: Clarified, pairs: bool, settings: ConceptSettings) -> tuple[int, np.ndarray | None]:
    limit = settings.max_concepts or MOST_CONCEPTS
    walker = Walker(table, pairs=pairs)
    walker.advance(_SHORT_EFFORT)
    if not walker.finished:
        plan = check_feasible(table, limit)
        if settings.work or plan.effort > _WORTH_RAY_EFFORT:
            from boaflow.pipeline.counting import count_planned

            return count_planned(plan, pairs, settings.work)
        with progress_bar("enumerate", round(plan.concepts), "concepts") as bar:
            while not walker.finished:
                walker.advance()
                bar.total = walker.found if walker.finished else max(bar.total, walker.found)
                bar.update(walker.found - bar.n)
    return walker.found + table.has_empty_extent, similarity(walker.pairs, table.column_class) if pairs else None


def _batches(table: Clarified, settings: ConceptSettings) -> Generator[Concepts, None, None]:
    limit = settings.max_concepts or MOST_LISTED
    glance = Walker(table)
    glance.advance()
    if glance.finished:
        if (count := glance.found + table.has_empty_extent) > limit:
            raise too_many(f"{count:,}", limit)
        yield from listed(Walker(table, lists=True))
    elif settings.work:
        from boaflow.pipeline.counting import list_planned

        yield from list_planned(check_feasible(table, limit), settings.work)
    else:
        with progress_bar("list", round(check_feasible(table, limit).concepts), "concepts") as bar:
            for batch in listed(Walker(table, lists=True)):
                bar.update(len(batch.extents.sizes))
                yield batch
            bar.total = bar.n
    yield from unwalked_concepts(table)


def answer_concepts(file: PathLike | None = None, *, config: PathLike | None = None, **options: Any) -> object:
    """`boaflow concepts`. Returns the count or the estimate; a list is written out."""
    settings = ConceptSettings.load(config, file=file, **options)
    lists = not (settings.count or settings.estimate or settings.co_intent)
    out = _output(settings.out, settings, LIST_SUFFIXES if lists else (".txt",))
    matrix_file = _output(settings.co_intent, settings, MATRIX_SUFFIXES)
    context = _read(settings)
    if lists:
        sides = Sides(("extent", "intent"), (context.objects, context.attributes), "\t")
        with closing(_batches(clarify(context, settings.min_support), settings)) as batches:
            write_listing(batches, sides, out)
        return None
    answer: object
    if settings.estimate:
        answer = estimate_concepts(context, settings.seed, settings.min_support)
    else:
        table = (clarify_for_pairs if matrix_file else clarify)(context, settings.min_support)
        answer, matrix = _count(table, matrix_file is not None, settings)
        if matrix_file and matrix is not None:
            write_matrix(matrix, context.attributes, matrix_file)
    if out:
        out.write_bytes(f"{answer}\n".encode())
    return answer


def implications(
    file: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> None:
    """Write a file's canonical basis to `out`, or print it. `canonical_basis` returns it instead."""
    from boaflow.lattice.basis import basis_sets

    settings = ImplicationSettings.load(config, file=file, out=out, **options)
    target = _output(settings.out, settings, LIST_SUFFIXES)
    context = _read(settings)
    sides = Sides(("premise", "conclusion"), (context.attributes, context.attributes), " -> ")
    write_listing([basis_sets(context, settings.max_concepts or MOST_LISTED)], sides, target)


def convert(file: PathLike | None = None, *, config: PathLike | None = None, **options: Any) -> None:
    settings = ConvertSettings.load(config, file=file, **options)
    _output(settings.out, settings, tuple(WRITERS))
    write_context(_read(settings), settings.out)
