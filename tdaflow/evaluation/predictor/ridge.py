"""Kernel ridge regression that chooses its own settings, in closed form, from its training documents."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

_PENALTIES = np.geomspace(0.01, 100, 17)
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


def _spectrum(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = scipy.linalg.eigh(kernel, driver="evd", check_finite=False)
    kept = values > 1e-7 * values[-1]
    return values[kept], vectors[:, kept]


def _held_out(
    axes: np.ndarray, shrinkage: np.ndarray, targets: np.ndarray, projected: np.ndarray, groups: list[np.ndarray]
) -> np.ndarray:
    """Each document's prediction by a fit without it, or without its whole group."""
    errors = targets - axes @ (shrinkage[:, None] * projected)
    held = errors / (1 - np.einsum("ij,j,ij->i", axes, shrinkage, axes))[:, None]
    for rows in groups:
        held[rows] = np.linalg.solve(np.eye(len(rows)) - axes[rows] * shrinkage @ axes[rows].T, errors[rows])
    return targets - held


def ridge(
    kernel: np.ndarray, among_landmarks: np.ndarray | None, targets: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The landmarks' coefficients, and the held-out predictions. Each target gets the penalty that makes those best.

    `kernel` is between the documents and the landmarks. If the two differ, `among_landmarks` is needed as well,
    and the fit is Nystrom's.
    """
    if among_landmarks is None:
        values, axes = _spectrum(kernel)
        to_landmarks = axes
    else:
        roots, vectors = _spectrum(among_landmarks)
        whitening = vectors / np.sqrt(roots)
        features = kernel @ whitening
        values, turn = _spectrum(features.T @ features)
        axes, to_landmarks = features @ (turn / np.sqrt(values)), whitening @ (turn * np.sqrt(values))
    names, sizes = np.unique(groups, return_counts=True)
    shared = [np.flatnonzero(groups == name) for name in names[sizes > 1]]
    targets, penalties = targets.astype(np.float32), _PENALTIES.astype(np.float32)
    projected = axes.T @ targets
    held = np.array([_held_out(axes, values / (values + one), targets, projected, shared) for one in penalties])
    best = ((held - targets) ** 2).sum(axis=1).argmin(axis=0)
    return to_landmarks @ (projected / (values[:, None] + penalties[best])), held[best, :, np.arange(len(best))].T
