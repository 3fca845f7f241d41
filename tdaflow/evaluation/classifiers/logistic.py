"""Logistic regression with scikit-learn's objective, all targets and all C in one matrix product.

The method is nonlinear conjugate gradients. In the data's principal axes the Hessian is nearly diagonal,
which gives every target a good preconditioner from one eigendecomposition.
"""

from collections.abc import Sequence

import numpy as np

from tdaflow.evaluation.ridge import Ridge

_TOLERANCE, _MOST_STEPS = 1e-4, 1000


def _sigmoid(margins: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * margins)


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


def principal_axes(centred: np.ndarray) -> np.ndarray:
    """Orthonormal axes that span the rows, from the smaller of the two Gram matrices."""
    wide = centred.shape[1] > centred.shape[0]
    precise = centred.astype(np.float64)
    values, vectors = np.linalg.eigh(precise @ precise.T if wide else precise.T @ precise)
    spanned = values > 1e-10 * values.max(initial=0)
    axes = precise.T @ vectors[:, spanned] / np.sqrt(values[spanned]) if wide else vectors[:, spanned]
    return axes.astype(np.float32)


def _minimise(design: np.ndarray, targets: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """For each column, the weights that minimise the summed log loss plus `penalty * weights ** 2 / 2`."""
    solution = np.zeros_like(penalty)
    energy = _dot(design, design)[:, None]
    unsolved: np.ndarray = np.arange(targets.shape[1])
    weights, direction, gradient = (np.zeros_like(penalty) for _ in range(3))
    margins = np.zeros_like(targets)
    probabilities = _sigmoid(margins)
    size: np.ndarray = np.ones(len(unsolved), np.float32)
    for _ in range(_MOST_STEPS):
        spread = probabilities * (1 - probabilities) + 1e-6
        last_gradient, gradient = gradient, design.T @ (probabilities - targets) + penalty * weights
        descent = -gradient / (penalty + energy * spread.mean(axis=0))
        last_size, size = size, -_dot(gradient, descent)
        direction = descent + np.maximum(_dot(last_gradient - gradient, descent) / last_size, 0) * direction
        direction = np.where(_dot(gradient, direction) < 0, direction, descent)

        solution[:, unsolved] = weights
        going = size > _TOLERANCE**2 * spread.sum(axis=0)
        if not going.any():
            break
        if not going.all():
            state = (unsolved, size, weights, direction, gradient, penalty, margins, targets, spread)
            unsolved, size, weights, direction, gradient, penalty, margins, targets, spread = (
                part[..., going] for part in state
            )

        # A Newton step along the direction, halved wherever it lands far up the other side.
        moved, slope = design @ direction, _dot(gradient, direction)
        step = -slope / (_dot(spread * moved, moved) + _dot(penalty * direction, direction))
        for _ in range(30):
            probabilities = _sigmoid(margins + step * moved)
            landing = _dot(probabilities - targets, moved) + _dot(penalty * (weights + step * direction), direction)
            if not (overshot := landing > -0.5 * slope).any():
                break
            step[overshot] /= 2
        weights, margins = weights + step * direction, margins + step * moved
    return solution


def logistic(train: np.ndarray, targets: np.ndarray, test: np.ndarray, seed: int, c: Sequence[float]) -> np.ndarray:
    centre = train.mean(axis=0)
    axes = principal_axes(train - centre)
    design = np.hstack([np.ones((len(train), 1), np.float32), (train - centre) @ axes])
    penalty = np.tile(np.repeat(1 / np.array(c, np.float32), targets.shape[1]), (design.shape[1], 1))
    penalty[0] = 0  # the intercept
    weights = _minimise(design, np.tile(targets, len(c)).astype(np.float32), penalty)
    decisions = (test - centre) @ (axes @ weights[1:]) + weights[0]
    return decisions.reshape(len(test), len(c), -1).swapaxes(0, 1)


def least_squares(
    train: np.ndarray, targets: np.ndarray, test: np.ndarray, seed: int, c: Sequence[float]
) -> np.ndarray:
    """scikit-learn's `Ridge` with `alpha = 1 / c`."""
    ridge = Ridge.of_features(train.astype(float), np.arange(len(train)))
    fits = (ridge.fit(targets, [1 / one]) for one in c)
    return np.array([test @ fit.coefficients + fit.intercepts + targets.mean(axis=0) for fit in fits])
