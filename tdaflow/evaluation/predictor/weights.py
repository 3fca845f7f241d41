"""How much each block of features counts in the predictor's sum of kernels."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

_STEPS = 15


def kernel_weights(kernels: Sequence[np.ndarray], targets: np.ndarray) -> np.ndarray:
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
