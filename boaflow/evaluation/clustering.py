"""Attribute clustering: do the implications of the canonical basis stay inside one cluster?"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets, sets_from_pairs
from boaflow.evaluation.baselines import vectors_with_baselines
from boaflow.evaluation.fca2vec import DIMENSIONS, sentences
from boaflow.lattice.basis import MOST_NAMES_HELD, find_basis
from flowcore.errors import UserError

if TYPE_CHECKING:
    from boaflow.models.model import Model

_EPOCHS, _SHUFFLES = 5, 200


def share_inside(implications: Sets, clusters: np.ndarray) -> np.ndarray:
    """For each row of `clusters`, the share of implications whose attributes all lie in one cluster."""
    members, starts = clusters[..., implications.items], implications.starts[:-1]
    return (np.minimum.reduceat(members, starts, -1) == np.maximum.reduceat(members, starts, -1)).mean(-1)


def score_and_chance(
    implications: Sets, points: np.ndarray, count: int, random: np.random.Generator
) -> tuple[float, float]:
    """The share inside k-means' clusters, and inside random clusters of the same sizes."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal attributes
        clusters = KMeans(count, n_init=10, random_state=random.integers(2**31)).fit_predict(points)
    shuffled = random.permuted(np.tile(clusters.astype(np.int16), (_SHUFFLES, 1)), axis=1)
    return float(share_inside(implications, clusters)), float(share_inside(implications, shuffled).mean())


@dataclass(frozen=True)
class ClusteringTask:
    table: np.ndarray
    implications: Sets
    """The attributes of each premise and its conclusion."""
    intents: Sets
    cluster_counts: Sequence[int]

    @classmethod
    def of(cls, context: Context, cluster_counts: Sequence[int], source: str) -> Self:
        """Objects without attributes are dropped, as in the paper."""
        table = context.to_array()[context.rows.sizes > 0]
        if table.shape[1] < (needed := max(*cluster_counts, DIMENSIONS + 1)):
            raise UserError(f"{source}: has {table.shape[1]} attributes, and the task needs {needed}; lower --clusters")
        intents = sentences(Context(table), of_objects=False)
        basis = find_basis(Context(table))
        if basis.total_size > MOST_NAMES_HELD:
            raise UserError(
                f"{source}: its implications name {basis.total_size:,} attributes in all, over the limit of "
                f"{MOST_NAMES_HELD:,}; keep fewer attributes"
            )
        sides = basis.sets()
        if not (count := len(sides[0].sizes)):
            raise UserError(f"{source}: has no implications to score clusters by; use another context")
        owners = np.concatenate([np.repeat(np.arange(count), side.sizes) for side in sides])
        return cls(
            table,
            sets_from_pairs(owners, np.concatenate([side.items for side in sides]), count),
            intents,
            cluster_counts,
        )

    def measure(self, model: Model, job: tuple[int, int]) -> list[dict[str, Any]]:
        """One repeat, given the seed and its number."""
        random = np.random.default_rng(job)
        trained, untrained = (one.embed(self.table).attributes for one in (model, model.untrained))
        vectors = vectors_with_baselines(trained, untrained, self.intents, "attribute2vec", _EPOCHS, random)
        rows = []
        for method, points in (vectors | {"raw columns": self.table.T.astype(float)}).items():
            for count in self.cluster_counts:
                score, chance = score_and_chance(self.implications, points, count, random)
                rows.append({"method": method, "clusters": count, "repeat": job[1], "score": score, "chance": chance})
        return rows
