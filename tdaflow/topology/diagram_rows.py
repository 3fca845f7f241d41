"""What a run stores of each cloud's persistence, as compact Arrow rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flowcore.errors import UserError
from tdaflow.topology.bars import Bars, extremes
from tdaflow.topology.cycles import diagrams_and_loops

_LOOP = pa.struct({"birth": pa.float64(), "death": pa.float64(), "points": pa.list_(pa.int32())})
_NUMBERS = pa.list_(pa.float64())
SUMMARY_COLUMNS = {
    "extremes": _NUMBERS,  # four for each degree
    "loop_count": pa.int64(),
    "traced_persistences": _NUMBERS,
}
"""All that the driver reads, but for the few documents that the report shows."""


def degree_column(degree: int) -> str:
    """It holds births and deaths by turns."""
    return f"degree {degree}"


class PersistenceSettings(NamedTuple):
    """Everything but the cloud that decides its row."""

    metric: str
    maxdim: int
    traced_loops: int
    sample: int | None
    seed: int

    def _row(self, key: str, cloud: np.ndarray) -> dict[str, Any]:
        chosen = np.arange(len(cloud))
        if self.sample:
            chosen = np.sort(np.random.default_rng([self.seed, int(key, 16)]).permutation(chosen)[: self.sample])
        if not np.isfinite(cloud.mean(axis=0)).all():
            raise UserError("a vector holds NaN or an infinite value")
        diagrams, loops = diagrams_and_loops(cloud[chosen], self.metric, self.maxdim, self.traced_loops)
        return {degree_column(degree): bars.ravel() for degree, bars in enumerate(diagrams)} | {
            "loops": [vars(loop) | {"points": chosen[loop.points]} for loop in loops],
            "extremes": np.concatenate([extremes(*bars[np.isfinite(bars[:, 1])].T) for bars in diagrams]),
            "loop_count": len(diagrams[1]),
            "traced_persistences": [loop.death - loop.birth for loop in loops],
        }

    def rows(self, keys: Sequence[str], clouds: Sequence[np.ndarray]) -> pa.Table:
        """A document's key seeds its sample."""
        degrees = dict.fromkeys(map(degree_column, range(self.maxdim + 1)), _NUMBERS)
        schema = pa.schema(degrees | {"loops": pa.list_(_LOOP)} | SUMMARY_COLUMNS)
        return pa.Table.from_pylist(list(map(self._row, keys, clouds, strict=True)), schema)


def stacked(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """All bars in a degree's column, infinite ones too, and how many each document has."""
    return pc.list_flatten(column).to_numpy().reshape(-1, 2), pc.list_value_length(column).to_numpy() // 2


def finite_bars(column: pa.ChunkedArray) -> Bars:
    return Bars.stacked(*stacked(column))
