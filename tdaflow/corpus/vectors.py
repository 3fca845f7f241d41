"""A table of the user's own vectors, with a row for each point. Rows that share an id are one document.

Files are read twice, a batch at a time: for the ids alone, to learn where each document ends, and then whole.
"""

import re
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flowcore.errors import UserError, shown
from flowcore.location import Location
from tdaflow.corpus.files import partition_cells, with_partitions
from tdaflow.corpus.records import GivenCloud, Record, SizedFile, Wanted, own_spellings, with_notices
from tdaflow.corpus.tables import open_table
from tdaflow.corpus.tables.parquet_files import parquet_batches
from tdaflow.corpus.tables.table import FileOptions, Table, cell_text

_ROWS_AT_ONCE = 4096
_WRAPPERS = re.compile(r"np\.float\d+|dtype=\w+|array|tensor")  # as Python prints them into a CSV
_DECIMAL_COMMA = re.compile(r";|\d,\d+\s+[-+]?\d")


def _numbers(cell: str) -> list[float] | None:
    text = _WRAPPERS.sub("", cell.replace(",", ".") if _DECIMAL_COMMA.search(cell) else cell)
    try:
        return list(map(float, re.findall(r"[^\s,;\[\]()]+", text)))
    except ValueError:
        return None


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _matrix(file: Location, cells: pa.Array, ids: pa.Array, width: int | None) -> np.ndarray:
    if not _is_list(cells.type):
        cells = pa.array([_numbers(cell_text(cell)) for cell in cells.to_pylist()], pa.list_(pa.float64()))
    sizes = pc.list_value_length(cells).fill_null(0).to_numpy()
    wanted = width or sizes[0]
    if len(faults := np.flatnonzero((sizes != wanted) | (sizes == 0))):
        size = sizes[faults[0]]
        problem = f"has {size} numbers, and the first {wanted}" if size else "is no list of numbers"
        raise UserError(f"{file}: a vector of id {shown(ids[faults[0]])} {problem}; mend or remove that row")
    try:
        return cells.flatten().cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False).reshape(-1, wanted)
    except pa.ArrowException as error:
        raise UserError(f"{file}: the column of vectors must hold lists of numbers") from error


def _batches(file: Location, table: Table, columns: Wanted, root: Location) -> Iterator[pa.RecordBatch]:
    """The file's rows, with the columns under the names that `columns` gives them."""
    constants = partition_cells(file, root)
    own = own_spellings(columns, with_partitions(table.columns, constants), file)
    stored = list({name for name in own.values() if name in table.columns})
    if file.suffix == ".parquet":
        batches = parquet_batches(file, columns=stored)
    else:
        rows = table.rows()
        batches = map(pa.RecordBatch.from_pylist, iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), []))
    for batch in batches:
        cells = [batch[name] if name in stored else pa.repeat(constants[name], len(batch)) for name in own.values()]
        yield pa.record_batch(cells, list(own))


def _distinct_ids(ids: pa.Array) -> list[str]:
    return [cell_text(name).strip() for name in ids.unique().to_pylist()]


@dataclass
class _OpenDocument:
    """The rows of one id so far."""

    vectors: list[np.ndarray] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)

    def record(self, name: str) -> Record:
        if not self.vectors:
            return Record(name, "", skipped="no vectors")
        cloud = GivenCloud(np.concatenate(self.vectors), self.sentences)
        return Record(name, " ".join(self.sentences).strip(), self.fields, cloud=cloud)


@dataclass(frozen=True)
class VectorTables:
    """A part of a corpus. The documents come in the order of their first rows."""

    files: Sequence[SizedFile]
    root: Location
    options: FileOptions
    id_column: str
    vector_column: str
    text_column: str | None

    @property
    def first_file(self) -> SizedFile:
        return self.files[0]

    def _table(self, file: Location) -> Table:
        return open_table(file, self.options, self.vector_column)

    def _last_rows(self) -> tuple[dict[str, int], list[str]]:
        """For each id, how many rows must be read to have all of its own. Also the files' notices."""
        last, rows, notices = {}, 0, list[str]()
        for file, _ in self.files:
            notices += (table := self._table(file)).notices
            for batch in _batches(file, table, {self.id_column: "--id-column"}, self.root):
                rows += len(batch)
                last.update(dict.fromkeys(_distinct_ids(batch[0]), rows))
        return last, notices

    def _runs(
        self, file: Location, batch: pa.RecordBatch, width: int | None
    ) -> Iterator[tuple[str, np.ndarray, pa.RecordBatch]]:
        """Each run of rows with one id: their vectors, and their other columns."""
        cells, batch = batch[self.vector_column], batch.drop_columns([self.vector_column])
        if _is_list(cells.type) and _is_list(cells.type.value_type):  # a whole cloud in each row
            cells, batch = cells.flatten(), batch.take(pc.list_parent_indices(cells))
        if not len(batch):
            return
        ids = batch[self.id_column]
        matrix, changes = _matrix(file, cells, ids, width), pc.not_equal(ids[1:], ids[:-1]).fill_null(True)
        for start, stop in pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), len(batch)]):
            if not (name := cell_text(ids[start].as_py()).strip()):
                raise UserError(f"{file}: a row has no {shown(self.id_column)}; give each its document's id")
            yield name, matrix[start:stop], batch[start:stop]

    def _add_rows(self, document: _OpenDocument, name: str, rows: pa.RecordBatch, wanted: Wanted) -> None:
        texts = rows[self.text_column].to_pylist() if self.text_column else None
        document.sentences += [""] * len(rows) if texts is None else map(cell_text, texts)
        for column in wanted.keys() & rows.schema.names:
            cells = rows[column] if pa.types.is_nested(rows[column].type) else rows[column].unique()
            for value in filter(None, (cell_text(cell).strip() for cell in cells.to_pylist())):
                if document.fields.setdefault(column, value) != value and wanted[column]:
                    raise UserError(
                        f"{self.root}: the rows of id {shown(name)} differ in {shown(column)} "
                        f"(set by {wanted[column]}); give each document one value"
                    )

    def records(self, wanted: Wanted) -> Iterator[Record]:
        last_rows, notices = self._last_rows()
        return with_notices(self._records(wanted, last_rows), notices)

    def _records(self, wanted: Wanted, last_rows: dict[str, int]) -> Iterator[Record]:
        columns = {self.id_column: "--id-column", self.vector_column: "--vector-column", **wanted}
        if self.text_column:
            columns[self.text_column] = "--text-column"
        rows_read, width = 0, None
        documents: OrderedDict[str, _OpenDocument] = OrderedDict()
        for file, _ in self.files:
            for batch in _batches(file, self._table(file), columns, self.root):
                for name in filter(None, _distinct_ids(batch[self.id_column])):
                    documents.setdefault(name, _OpenDocument())
                for name, vectors, rows in self._runs(file, batch, width):
                    document, width = documents[name], vectors.shape[1]
                    document.vectors.append(vectors)
                    self._add_rows(document, name, rows, wanted)
                rows_read += len(batch)
                while documents and last_rows[name := next(iter(documents))] <= rows_read:
                    yield documents.pop(name).record(name)
