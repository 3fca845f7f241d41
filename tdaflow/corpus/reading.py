"""Open a corpus in whichever layout it comes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.row_blocks import blocks_by_size
from tdaflow.corpus.files import (
    OFTEN_NO_TABLES,
    corpus_files,
    in_natural_order,
    matching_files,
    partition_cells,
    table_called,
    table_suffix,
    with_partitions,
)
from tdaflow.corpus.records import PART_BYTES, TEXT_COLUMN, Corpus, Part, SizedFile, optional_column, required_column
from tdaflow.corpus.tables import open_table
from tdaflow.corpus.tables.table import FileOptions
from tdaflow.corpus.ted import is_ted, open_ted
from tdaflow.corpus.text_folder import has_text_suffix, is_about_the_data, is_txt, open_text_folder, text_files
from tdaflow.corpus.text_tables import TextTables, divided
from tdaflow.corpus.vectors import VectorTables

VECTORS = "vector"


class Columns(NamedTuple):
    """The user's names for a table's columns."""

    texts: Sequence[str] = ("text",)
    id: str | None = None
    vector: str | None = None


def _open_tables(source: str, root: Location, files: list[SizedFile], given: Columns, options: FileOptions) -> Corpus:
    """The first file decides the columns, and the others must have those that are used."""
    first = files[0].location
    table = open_table(first, options, *given.texts, given.vector or VECTORS)
    names = with_partitions(table.columns, partition_cells(first, root))
    text, vector = optional_column(given.texts[0], names, first), None
    parts: list[Part]
    if given.vector or (text is None and optional_column(VECTORS, names, first)):
        if len(given.texts) > 1:
            raise UserError(f"{source}: a table of vectors has one column of texts at most; give one --text-column")
        ids: str | None = required_column(given.id or "id", names, first, "--id-column")
        vector, texts = required_column(given.vector or VECTORS, names, first, "--vector-column"), [text or ""]
        blocks = blocks_by_size(files, [file.size for file in files], PART_BYTES)
        parts = [VectorTables(block, root, options, cast(str, ids), vector, text) for block in blocks]
    else:
        texts = list(dict.fromkeys(required_column(name, names, first, "--text-column") for name in given.texts))
        ids = (
            required_column(given.id, names, first, "--id-column") if given.id else optional_column("id", names, first)
        )
        parts = [TextTables(pieces, root, options, texts, ids) for pieces in divided(files)]
    others = [name for name in names if name not in (ids, vector, *texts)]
    corpus = Corpus(
        source,
        parts,
        sum(file.size for file in files),
        others,
        [file.location for file in files],
        title_column=optional_column("title", others, first),
        has_vectors=vector is not None,
    )
    if len(texts) == 1:
        return corpus
    return replace(
        corpus, columns=[*dict.fromkeys([TEXT_COLUMN, *others])], default_labels=[TEXT_COLUMN], text_columns=texts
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
    return is_txt(name) and not is_about_the_data(name)


def _is_sure_text(name: str) -> bool:
    """Of the files that can be texts. A Markdown file beside a table describes it."""
    return (is_txt(name) or "/" in name) and not is_about_the_data(name)


def _tables_among(data: Mapping[str, int], labels: str | None, texts: list[str]) -> dict[str, int]:
    tables = {name: size for name, size in data.items() if table_suffix(name) and name != labels}
    sure = {name: size for name, size in tables.items() if table_suffix(name) not in OFTEN_NO_TABLES}
    has_texts = any(map(_is_sure_text, texts)) or sum(not is_about_the_data(name) for name in texts) > len(tables)
    return sure if sure or has_texts else tables


def _open_folder(folder: Location, columns: Columns, options: FileOptions, ratings_per: str) -> Corpus:
    files = corpus_files(folder)
    if is_ted(files):
        return open_ted(folder, files, options, ratings_per)
    data, labels, texts = _without_markers(files), table_called("labels", files), text_files(files)
    tables, documents = _tables_among(data, labels, texts), list(filter(_is_sure_text, texts))
    if texts and (not tables or len(documents) > len(tables) or (labels and documents)):
        return open_text_folder(folder, files, texts, options, columns.id or "id")
    if not tables:
        raise UserError(f"{folder}: holds neither tables nor texts (.txt, .md, .srt, .vtt, or files in class folders)")
    _check_one_kind(folder, tables, data)
    corpus = _open_tables(str(folder), folder, _sized(folder, tables), columns, options)
    return replace(corpus, unread_files=[name for name in data if name not in tables])


def open_corpus(
    path: PathLike | Location,
    columns: Columns = Columns(),  # noqa: B008
    options: FileOptions = FileOptions(),  # noqa: B008
    ratings_per: str = "views",
) -> Corpus:
    """A table or a text, a folder or glob of either, or a TED folder."""
    where = Location.of(path)
    if where.is_folder():
        return _open_folder(where, columns, options, ratings_per)
    if not where.is_file():
        folder, files = matching_files(where)
    elif has_text_suffix(where.name):
        folder, files = where.parent, {where.name: where.size() or 0}
    else:
        return _open_tables(str(where), where, [SizedFile(where, where.size() or 0)], columns, options)
    if all(map(has_text_suffix, files)):
        return replace(open_text_folder(folder, files, list(files), options, columns.id or "id"), source=str(where))
    return _open_tables(str(where), folder, _sized(folder, _without_markers(files) or files), columns, options)


def as_one_part(corpus: Corpus) -> Corpus:
    """For a corpus of vectors in which a document's rows are spread over several files."""
    parts = cast(list[VectorTables], corpus.parts)
    return replace(corpus, parts=[replace(parts[0], files=[file for part in parts for file in part.files])])
