"""Open a corpus in whichever layout it comes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, cast

from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.row_blocks import blocks_by_size
from tdaflow.corpus.files import (
    corpus_files,
    in_natural_order,
    matching_files,
    partition_cells,
    table_called,
    table_suffix,
    with_partitions,
)
from tdaflow.corpus.records import PART_BYTES, Corpus, Part, SizedFile, optional_column, required_column
from tdaflow.corpus.tables import open_table
from tdaflow.corpus.ted import is_ted, open_ted
from tdaflow.corpus.text_folder import open_text_folder, text_files
from tdaflow.corpus.text_tables import TextTables, divided
from tdaflow.corpus.vectors import VectorTables

_VECTORS = "vector"
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|notes?)\.txt", re.IGNORECASE)


class Columns(NamedTuple):
    """The user's names for a table's columns."""

    text: str = "text"
    id: str | None = None
    vector: str | None = None


def _open_tables(source: str, root: Location, files: list[SizedFile], given: Columns) -> Corpus:
    """The first file decides the columns, and the others must have those that are used."""
    first = files[0].location
    table = open_table(first, given.text, given.vector or _VECTORS)
    names = with_partitions(table.columns, partition_cells(first, root))
    text, vector = optional_column(given.text, names, first), None
    parts: list[Part]
    if given.vector or (text is None and optional_column(_VECTORS, names, first)):
        ids: str | None = required_column(given.id or "id", names, first, "--id-column")
        vector = required_column(given.vector or _VECTORS, names, first, "--vector-column")
        blocks = blocks_by_size(files, [file.size for file in files], PART_BYTES)
        parts = [VectorTables(block, root, cast(str, ids), vector, text) for block in blocks]
    else:
        text = required_column(given.text, names, first, "--text-column")
        ids = (
            required_column(given.id, names, first, "--id-column") if given.id else optional_column("id", names, first)
        )
        parts = [TextTables(pieces, root, text, ids) for pieces in divided(files)]
    others = [name for name in names if name not in (ids, vector, text)]
    return Corpus(
        source,
        parts,
        sum(file.size for file in files),
        others,
        [file.location for file in files],
        title_column=optional_column("title", others, first),
        has_vectors=vector is not None,
    )


def _is_marker(name: str) -> bool:
    """Spark and Hadoop begin the names of their own files and folders with an underscore."""
    *folders, last = name.split("/")
    return any(folder.startswith("_") for folder in folders) or (last.startswith("_") and not table_suffix(last))


def _without_markers(files: Mapping[str, int]) -> dict[str, int]:
    """An empty file, as a worker without rows leaves, goes too."""
    return {name: size for name, size in files.items() if size and not _is_marker(name)}


def _sized(folder: Location, files: Mapping[str, int]) -> list[SizedFile]:
    return [SizedFile(folder / name, files[name]) for name in in_natural_order(files)]


def _series(name: str) -> str:
    """What the names of a table's parts have in common."""
    return re.sub(r"\d+", "0", name.partition(".")[0])


def _check_one_kind(folder: Location, tables: Mapping[str, int], files: Mapping[str, int]) -> None:
    """Refuse a folder in which some files could be meant as documents and would be passed over."""
    suffix, series = table_suffix(next(iter(tables))), set(map(_series, tables))
    others = [name for name in files if name not in tables and (_series(name) in series or _is_document(name))]
    if odd := [name for name in tables if table_suffix(name) != suffix] + others:
        raise UserError(
            f"{folder}: holds both {suffix} tables and {odd[0]}; move one kind out, or give a glob of all that you "
            f"mean, such as '{folder / '**/*'}{suffix}'"
        )


def _is_document(name: str) -> bool:
    return bool(text_files([name])) and not _ABOUT_THE_DATA.fullmatch(name.rpartition("/")[2])


def _open_folder(folder: Location, columns: Columns, ratings_per: str) -> Corpus:
    files = corpus_files(folder)
    if is_ted(files):
        return open_ted(folder, files, ratings_per)
    data, labels = _without_markers(files), table_called("labels", files)
    tables = {name: size for name, size in data.items() if table_suffix(name) and name != labels}
    if text_files(files) and (not tables or sum(map(_is_document, files)) > len(tables) or labels):
        return replace(open_text_folder(folder, files, columns.id or "id"), unread_files=list(tables))
    if not tables:
        raise UserError(f"{folder}: holds neither .txt files nor tables of documents")
    _check_one_kind(folder, tables, data)
    corpus = _open_tables(str(folder), folder, _sized(folder, tables), columns)
    return replace(corpus, unread_files=[name for name in data if name not in tables])


def open_corpus(path: PathLike | Location, columns: Columns | None = None, ratings_per: str = "views") -> Corpus:
    """A table, a folder or glob of tables, a TED folder or a folder of texts."""
    where, columns = Location.of(path), columns or Columns()
    if where.is_file():
        return _open_tables(str(where), where, [SizedFile(where, where.size() or 0)], columns)
    if where.is_folder():
        return _open_folder(where, columns, ratings_per)
    folder, files = matching_files(where)
    return _open_tables(str(where), folder, _sized(folder, _without_markers(files) or files), columns)


def as_one_part(corpus: Corpus) -> Corpus:
    """For a corpus of vectors in which a document's rows are spread over several files."""
    parts = cast(list[VectorTables], corpus.parts)
    return replace(corpus, parts=[replace(parts[0], files=[file for part in parts for file in part.files])])
