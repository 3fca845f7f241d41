"""The commands `concepts`, `implications` and `convert`, which each read one context."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from boaflow.contexts.context import Context
from boaflow.contexts.files import read_context, write_context
from boaflow.contexts.formats import WRITERS
from boaflow.contexts.sets import Sets
from boaflow.lattice.clarify import clarify
from boaflow.lattice.estimate import estimate_concepts
from boaflow.lattice.exact import MOST_CONCEPTS, MOST_LISTED
from boaflow.lattice.similarity import clarify_for_pairs
from boaflow.pipeline.enumeration import count_lattice, list_lattice
from boaflow.report.listing import LIST_SUFFIXES, MATRIX_SUFFIXES, Sides, check_suffix, write_listing, write_matrix
from boaflow.settings import ConceptSettings, ConvertSettings, ImplicationSettings, ReadSettings
from flowcore.cluster import check_lasting
from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.progress import SILENT_SECONDS, progress_bar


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


def answer_concepts(file: PathLike | None = None, *, config: PathLike | None = None, **options: Any) -> object:
    """`boaflow concepts`. Returns the count or the estimate; a list is written out."""
    settings = ConceptSettings.load(config, file=file, **options)
    lists = not (settings.count or settings.estimate or settings.co_intent)
    _check_distinct(settings.out, settings.co_intent, settings.work)
    out = _output(settings.out, LIST_SUFFIXES if lists else (".txt",), settings.file, config)
    matrix_file = _output(settings.co_intent, MATRIX_SUFFIXES, settings.file, config)
    context = _read(settings)
    if lists:
        sides = Sides(("extent", "intent"), (context.objects, context.attributes), "\t")
        table = clarify(context, settings.min_support)
        with closing(list_lattice(table, settings.max_concepts or MOST_LISTED, settings.work)) as batches:
            write_listing(batches, sides, out)
        return None
    answer: object
    if settings.estimate:
        answer = estimate_concepts(context, settings.seed, settings.min_support)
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
    sides = Sides(("premise", "conclusion"), (context.attributes, context.attributes), " -> ")
    basis = find_basis(context, settings.max_concepts or MOST_LISTED)

    def with_progress() -> Iterator[tuple[Sets, Sets]]:
        with progress_bar("write", len(basis), "implications", delay=SILENT_SECONDS) as bar:
            for premises, conclusions in basis.batches():
                yield premises, conclusions
                bar.update(len(premises.sizes))

    write_listing(with_progress(), sides, target)


def convert(file: PathLike | None = None, *, config: PathLike | None = None, **options: Any) -> None:
    settings = ConvertSettings.load(config, file=file, **options)
    _output(settings.out, tuple(WRITERS), settings.file, config)
    write_context(_read(settings), settings.out)
