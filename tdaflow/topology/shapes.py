"""What a run keeps of each cloud, as compact Arrow rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flowcore.errors import UserError
from tdaflow.topology.bars import Bars
from tdaflow.topology.cycles import loops
from tdaflow.topology.persistence import diagrams

_LOOP = pa.struct({"birth": pa.float64(), "death": pa.float64(), "points": pa.list_(pa.int32())})
SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "cut": pa.int64(),
        "mean": pa.list_(pa.float32()),
        "diagrams": pa.list_(pa.list_(pa.float64())),  # one flat list of births and deaths for each degree
        "loops": pa.list_(_LOOP),
    }
)


class Method(NamedTuple):
    """Everything but the cloud that decides its row."""

    metric: str
    maxdim: int
    loops: int
    sample: int | None
    seed: int

    def describe(self, key: str, cloud: np.ndarray) -> dict[str, Any]:
        chosen = np.arange(len(cloud))
        if self.sample:
            chosen = np.sort(np.random.default_rng([self.seed, int(key, 16)]).permutation(chosen)[: self.sample])
        if not np.isfinite(mean := cloud.mean(axis=0)).all():
            raise UserError("a vector holds NaN or an infinite value")
        points = cloud[chosen]
        found = diagrams(points, self.metric, self.maxdim, len(points))
        try:
            longest = loops(points, self.metric, len(points), self.loops) if self.loops and len(found[1]) else []
        except UserError:  # too many at once to trace; the diagrams still hold
            longest = []
        traced = [vars(loop) | {"points": chosen[loop.points]} for loop in longest]
        return {"key": key, "mean": mean, "diagrams": [bars.ravel() for bars in found], "loops": traced}


@dataclass(frozen=True)
class Shapes:
    """The rows of many documents, under one encoder and metric."""

    table: pa.Table

    def part(self, rows: range) -> "Shapes":
        return Shapes(self.table.slice(rows.start, len(rows)))

    def stacked(self, degree: int) -> tuple[np.ndarray, np.ndarray]:
        """All bars of a degree, infinite ones too, and how many each document has."""
        flat = pc.list_element(self.table["diagrams"], degree)
        return pc.list_flatten(flat).to_numpy().reshape(-1, 2), pc.list_value_length(flat).to_numpy() // 2

    def bars(self, degree: int) -> Bars:
        return Bars.stacked(*self.stacked(degree))

    def diagrams(self, row: int) -> list[np.ndarray]:
        return [np.reshape(bars, (-1, 2)) for bars in self.table["diagrams"][row].as_py()]

    @property
    def means(self) -> np.ndarray:
        return pc.list_flatten(self.table["mean"]).to_numpy().reshape(len(self.table), -1)

    @property
    def cut(self) -> np.ndarray:
        """How many of each document's sentences were cut at the encoder's limit."""
        return self.table["cut"].to_numpy()
