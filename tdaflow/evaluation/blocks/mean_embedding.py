"""The mean of a document's sentence vectors."""

from collections.abc import Sequence

import numpy as np


def measure(clouds: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([cloud.mean(axis=0) for cloud in clouds])
