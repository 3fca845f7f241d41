"""Thresholds that cut a column into groups of about equal size, and that are short to read."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from boaflow.contexts.scaling.ranking import Ranking

_SLACK = 0.02
"""For a rounder number, a cut may move by this share of a group."""


def _roundest(ideal: float, above: float, at_most: float) -> float:
    """The number with the fewest digits in the interval, which holds the ideal; of several, the nearest."""
    if not math.isfinite(ideal):
        return ideal
    exact = Decimal(repr(ideal))
    for exponent in range(exact.adjusted() + 1, exact.adjusted() - 17, -1):
        unit = Decimal((0, (1,), exponent))
        near = (float(exact.quantize(unit, rounding)) for rounding in (ROUND_FLOOR, ROUND_CEILING))
        if fitting := [number for number in near if above < number <= at_most]:
            return min(fitting, key=lambda number: abs(number - ideal))
    return ideal


def quantile_thresholds(ranking: Ranking, groups: int, downward: bool = False) -> np.ndarray:
    """For `value ≥ threshold`, or if `downward` for `value ≤ threshold`. Each parts the objects in another way.

    Equal values stay together: a cut goes to the nearest gap between two levels, so ties can leave fewer groups.
    """
    levels, counts = ranking.levels, ranking.counts
    if len(levels) < 2:
        return levels
    below, size = np.cumsum(counts[:-1]), counts.sum() / groups  # gap k lies between levels k and k + 1
    thresholds = {}
    for target in size * np.arange(1, groups):
        after = min(int(np.searchsorted(below, math.ceil(target))), len(below) - 1)
        gap = after - bool(after and target - below[after - 1] < below[after] - target)
        first = min(gap, int(np.searchsorted(below, math.ceil(target - _SLACK * size))))
        last = max(gap, int(np.searchsorted(below, math.floor(target + _SLACK * size), "right")) - 1)
        lowest, highest = levels[first].item(), levels[last + 1].item()
        threshold = levels[gap if downward else gap + 1].item()
        if ranking.is_numeric:
            threshold = -_roundest(-threshold, -highest, -lowest) if downward else _roundest(threshold, lowest, highest)
        thresholds[np.searchsorted(levels, threshold, "right" if downward else "left")] = threshold
    return np.sort(np.array(list(thresholds.values()), levels.dtype))
