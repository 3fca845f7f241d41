"""A table of the user's own vectors, with a row for each point. Rows that share an id are one document.

Parquet is read a batch at a time, twice: to learn the documents, and then for those clouds that a run lacks.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flowcore.digests import digest
from flowcore.errors import UserError, shown
from flowcore.location import Location
from tdaflow.corpus.records import Corpus, GivenCloud, Record
from tdaflow.corpus.tables import Table, cell_text, parquet_batches

_WRAPPERS = re.compile(r"np\.float\d+|dtype=\w+|array|tensor")  # as Python prints them into a CSV
_DECIMAL_COMMA = re.compile(r";|\d,\d+\s+[-+]?\d")


def _numbers(cell: str) -> list[float] | None:
    text = _WRAPPERS.sub("", cell.replace(",", ".") if _DECIMAL_COMMA.search(cell) else cell)
    try:
        return list(map(float, re.findall(r"[^\s,;\[\]()]+", text)))
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def _blanks(count: int) -> list[str]:
    """One list serves all documents of a size."""
    return [""] * count


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


@dataclass(frozen=True)
class VectorTable:
    file: Location
    id_column: str
    vector_column: str
    text_column: str | None
    table: Table | None
    """Already read, unless it is Parquet."""

    def _matrix(self, cells: pa.Array, ids: pa.Array, width: int | None) -> np.ndarray:
        if not _is_list(cells.type):
            cells = pa.array([_numbers(cell_text(cell)) for cell in cells.to_pylist()], pa.list_(pa.float64()))
        sizes = pc.list_value_length(cells).fill_null(0).to_numpy()
        wanted = width or sizes[0]
        if len(faults := np.flatnonzero((sizes != wanted) | (sizes == 0))):
            problem = (
                f"has {size} numbers, and the first {wanted}" if (size := sizes[faults[0]]) else "is no list of numbers"
            )
            raise UserError(f"{self.file}: a vector of id {shown(ids[faults[0]])} {problem}; mend or remove that row")
        try:
            return cells.flatten().cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False).reshape(-1, wanted)
        except pa.ArrowException as error:
            raise UserError(f"{self.file}: column {shown(self.vector_column)} must hold lists of numbers") from error

    def _runs(self) -> Iterator[tuple[str, np.ndarray, pa.RecordBatch]]:
        """Each run of rows with one id: their vectors, and their other columns."""
        width = None
        for batch in pa.Table.from_pylist(self.table.rows).to_batches() if self.table else parquet_batches(self.file):
            cells, batch = batch[self.vector_column], batch.drop_columns([self.vector_column])
            if _is_list(cells.type) and _is_list(cells.type.value_type):  # a whole cloud in each row
                cells, batch = cells.flatten(), batch.take(pc.list_parent_indices(cells))
            if not len(batch):
                continue
            ids = batch[self.id_column]
            matrix = self._matrix(cells, ids, width)
            width, changes = matrix.shape[1], pc.not_equal(ids[1:], ids[:-1]).fill_null(True)
            for start, stop in pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), len(batch)]):
                if not (name := cell_text(ids[start].as_py()).strip()):
                    raise UserError(f"{self.file}: a row has no {shown(self.id_column)}; give each its document's id")
                yield name, matrix[start:stop], batch[start:stop]

    def corpus(self, columns: list[str], title_column: str | None) -> Corpus:
        """`columns` are those that may describe a document."""
        corpus = Corpus(str(self.file), [], columns, title_column=title_column, vectors=self)
        fields: dict[str, dict[str, str]] = defaultdict(dict)
        sentences: dict[str, list[str]] = defaultdict(list)
        hashes: dict[str, Any] = {}
        for name, vectors, rows in self._runs():
            hashes.setdefault(name, hashlib.sha256(b"%d" % vectors.shape[1])).update(vectors.tobytes())
            if self.text_column:
                sentences[name] += map(cell_text, rows[self.text_column].to_pylist())
            else:
                sentences[name] = _blanks(len(sentences[name]) + len(rows))
            for column in columns:
                cells = rows[column] if pa.types.is_nested(rows[column].type) else rows[column].unique()
                for value in filter(None, (cell_text(cell).strip() for cell in cells.to_pylist())):
                    if fields[name].setdefault(column, value) != value:
                        corpus.varying.setdefault(column, name)
        corpus.records = [
            Record(
                name,
                " ".join(texts).strip(),
                fields[name],
                cloud=GivenCloud(digest(hashes[name].digest(), texts), texts),
            )
            for name, texts in sentences.items()
        ]
        return corpus

    def clouds(self, sizes: Mapping[str, int]) -> Iterator[tuple[str, np.ndarray]]:
        """The clouds of these ids, each as soon as it has its size."""
        parts = defaultdict(list)
        for name, vectors, _ in self._runs():
            if name in sizes:
                parts[name].append(vectors.copy())
                if sum(map(len, parts[name])) == sizes[name]:
                    yield name, np.concatenate(parts.pop(name))
