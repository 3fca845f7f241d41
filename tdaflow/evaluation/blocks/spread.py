"""How far a document's sentence vectors lie from their mean."""

from collections.abc import Sequence

import numpy as np


def _radius(points: np.ndarray) -> float:
    """The root mean square."""
    return float(np.sqrt(points.var(axis=0).sum()))


def _spreads(cloud: np.ndarray) -> np.ndarray:
    points = cloud.astype(np.float64)
    directions = points / np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-30)
    return np.array([_radius(points), _radius(directions)])


def measure(clouds: Sequence[np.ndarray]) -> np.ndarray:
    """Of the vectors, and of their directions, which are all that the angular metrics see."""
    return np.array(list(map(_spreads, clouds)))


def in_metric(spreads: np.ndarray, metric: str) -> np.ndarray:
    return spreads[:, 0 if metric == "euclidean" else 1]
