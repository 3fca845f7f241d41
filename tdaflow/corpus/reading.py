"""Read a corpus in whichever layout it comes."""

from flowcore.errors import UserError, shown
from flowcore.location import Location, PathLike
from tdaflow.corpus.records import Corpus, Record, optional_column, required_column
from tdaflow.corpus.tables import parquet_columns, read_table
from tdaflow.corpus.ted import is_ted, read_ted
from tdaflow.corpus.text_folder import read_text_folder
from tdaflow.corpus.vectors import VectorTable

_VECTORS = "vector"


def _read_table_corpus(file: Location, text_column: str, id_column: str | None, vector_column: str | None) -> Corpus:
    table = None if file.suffix == ".parquet" else read_table(file, text_column, vector_column or _VECTORS)
    names = table.columns if table else parquet_columns(file)
    texts = optional_column(text_column, names, file)
    if vector_column or (texts is None and optional_column(_VECTORS, names, file)):
        ids = required_column(id_column or "id", names, file, "--id-column")
        vectors = required_column(vector_column or _VECTORS, names, file, "--vector-column")
        others = [name for name in names if name not in (ids, vectors, texts)]
        return VectorTable(file, ids, vectors, texts, table).corpus(others, optional_column("title", others, file))
    table = table or read_table(file)
    text = required_column(text_column, table.columns, file, "--text-column")
    if id_column is None:
        key = optional_column("id", table.columns, file)
    else:
        key = required_column(id_column, table.columns, file, "--id-column")
    records = [
        Record((row[key].strip() if key else "") or f"row {number}", row.pop(text), row)
        for number, row in enumerate(table.rows, 1)
    ]
    columns = [column for column in table.columns if column not in (text, key)]
    return Corpus(str(file), records, columns, title_column=optional_column("title", columns, file))


def _skip_repeats(corpus: Corpus) -> None:
    first_with_id: dict[str, Record] = {}
    for record in corpus.records:
        first = first_with_id.setdefault(record.id, record)
        if first is record:
            continue
        if (first.text, first.fields) != (record.text, record.fields):
            raise UserError(
                f"{corpus.source}: two different rows have the id {shown(record.id, 100)}; "
                "make the ids unique, or name another --id-column"
            )
        record.skipped = "repeats an earlier row"


def read_corpus(
    path: PathLike,
    text_column: str = "text",
    id_column: str | None = None,
    ratings_per: str = "views",
    vector_column: str | None = None,
) -> Corpus:
    """Every row of a table, a TED folder or a folder of texts. Rows without an id are numbered."""
    where = Location.of(path)
    if where.is_file():
        corpus = _read_table_corpus(where, text_column, id_column, vector_column)
    elif not where.is_folder():
        raise UserError(f"{where}: no such file or folder")
    elif is_ted(where):
        corpus = read_ted(where, ratings_per)
    else:
        corpus = read_text_folder(where, id_column or "id")
    if not corpus.records:
        raise UserError(f"{where}: holds no documents")
    _skip_repeats(corpus)
    return corpus
