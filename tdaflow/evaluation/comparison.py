"""Differences between feature sets, with intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit


@dataclass(frozen=True)
class Gain:
    """A difference in mean accuracy and its 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.mean:+.1f} points (95% interval {100 * self.low:+.1f} to {100 * self.high:+.1f})"


def gain(scores: pd.DataFrame, features: str, control: str) -> Gain:
    """How far `features` beats `control`, averaged within each fold over everything in `scores`.

    Folds share most of their training documents, so the variance is widened as Nadeau and Bengio
    (Machine Learning, 2003) advise.
    """
    accuracy = scores.pivot_table("accuracy", "fold", "features")
    differences = (accuracy[features] - accuracy[control]).to_numpy()
    folds, mean = len(differences), float(differences.mean())
    if folds < 2:
        return Gain(mean, -1, 1)
    error = np.sqrt((1 / folds + 1 / (folds - 1)) * differences.var(ddof=1))
    margin = float(stdtrit(folds - 1, 0.975) * error)
    return Gain(mean, mean - margin, mean + margin)
