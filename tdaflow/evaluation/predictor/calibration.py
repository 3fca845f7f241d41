"""From held-out predictions to probabilities."""

import numpy as np
from scipy.special import chdtri, log_softmax

from flowcore.statistics import design_effect

NEVER = -1e6
"""The logit of a class that training never saw."""
_LARGE_SLOPE, _PULL_FROM_ZERO = 10, 0.25


def _document_weights(is_class: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Documents that share their group's class count as fewer, and unequal classes may count as equal.

    With few groups, a class can be larger only because one of its groups is. That says nothing of a new group.
    """
    effect, sizes = design_effect(is_class, groups), is_class.sum(axis=0)
    imbalance = ((sizes - sizes.mean()) ** 2).sum() / sizes.mean()
    is_by_chance = imbalance < (effect - 1) * chdtri(len(sizes) - 1, 0.05)
    return is_class @ (sizes.mean() / sizes if is_by_chance else np.ones(len(sizes))) / effect


def calibration(
    held_out: np.ndarray, targets: np.ndarray, groups: np.ndarray, is_easy: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes, from each target's prediction to the classes' logits, and the classes' intercepts.

    It is logistic regression in which a class rises with its own prediction alone, so it cannot answer backwards.
    If two classes hardly overlap, a few strays would place the boundary, so it goes midway between their means.
    """
    from scipy.optimize import minimize

    is_class = targets if targets.shape[1] > 1 else np.hstack([~targets, targets])
    seen, own = is_class.any(axis=0), np.eye(is_class.shape[1])[-targets.shape[1] :]
    if seen.sum() < 2:
        return 0 * own, np.where(seen, 0, NEVER)
    units = np.where((spreads := held_out.std(axis=0)) > 1e-9, spreads, np.inf)
    inputs, observed = (held_out / units @ own)[:, seen], is_class[:, seen]
    weights = _document_weights(observed, groups)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, intercepts = parameters.reshape(2, -1)
        logs = log_softmax(inputs * slopes + intercepts, axis=1)
        errors = weights[:, None] * (np.exp(logs) - observed)
        prior = (slopes / _LARGE_SLOPE) ** 2 / 2 - _PULL_FROM_ZERO * np.log(slopes)
        by_slope = (errors * inputs).sum(axis=0) + slopes / _LARGE_SLOPE**2 - _PULL_FROM_ZERO / slopes
        return prior.sum() - weights @ logs[observed], np.concatenate([by_slope, errors.sum(axis=0)])

    bounds = [(1e-4, None)] * seen.sum() + [(None, None)] * seen.sum()
    found = minimize(loss, np.repeat([1.0, 0.0], seen.sum()), jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes, intercepts = np.zeros(seen.size), np.full(seen.size, NEVER)
    slopes[seen], intercepts[seen] = found.reshape(2, -1)
    if is_easy and seen.size == 2:
        totals = weights @ observed
        intercepts = np.log(totals) - slopes * (weights @ (observed * inputs[:, 1:]) / totals).mean() * own[0]
    return own * slopes / units[:, None], intercepts
