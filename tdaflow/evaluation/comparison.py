"""Differences between feature sets, with intervals and tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from flowcore.statistics import margin, standard_error


@dataclass(frozen=True)
class Gain:
    """A difference in mean accuracy, its 95% interval, and the two-sided p of no difference."""

    mean: float
    low: float
    high: float
    p: float

    def __str__(self) -> str:
        return f"{100 * self.mean:+.1f} points (95% interval {100 * self.low:+.1f} to {100 * self.high:+.1f})"


def corrected_mean(by_fold: np.ndarray) -> Gain:
    """Folds share most of their training documents, so the variance is widened as Nadeau and Bengio (2003) advise."""
    folds, mean = len(by_fold), float(by_fold.mean())
    if folds < 2:
        return Gain(mean, -1, 1, 1)
    overlap = 1 / (folds - 1)
    error, half_width = standard_error(by_fold, overlap), margin(by_fold, overlap)
    p = 2 * float(stdtr(folds - 1, -abs(mean) / error)) if error else float(mean == 0)
    return Gain(mean, mean - half_width, mean + half_width, p)


def gain(scores: pd.DataFrame, features: str, control: str) -> Gain:
    """How far `features` beats `control`, averaged within each fold over everything in `scores`."""
    accuracy = scores.pivot_table("accuracy", "fold", "features")
    return corrected_mean((accuracy[features] - accuracy[control]).to_numpy())


def compared_sets(scores: pd.DataFrame) -> tuple[str, str]:
    """The feature set with topology and the strictest control that was scored."""
    return ("length+topology", "length") if (scores["features"] == "length").any() else ("topology", "baseline")


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjustment. It bounds the chance of any false finding among the tests, however they depend."""
    order = np.argsort(p)
    return np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)[np.argsort(order)]


def label_gains(scores: pd.DataFrame) -> pd.DataFrame:
    """Topology's gain over its control for each label."""
    features, control = compared_sets(scores)
    accuracy = scores.pivot_table("accuracy", ["label", "fold"], "features")
    differences = (accuracy[features] - accuracy[control]).groupby("label").agg(list)
    gains = pd.DataFrame(
        {"label": name, **vars(corrected_mean(np.array(differences[name])))} for name in scores["label"].unique()
    )
    return gains.rename(columns={"mean": "gain"}).assign(p_holm=holm(gains["p"].to_numpy()))
