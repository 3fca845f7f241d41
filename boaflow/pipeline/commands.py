"""The commands `concepts`, `implications`, `rules` and `convert`, which each read one context."""

from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from boaflow.contexts.context import Context
from boaflow.contexts.files import read_context, write_context
from boaflow.contexts.formats import WRITERS
from boaflow.lattice.clarify import clarify
from boaflow.lattice.estimate import estimate_concepts
from boaflow.lattice.limits import MOST_CONCEPTS, MOST_LISTED, advising
from boaflow.lattice.selection import ALL, Selection
from boaflow.lattice.similarity import clarify_for_pairs
from boaflow.pipeline.enumeration import count_lattice, list_lattice
from boaflow.report.listing import (
    LIST_SUFFIXES,
    MATRIX_SUFFIXES,
    Columns,
    check_suffix,
    with_write_progress,
    write_listing,
    write_matrix,
)
from boaflow.settings import ConceptSettings, ConvertSettings, ImplicationSettings, ReadSettings, RuleSettings
from flowcore.cluster import check_lasting
from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.progress import tell


def _read(settings: ReadSettings) -> Context:
    return read_context(settings.file, **settings.reading_options)


def _output(path: str | None, suffixes: tuple[str, ...], *inputs: PathLike | None) -> Location | None:
    """A file to write, which may replace any file but an input."""
    if path is None:
        return None
    file = Location.of(path)
    check_suffix(file, suffixes)
    check_lasting(file)
    if file.is_folder() or any(file.is_same(Location.of(given)) for given in inputs if given):
        raise UserError(f"{file}: is {'a folder' if file.is_folder() else 'the input'}; name another file to write")
    return file


def _check_distinct(*outputs: PathLike | None) -> None:
    """The outputs need not exist yet, so their paths are compared, with links followed."""
    files = [Location.of(output) for output in outputs if output]
    paths = [Path(file.path).resolve() if file.is_local else str(file) for file in files]
    for position, path in enumerate(paths):
        if path in paths[:position]:
            raise UserError(f"{files[position]}: is named for two outputs; give each its own name")


def _selected_batches(context: Context, selection: Selection, settings: ConceptSettings) -> closing:
    table = selection.table(context, settings.min_support)
    return closing(list_lattice(table, selection, settings.max_concepts or MOST_LISTED, settings.work))


def answer_concepts(file: PathLike | None = None, *, config: PathLike | None = None, **options: Any) -> object:
    """`boaflow concepts`. Returns the count or the estimate; a list is written out."""
    settings = ConceptSettings.load(config, file=file, **options)
    lists = not (settings.count or settings.estimate or settings.co_intent)
    _check_distinct(settings.out, settings.co_intent, settings.work)
    out = _output(settings.out, LIST_SUFFIXES if lists else (".txt",), settings.file, config)
    matrix_file = _output(settings.co_intent, MATRIX_SUFFIXES, settings.file, config)
    context = _read(settings)
    selection = Selection(settings.min_size, settings.max_size, settings.maximal)
    if lists:
        with _selected_batches(context, selection, settings) as batches:
            write_listing(((*batch, batch.extents.sizes) for batch in batches), Columns.of_concepts(context), out)
        return None
    answer: object
    if settings.estimate:
        answer = estimate_concepts(context, settings.seed, settings.min_support)
    elif selection != ALL:
        with _selected_batches(context, selection, settings) as batches:
            answer = sum(len(batch.intents.sizes) for batch in batches)
    else:
        table = (clarify_for_pairs if matrix_file else clarify)(context, settings.min_support)
        answer, matrix = count_lattice(
            table, matrix_file is not None, settings.max_concepts or MOST_CONCEPTS, settings.work
        )
        if matrix_file and matrix is not None:
            write_matrix(matrix, context.attributes, matrix_file)
    if out:
        out.write_bytes(f"{answer}\n".encode())
    return answer


def implications(
    file: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> None:
    """Write a file's canonical basis to `out`, or print it. `canonical_basis` returns it instead."""
    from boaflow.lattice.basis import find_basis

    settings = ImplicationSettings.load(config, file=file, out=out, **options)
    target = _output(settings.out, LIST_SUFFIXES, settings.file, config)
    context = _read(settings)
    basis = find_basis(context, settings.max_concepts, settings.min_support)
    batches = ((premises, conclusions, support, support == 0) for premises, conclusions, support in basis.batches())
    write_listing(
        with_write_progress(batches, len(basis), "implications"), Columns.of_rules(context, vacuous=pa.bool_()), target
    )


def rules(
    file: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> None:
    """Write a file's basis of association rules to `out`, or print it. `association_rules` returns it instead."""
    from boaflow.lattice.rules import ADVICE, rules_of
    from boaflow.pipeline.ordering import order_lattice

    settings = RuleSettings.load(config, file=file, out=out, **options)
    _check_distinct(settings.out, settings.work)
    target = _output(settings.out, LIST_SUFFIXES, settings.file, config)
    context = _read(settings)
    if settings.min_confidence == 1:
        tell("No rule of this basis has confidence 1. `boaflow implications` gives those that do.")
    with advising(ADVICE):
        order = order_lattice(
            context,
            settings.min_support,
            settings.max_concepts,
            settings.work,
            settings.min_confidence,
            even_if_short=True,
        )
    found = rules_of(context, order, settings.min_confidence)
    columns = Columns.of_rules(context, confidence=pa.float64(), lift=pa.float64())
    write_listing(with_write_progress(found.batches(), len(found.premise_of), "rules"), columns, target)


def convert(file: PathLike | None = None, *, config: PathLike | None = None, **options: Any) -> None:
    settings = ConvertSettings.load(config, file=file, **options)
    _output(settings.out, tuple(WRITERS), settings.file, config)
    write_context(_read(settings), settings.out)
