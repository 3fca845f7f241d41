"""A folder of `.txt` files, labelled by their subfolders or by a `labels` table beside them."""

import re
from unicodedata import normalize

from flowcore.errors import UserError, shown
from flowcore.location import Location
from tdaflow.corpus.records import Corpus, Record, optional_column, required_column
from tdaflow.corpus.tables import read_table, table_in

_SUFFIX = re.compile(r"\.txt(\.gz)?$", re.IGNORECASE)


def _document_id(name: str) -> str:
    # macOS can spell a file's accents apart from their letters, where a table has them joined.
    return _SUFFIX.sub("", normalize("NFC", name).strip().replace("\\", "/"))


def _is_text(name: str) -> bool:
    return bool(_SUFFIX.search(name)) and not any(part.startswith(".") for part in name.split("/"))


def _join_labels(corpus: Corpus, file: Location, id_column: str) -> None:
    table = read_table(file, id_column)
    key = required_column(id_column, table.columns, file, "--id-column")
    rows: dict[str, dict[str, str]] = {}
    for row in table.rows:
        if rows.setdefault(_document_id(row[key]), row) != row:
            raise UserError(f"{file}: id {shown(row[key])} has two different rows; keep one")
    for record in corpus.records:
        record.fields = rows.pop(record.id, {})
    corpus.records += [Record(name, "", row, "no text file") for name, row in rows.items()]
    corpus.columns = [column for column in table.columns if column != key]
    corpus.title_column = optional_column("title", corpus.columns, file)


def read_text_folder(folder: Location, id_column: str) -> Corpus:
    names = [name for name in folder.files(recursive=True) if _is_text(name)]
    if not names:
        raise UserError(f"{folder}: holds neither .txt files nor ted_main.csv; for a table, name its file")
    corpus = Corpus(str(folder), [Record(_document_id(name), (folder / name).read_text()) for name in names], [])
    if file := table_in(folder, "labels"):
        _join_labels(corpus, file, id_column)
    elif any("/" in name for name in names):
        corpus.columns = ["label"]
        for record in corpus.records:
            record.fields = {"label": record.id.split("/")[-2] if "/" in record.id else ""}
    return corpus
