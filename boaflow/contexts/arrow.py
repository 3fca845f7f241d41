"""Sets and names as Arrow arrays.

They are built from buffers, because `pyarrow.array` imports pandas, which a small job cannot afford.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from boaflow.contexts.sets import Sets


def numbers(values: np.ndarray) -> pa.Array:
    if values.dtype == bool:  # Arrow packs them into bits
        return numbers(values.view(np.uint8)).cast(pa.bool_())
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def strings(texts: Iterable[object]) -> pa.Array:
    encoded = [str(text).encode() for text in texts]
    starts = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(starts), pa.py_buffer(b"".join(encoded)))


def lists(sets: Sets, names: pa.Array | None = None) -> pa.Array:
    """Each set as a list of positions, or of the names at those positions."""
    items = numbers(sets.items)
    return pa.LargeListArray.from_arrays(numbers(sets.starts), items if names is None else names.take(items))


def as_sets(column: pa.Array) -> Sets:
    starts = np.array(column.offsets, np.int64)
    return Sets(starts - starts[0], np.array(column.flatten(), np.int32))
