"""How much each block of features counts in the predictor's sum of kernels."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from flowcore.statistics import design_effect
from tdaflow.evaluation.ridge import Ridge

PENALTIES = np.geomspace(0.01, 100, 17)
_STEPS, _ROUNDS = 15, 4
_LARGE_DESIGN_EFFECT = 1.5


def _likeliest(kernels: Sequence[np.ndarray], targets: np.ndarray) -> np.ndarray:
    """The kernels' shares in the sum under which a Gaussian process finds the targets likeliest."""
    from scipy.optimize import minimize

    size, count = targets.shape
    stack = np.array([*kernels, np.eye(size)]).reshape(len(kernels) + 1, -1)

    def surprise(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights = np.exp(logs)
        factor = scipy.linalg.cholesky((weights @ stack).reshape(size, size), lower=True, check_finite=False)
        lower = scipy.linalg.lapack.dpotri(factor, lower=True)[0]
        inverse = lower + np.tril(lower, -1).T
        duals = inverse @ targets
        value = np.vdot(targets, duals) / count + 2 * np.log(factor.diagonal()).sum()
        return value / size, weights * (stack @ (inverse - duals @ duals.T / count).ravel()) / size

    start, bounds = np.log(np.full(len(stack), 0.2)), [(-9, 3)] * len(kernels) + [(-3, 2)]
    found = minimize(
        surprise, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": _STEPS, "ftol": 1e-5}
    )
    weights = np.exp(found.x[:-1])
    return weights / weights.sum()


def _best_for_new_groups(kernels: Sequence[np.ndarray], targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Forward selection, in which a kernel can be taken again, by the error on groups that are left out."""

    def error(counts: np.ndarray) -> float:
        summed = np.tensordot(counts / counts.sum(), kernels, 1)
        return float(((Ridge.of_kernel(summed, groups).fit(targets, PENALTIES[::2]).held_out - targets) ** 2).sum())

    counts = np.zeros(len(kernels), np.float32)
    for _ in range(_ROUNDS):
        counts = min(counts + np.eye(len(kernels), dtype=np.float32), key=error)
    return counts / counts.sum()


def kernel_weights(kernels: Sequence[np.ndarray], targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """They sum to 1.

    The likelihood takes documents as independent. Where a group shares its label, it would favour a block that only
    recognises the group.
    """
    if np.ptp(targets, axis=0).any() and np.ptp(groups) and design_effect(targets, groups) > _LARGE_DESIGN_EFFECT:
        return _best_for_new_groups(kernels, targets, groups)
    return _likeliest(kernels, targets)
