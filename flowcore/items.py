"""What a stage works on: items that each have a key, and the jobs that they are batched into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from flowcore.digests import digest
from flowcore.shards import KEY, Rows


class ListedJob(NamedTuple):
    keys: np.ndarray
    value: Any

    def load(self) -> Any:
        return self.value


class StoredJob(NamedTuple):
    keys: np.ndarray
    rows: Rows
    columns: list[str]

    def load(self) -> pa.Table:
        return self.rows.read(self.columns).append_column("key", pa.array(self.keys, pa.string()))


class ListedItems:
    """Small values that the driver lists, such as ranges or the cells of a grid. Each is a job and gets a shard.

    The stage's function takes a value, and returns a table or yields several.
    """

    def __init__(
        self,
        values: Sequence[Any],
        keys: Sequence[str] | None = None,
        sizes: Sequence[int] | None = None,
        memory: Sequence[float] | None = None,
    ) -> None:
        """Keys are the values' digests by default. `sizes` are in the stage's unit, and `memory` is in bytes."""
        self.values = values
        self.keys = np.array(list(map(digest, values)) if keys is None else keys, KEY)
        self.sizes = np.ones(len(values), int) if sizes is None else np.array(sizes, int)
        self.memory = np.zeros(len(values)) if memory is None else np.array(memory, float)

    @classmethod
    def numbered(cls, values: Sequence[Any]) -> ListedItems:
        """For a stage whose work is not kept, where a value's place is key enough."""
        return cls(values, list(map(digest, range(len(values)))))

    def count(self, positions: np.ndarray) -> int:
        return int(self.sizes[positions].sum())

    def batches(self, positions: np.ndarray, workers: int) -> Iterator[np.ndarray]:
        return iter(positions[:, None])

    def job(self, positions: np.ndarray) -> ListedJob:
        (position,) = positions
        return ListedJob(self.keys[positions], self.values[position])

    def memory_needed(self, positions: np.ndarray) -> float:
        return float(self.memory[positions].max())


@dataclass(frozen=True)
class StoredItems:
    """Rows that an earlier stage stored, such as documents. Workers read them, many to a job.

    The stage's function takes a table of `columns` and "key", and returns a table with a row for each of its rows.
    """

    keys: np.ndarray
    rows: Rows
    columns: list[str]
    sizes: np.ndarray
    """In the stage's unit."""
    job_sizes: tuple[int, int]
    """The least and the most that a job should hold, in that unit."""
    memory_for_size: Callable[[int], float] = lambda size: 0
    """The bytes that an item of this size needs."""

    def count(self, positions: np.ndarray) -> int:
        return len(positions)

    def batches(self, positions: np.ndarray, workers: int) -> Iterator[np.ndarray]:
        """Jobs shrink towards the end, so that all workers finish together."""
        ends, start, done = np.cumsum(self.sizes[positions]), 0, 0
        while start < len(positions):
            wanted = np.clip((ends[-1] - done) / (2 * workers), *self.job_sizes)
            stop = min(int(np.searchsorted(ends, done + int(np.ceil(wanted)))) + 1, len(positions))
            yield positions[start:stop]
            start, done = stop, ends[stop - 1]

    def job(self, positions: np.ndarray) -> StoredJob:
        return StoredJob(self.keys[positions], self.rows[positions], self.columns)

    def memory_needed(self, positions: np.ndarray) -> float:
        return self.memory_for_size(int(self.sizes[positions].max()))


Items = ListedItems | StoredItems
Job = ListedJob | StoredJob
