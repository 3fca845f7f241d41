"""Scores and intervals that both flows report."""

import numpy as np


def placements(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """For each positive's score, the share of negatives that it beats, a tie counting half."""
    ranked = np.sort(negatives)
    return (np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")) / (
        2 * len(ranked)
    )


def roc_auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """The area under the ROC curve; NaN unless `truth` has both answers."""
    return float(placements(scores[truth], scores[~truth]).mean()) if truth.any() and not truth.all() else np.nan


def pearson(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation; NaN unless both vary."""
    varies = len(first) > 1 and np.ptp(first) > 0 and np.ptp(second) > 0
    return float(np.corrcoef(first, second)[0, 1]) if varies else np.nan


def design_effect(values: np.ndarray, groups: np.ndarray) -> float:
    """How many rows are worth one independent row: 1, or up to a group's size if its rows agree. Values must vary."""
    centred = values - values.mean(axis=0)
    between = sum((np.bincount(groups, column) ** 2).sum() for column in centred.T)
    return max(between / (centred**2).sum(), 1.0)


def standard_error(values: np.ndarray, overlap: float = 0) -> float:
    """Of the mean. `overlap` is 0 for independent values, and the ratio of test to training size for folds."""
    return float(np.sqrt((1 / len(values) + overlap) * np.var(values, ddof=1)))


def margin(values: np.ndarray, overlap: float = 0) -> float:
    """Half the width of the 95% t interval for the mean; NaN for a single value."""
    from scipy.special import stdtrit

    return float(stdtrit(len(values) - 1, 0.975) * standard_error(values, overlap)) if len(values) > 1 else np.nan
