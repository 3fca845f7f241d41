"""A folder of `.txt` files, labelled by their subfolders or by a `labels` table beside them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

from flowcore.errors import UserError, shown
from flowcore.location import Location
from flowcore.row_blocks import blocks_by_size
from tdaflow.corpus.files import table_called
from tdaflow.corpus.records import PART_BYTES, Corpus, Record, SizedFile, Wanted, optional_column, required_column
from tdaflow.corpus.tables import open_table

_SUFFIX = re.compile(r"\.txt(\.gz)?$", re.IGNORECASE)
_MOST_PARTS_WITH_LABELS = 32
"""Each part reads the whole table of labels."""


def _document_id(name: str) -> str:
    # macOS can spell a file's accents apart from their letters, where a table has them joined.
    return _SUFFIX.sub("", normalize("NFC", name).strip().replace("\\", "/"))


def text_files(files: Iterable[str]) -> list[str]:
    return list(filter(_SUFFIX.search, files))


@dataclass(frozen=True)
class _Labels:
    file: Location
    id_column: str

    def rows(self) -> dict[str, dict[str, str]]:
        rows: dict[str, dict[str, str]] = {}
        for row in open_table(self.file, self.id_column).rows():
            if rows.setdefault(_document_id(row[self.id_column]), row) != row:
                raise UserError(f"{self.file}: id {shown(row[self.id_column])} has two different rows; keep one")
        return rows


@dataclass(frozen=True)
class _Texts:
    first_file: SizedFile
    folder: Location
    names: Sequence[str]
    labels: _Labels | None

    def records(self, wanted: Wanted) -> Iterator[Record]:
        rows = self.labels.rows() if self.labels else {}
        for name in self.names:
            own = _document_id(name)
            fields = rows.get(own, {}) if self.labels else {"label": own.split("/")[-2] if "/" in own else ""}
            yield Record(own, (self.folder / name).read_text(), fields)


@dataclass(frozen=True)
class _LabelsWithoutTexts:
    first_file: SizedFile
    names: Sequence[str]
    labels: _Labels

    def records(self, wanted: Wanted) -> Iterator[Record]:
        with_text = set(map(_document_id, self.names))
        return (
            Record(name, "", row, "no text file") for name, row in self.labels.rows().items() if name not in with_text
        )


def open_text_folder(folder: Location, files: Mapping[str, int], id_column: str) -> Corpus:
    names = text_files(files)
    sizes = [files[name] for name in names]

    def parts(labels: _Labels | None, size: int) -> list[_Texts]:
        blocks = blocks_by_size(names, sizes, size)
        return [_Texts(SizedFile(folder / block[0], files[block[0]]), folder, block, labels) for block in blocks]

    corpus = Corpus(str(folder), [], sum(sizes), ["label"] if any("/" in name for name in names) else [])
    if (name := table_called("labels", files)) is None:
        return replace(corpus, parts=parts(None, PART_BYTES))
    table = open_table(file := folder / name, id_column)
    labels = _Labels(file, required_column(id_column, table.columns, file, "--id-column"))
    columns = [column for column in table.columns if column != labels.id_column]
    texts = parts(labels, max(PART_BYTES, corpus.size // _MOST_PARTS_WITH_LABELS))
    return replace(
        corpus,
        parts=[*texts, _LabelsWithoutTexts(SizedFile(file, files[name]), names, labels)],
        columns=columns,
        tables=[file],
        title_column=optional_column("title", columns, file),
    )
