"""Stacking (Wolpert, 1992): weigh several models' held-out predictions, for many targets at once."""

import numpy as np
from scipy.special import expit

_PENALTY, _MOST_STEPS, _MOST_HALVINGS, _TOLERANCE = 1e-3, 50, 20, 1e-5


def _losses(margins: np.ndarray, targets: np.ndarray, weights: np.ndarray, is_number: bool) -> np.ndarray:
    losses = (margins - targets) ** 2 / 2 if is_number else np.logaddexp(0, margins) - targets * margins
    return losses.sum(axis=1) + _PENALTY / 2 * (weights**2).sum(axis=1)


def _weights(design: np.ndarray, targets: np.ndarray, is_number: bool) -> np.ndarray:
    """Projected Newton steps. `design` has the shape (targets, rows, columns), and its first column is the constant."""
    columns = design.shape[2]
    weights, floor = np.zeros((len(design), columns)), np.where(np.arange(columns), 0, -np.inf)
    margins = np.zeros_like(targets)
    losses = _losses(margins, targets, weights, is_number)
    for _ in range(_MOST_STEPS):
        fitted = margins if is_number else expit(margins)
        curvature = np.ones_like(fitted) if is_number else fitted * (1 - fitted)
        gradient = ((fitted - targets)[:, None] @ design)[:, 0] + _PENALTY * weights
        hessian = design.mT * curvature[:, None] @ design
        is_free = (weights > floor) | (gradient < 0)
        for _ in range(columns):  # a weight at 0 that the step would take below it stays out of the step
            system = hessian * (is_free[:, None] & is_free[:, :, None]) + _PENALTY * np.eye(columns)
            step = -np.linalg.solve(system, (gradient * is_free)[..., None])[..., 0]
            if not (is_stuck := (weights <= floor) & is_free & (step < 0)).any():
                break
            is_free &= ~is_stuck
        if not (going := -(gradient * step).sum(axis=1) > _TOLERANCE).any():
            break
        step *= going[:, None]  # so that no target's result depends on the others
        for _ in range(_MOST_HALVINGS):
            moved = np.maximum(weights + step, floor)
            margins = (design @ moved[..., None])[..., 0]
            if not (is_worse := (new_losses := _losses(margins, targets, moved, is_number)) > losses).any():
                break
            step[is_worse] /= 2
        weights, losses = moved, new_losses
    return weights


def stacked(predictions: np.ndarray, targets: np.ndarray, is_number: bool) -> np.ndarray:
    """Logistic regression of each target on the models' predictions of it, or least squares for a number.

    `predictions` has the shape (models, rows, targets). Its first rows are those of `targets`, and the result is for
    the others. No weight is negative, so no model is read backwards.
    """
    design = np.ascontiguousarray(np.concatenate([np.ones_like(predictions[:1]), predictions]).T)
    weights = _weights(design[:, : len(targets)], targets.T.astype(float), is_number)
    margins = (design[:, len(targets) :] @ weights[..., None])[..., 0].T
    return margins if is_number else expit(margins)


def summing_to_one(values: np.ndarray) -> np.ndarray:
    """For one label. Several classes are each fitted against the rest, so their probabilities need this."""
    return values / values.sum(axis=1, keepdims=True).clip(min=1e-300) if values.shape[1] > 1 else values
