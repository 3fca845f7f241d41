"""A folder with a file for each text, labelled by their subfolders or by a `labels` table beside them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

from flowcore.errors import UserError, shown
from flowcore.input_files import read_text
from flowcore.location import Location
from flowcore.row_blocks import blocks_by_size
from tdaflow.corpus.files import table_called
from tdaflow.corpus.records import PART_BYTES, Corpus, Record, SizedFile, Wanted, optional_column, required_column
from tdaflow.corpus.tables import open_table
from tdaflow.corpus.tables.table import FileOptions

_SUFFIX = re.compile(r"\.(txt|md|markdown|srt|vtt)(\.gz)?$", re.IGNORECASE)
_TXT = re.compile(r"\.txt(\.gz)?$", re.IGNORECASE)
_NO_SUFFIX = re.compile(r"(?!.*\.[^\W\d]\w{0,7}$)")
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|copying|changelog|notes?)(\.\w+)?", re.IGNORECASE)
_MOST_PARTS_WITH_LABELS = 32
"""Each part reads the whole table of labels."""


def _document_id(name: str) -> str:
    # macOS can spell a file's accents apart from their letters, where a table has them joined.
    return _SUFFIX.sub("", normalize("NFC", name).strip().replace("\\", "/"))


def has_text_suffix(name: str) -> bool:
    return bool(_SUFFIX.search(name))


def is_txt(name: str) -> bool:
    return bool(_TXT.search(name))


def is_about_the_data(name: str) -> bool:
    return bool(_ABOUT_THE_DATA.fullmatch(name.rpartition("/")[2]))


def text_files(files: Collection[str]) -> list[str]:
    """A file without a suffix counts only if it can have a label. A `.txt` file goes before others of its name."""
    has_labels, plain = table_called("labels", files) is not None, set(map(_document_id, filter(is_txt, files)))

    def is_other_text(name: str) -> bool:
        last = name.rpartition("/")[2]
        is_bare = (has_labels or "/" in name) and _NO_SUFFIX.match(last) and not last.startswith("_")
        return (
            bool(has_text_suffix(name) or is_bare) and not is_about_the_data(name) and _document_id(name) not in plain
        )

    return [name for name in files if is_txt(name) or is_other_text(name)]


@dataclass(frozen=True)
class _Labels:
    file: Location
    options: FileOptions
    id_column: str

    def rows(self) -> dict[str, dict[str, str]]:
        rows: dict[str, dict[str, str]] = {}
        for row in open_table(self.file, self.options, self.id_column).rows():
            if rows.setdefault(_document_id(row[self.id_column]), row) != row:
                raise UserError(f"{self.file}: id {shown(row[self.id_column])} has two different rows; keep one")
        return rows


@dataclass(frozen=True)
class _Texts:
    first_file: SizedFile
    folder: Location
    names: Sequence[str]
    encoding: str | None
    labels: _Labels | None

    def records(self, wanted: Wanted) -> Iterator[Record]:
        rows = self.labels.rows() if self.labels else {}
        for name in self.names:
            own = _document_id(name)
            fields = rows.get(own, {}) if self.labels else {"label": own.split("/")[-2] if "/" in own else ""}
            yield Record(own, read_text(self.folder / name, self.encoding), fields)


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


def open_text_folder(
    folder: Location, files: Mapping[str, int], names: list[str], options: FileOptions, id_column: str
) -> Corpus:
    """`names` are the texts among the `files`."""
    sizes = [files[name] for name in names]

    def parts(labels: _Labels | None, size: int) -> list[_Texts]:
        blocks = blocks_by_size(names, sizes, size)
        return [
            _Texts(SizedFile(folder / block[0], files[block[0]]), folder, block, options.encoding, labels)
            for block in blocks
        ]

    name = table_called("labels", files)
    unread = sorted(files.keys() - {*names, name})
    corpus = Corpus(str(folder), [], sum(sizes), ["label"] * any("/" in one for one in names), unread_files=unread)
    if name is None:
        return replace(corpus, parts=parts(None, PART_BYTES))
    table = open_table(file := folder / name, options, id_column)
    labels = _Labels(file, options, required_column(id_column, table.columns, file, "--id-column"))
    columns = [column for column in table.columns if column != labels.id_column]
    texts = parts(labels, max(PART_BYTES, corpus.size // _MOST_PARTS_WITH_LABELS))
    return replace(
        corpus,
        parts=[*texts, _LabelsWithoutTexts(SizedFile(file, files[name]), names, labels)],
        columns=columns,
        tables=[file],
        notices=table.notices,
        title_column=optional_column("title", columns, file),
    )
