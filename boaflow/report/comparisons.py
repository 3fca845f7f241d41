"""Means, intervals and t-tests as the cells of a table."""

import warnings

import numpy as np
import pandas as pd

from flowcore.statistics import margin


def with_interval(values: pd.Series, half_width: float | None = None) -> str:
    known = values.dropna().to_numpy(float)
    if not len(known):
        return "–"
    half_width = margin(known) if half_width is None else half_width
    return f"{known.mean():.3f}" + ("" if np.isnan(half_width) else f" ± {half_width:.3f}")


def p_value(first: pd.Series | np.ndarray, second: pd.Series | np.ndarray, paired: bool = False) -> str:
    """Student's two-sided t-test on means."""
    from scipy import stats

    with warnings.catch_warnings(action="ignore"):  # samples without spread have no p
        p = (stats.ttest_rel if paired else stats.ttest_ind)(first, second, nan_policy="omit").pvalue
    return "–" if np.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"
