"""A corpus that is a Python object, as an Arrow table: a DataFrame, a Hugging Face Dataset, or a list."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from flowcore.errors import UserError, first_few, first_line, shown
from flowcore.parquet import holds_pickles
from tdaflow.corpus.reading import VECTORS, Columns
from tdaflow.corpus.records import optional_column
from tdaflow.corpus.tables.table import cell_text

_BYTES_PER_ROW_GROUP, _CELLS_LOOKED_AT = 4 << 20, 1000
type _Column = pa.Array | pa.ChunkedArray
_Columns = list[tuple[str, _Column]]


def is_in_memory(corpus: object) -> bool:
    return corpus is not None and not isinstance(corpus, str | bytes | os.PathLike)


def description(corpus: object) -> str:
    """What messages and `run.json` call it."""
    return f"the given {type(corpus).__name__}"


def _is_missing(cell: Any) -> bool:
    return pd.api.types.is_scalar(cell) and bool(pd.isna(cell))


def _is_vector(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray) and len(cell) > 0 and all(isinstance(x, Real) for x in cell)


def _is_cloud(cell: Any) -> bool:
    if hasattr(cell, "shape"):
        return len(cell.shape) == 2
    return isinstance(cell, list | tuple) and bool(cell) and _is_vector(cell[0])


def _clouds(cells: Sequence[Any]) -> pa.Array:
    """Without a Python object for each number."""
    clouds = []
    for number, cell in enumerate(cells):
        try:
            cloud = np.asarray([] if _is_missing(cell) else cell, np.float32)
        except (TypeError, ValueError, RuntimeError) as error:
            raise UserError(f"cloud {number} is no array of numbers ({first_line(error)})") from error
        if cloud.size and cloud.ndim != 2:
            raise UserError(f"cloud {number} has the shape {cloud.shape}; give a 2-D array with a row for each point")
        clouds.append(cloud if cloud.size else np.empty((0, 0), np.float32))
    points, widths = np.transpose([cloud.shape for cloud in clouds])
    numbers = np.concatenate([cloud.ravel() for cloud in clouds])
    vectors = pa.LargeListArray.from_arrays(np.append(0, np.repeat(widths, points).cumsum()), numbers)
    return pa.LargeListArray.from_arrays(np.append(0, points.cumsum()), vectors)


def _array(cells: Any) -> _Column:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    cells = cells if isinstance(cells, pd.Series | pd.Index) else list(cells)
    if any(map(_is_cloud, islice(cells, _CELLS_LOOKED_AT))):
        return _clouds(cells)
    try:
        array = pa.array(cells, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):  # pandas' own would read as numbers
            return array
    except pa.ArrowException, UnicodeError, OverflowError, TypeError:  # values of several types, or of no Arrow type
        pass
    return pa.array([None if _is_missing(cell) else cell_text(cell) for cell in cells], pa.large_string())


def _index_columns(index: pd.Index, taken: Iterable[object]) -> _Columns:
    """A named index is a column. An unnamed one of texts gives the ids, unless a column does."""
    names = [name or ("id" if index.nlevels == 1 and index.inferred_type == "string" else None) for name in index.names]
    known = list(map(str, taken))
    return [
        (str(name), _array(index.get_level_values(level)))
        for level, name in enumerate(names)
        if name and optional_column(str(name), known, "the given table") is None
    ]


def _of_hugging_face(dataset: Any) -> _Columns:
    table, columns = dataset.with_format("arrow")[:], []  # unlike `.data`, this follows `select` and `shuffle`
    for name, column in zip(table.column_names, table.columns, strict=True):
        if isinstance(feature := dataset.features[name], sys.modules["datasets"].ClassLabel):
            codes = column.fill_null(-1).to_numpy()
            column = pa.array(feature.names, pa.string()).take(pa.array(codes, mask=codes < 0))
        columns.append((name, column))
    return columns


def _of_list(items: list[Any], given: Columns) -> _Columns:
    known = [item for item in items if not _is_missing(item)]
    if known and all(isinstance(item, Mapping) for item in items):
        return _columns(pd.DataFrame(items, dtype=object), given)
    if all(isinstance(item, str) for item in known):
        return [(given.texts[0], _array(items) if known else pa.nulls(len(items), pa.string()))]
    if any(map(_is_cloud, known)):
        return [(given.vector or VECTORS, _clouds(items))]
    odd = next(item for item in known if not isinstance(item, str))
    advice = "give texts or 2-D arrays, and any labels as `labels`"
    if isinstance(odd, os.PathLike):
        advice = "give files as a folder or a glob"
    raise UserError(f"the corpus holds {shown(odd)}, which is neither a text nor a cloud; {advice}")


def _writable(column: _Column) -> _Column:
    """Polars keeps texts and categories as string views, which not every version of Arrow can write."""
    if pa.types.is_dictionary(column.type) or "string_view" in str(column.type):
        return pa.array(column.to_pylist())
    return column


def _is_by_id(corpus: Mapping[Any, Any]) -> bool:
    return all(isinstance(value, str) or _is_cloud(value) or _is_missing(value) for value in corpus.values())


def _columns(corpus: Any, given: Columns) -> _Columns:
    if isinstance(corpus, pd.DataFrame):
        return _index_columns(corpus.index, corpus.columns) + [(str(name), _array(one)) for name, one in corpus.items()]
    if isinstance(corpus, pd.Series):
        return _index_columns(corpus.index, []) + _of_list(list(corpus), given)
    if hugging_face := sys.modules.get("datasets"):
        if isinstance(corpus, hugging_face.Dataset):
            return _of_hugging_face(corpus)
        if isinstance(corpus, hugging_face.DatasetDict | hugging_face.IterableDatasetDict):
            raise UserError(f"{description(corpus)}: has the splits {first_few(list(map(str, corpus)))}; give one")
    if isinstance(corpus, pa.Array | pa.ChunkedArray):
        return _of_list(corpus.to_pylist(), given)
    if hasattr(corpus, "__arrow_c_stream__") and hasattr(corpus, "schema"):
        table = pa.table(corpus)
        return list(zip(table.column_names, map(_writable, table.columns), strict=True))
    if isinstance(corpus, Mapping):
        if _is_by_id(corpus):
            return [(given.id or "id", _array(map(str, corpus))), *_of_list(list(corpus.values()), given)]
        if all(isinstance(cells, Iterable) and not isinstance(cells, str | Mapping) for cells in corpus.values()):
            return [(str(name), _array(cells)) for name, cells in corpus.items()]
    elif isinstance(corpus, Iterable) and not isinstance(corpus, Set):  # a set has no order
        return _of_list(list(corpus), given)
    raise UserError(f"{description(corpus)}: is no corpus; give a path, a table, or a list of texts or of clouds")


def _aligned(labels: Any, corpus: Any) -> Any:
    """Labels that have an index or keys follow those of a corpus that has any."""
    keys = corpus.index if isinstance(corpus, pd.Series | pd.DataFrame) else None
    if isinstance(corpus, Mapping) and _is_by_id(corpus):
        keys = pd.Index(list(corpus))
    if keys is None or not isinstance(labels, pd.Series | Mapping):
        return labels
    if (labels := pd.Series(labels)).index.equals(keys):
        return labels
    if not (labels.index.is_unique and keys.isin(labels.index).all()):
        raise UserError("the index of `labels` does not fit the corpus's; mend it, or give `labels` as a list in order")
    return labels.loc[keys]


def _label_column(labels: Any, taken: list[str]) -> tuple[str, _Column]:
    if isinstance(labels, str | Mapping | Set | pd.DataFrame) or not isinstance(labels, Iterable):
        raise UserError("`labels` takes a list with a value for each row; to name a column, give `label`")
    if pa.types.is_nested((column := _array(labels)).type):
        raise UserError("`labels` takes one value for each row; for several labels, give a DataFrame and `label`")
    if optional_column("label", taken, "the given table"):
        raise UserError("the corpus has a column 'label' of its own; drop it, or leave out `labels`")
    return "label", column


def _holds_clouds(column: _Column) -> bool:
    kind = getattr(column.type, "storage_type", column.type)
    return len(getattr(column.type, "shape", ())) == 2 or hasattr(getattr(kind, "value_type", None), "value_type")


def as_table(corpus: Any, given: Columns, labels: Any = None) -> pa.Table:
    source, columns = description(corpus), _columns(corpus, given)
    if labels is not None:
        columns.append(_label_column(_aligned(labels, corpus), [name for name, _ in columns]))
    if not columns or not (rows := len(columns[0][1])):
        raise UserError(f"{source}: holds no documents")
    for name, column in columns:
        if len(column) != rows:
            raise UserError(f"{source}: has {rows:,} rows and {len(column):,} values of {shown(name)}; give one a row")
        if holds_pickles(column.type):
            raise UserError(f"{source}: column {shown(name)} holds pickled objects; drop it")
    names = [name for name, _ in columns]
    vectors = optional_column(given.vector or VECTORS, names, source)
    if (
        vectors
        and _holds_clouds(columns[names.index(vectors)][1])
        and not (given.id or optional_column("id", names, source))
    ):
        columns.append(("id", pa.array([f"row {number}" for number in range(1, rows + 1)])))
    return pa.table([column for _, column in columns], [name for name, _ in columns])


def in_row_groups(table: pa.Table) -> Iterator[pa.Table]:
    """So that workers can share the reading of a large one."""
    rows = max(len(table) * _BYTES_PER_ROW_GROUP // max(table.nbytes, 1), 1)
    return (table.slice(start, rows) for start in range(0, len(table), rows))
