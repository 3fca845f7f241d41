"""An RBF support vector machine, as scikit-learn's `SVC`, with one kernel matrix for all targets and all C.

The solver is SMO with the second-order choice of Fan, Chen and Lin (JMLR 2005).
"""

from collections.abc import Sequence

import numpy as np

from flowcore.kernels import compiled, inlined, work_slices

LANDMARKS = 1000
_TOLERANCE = 1e-3  # libsvm's
_FAR = np.float32(1e15)


@inlined
def _ranked(value: np.float32, index: int) -> np.int64:
    """An integer that sorts as a value that is not negative does, so that an argmax vectorises."""
    return np.int64(np.float32(value).view(np.int32)) << 32 | index


@inlined
def _steepest_rise(residual: np.ndarray, no_rise: np.ndarray, floor: float) -> np.int64:
    best = np.int64(0)
    for t in range(len(residual)):
        best = max(best, _ranked(residual[t] - floor - no_rise[t], t))
    return best & 0xFFFFFFFF


@inlined
def _best_partner(
    residual: np.ndarray, no_fall: np.ndarray, similarity: np.ndarray, top: float
) -> tuple[np.int64, np.float32]:
    """The point whose fall gains most, and the widest gap that is left."""
    best, widest = np.int64(0), np.int32(0)
    for t in range(len(residual)):
        gap = np.float32(top - residual[t]) - no_fall[t]
        curvature = max(np.float32(1) - similarity[t], np.float32(1e-7))
        best = max(best, _ranked(gap * abs(gap) / curvature, t))
        widest = max(widest, np.float32(gap).view(np.int32))
    return best & 0xFFFFFFFF, np.int32(widest).view(np.float32)


@compiled(nogil=True, error_model="numpy")
def _improve(
    kernel: np.ndarray,
    signs: np.ndarray,
    cost: float,
    weights: np.ndarray,
    residual: np.ndarray,
    floor: float,
    steps: int,
) -> tuple[bool, float, float]:
    """Take some steps. Returns whether the weights are optimal, the new `floor`, and the intercept.

    Invariants: the weights sum to 0, each lies between 0 and `sign * cost`, `residual = signs - kernel @ weights`,
    and some weight that can rise has a residual above `floor`.
    """
    upper, lower = np.maximum(signs * cost, 0), np.minimum(signs * cost, 0)
    no_rise, no_fall = _FAR * (weights >= upper), _FAR * (weights <= lower)
    is_optimal = False
    for _ in range(steps):
        i = _steepest_rise(residual, no_rise, floor)
        j, widest = _best_partner(residual, no_fall, kernel[i], residual[i])
        if widest < _TOLERANCE:
            is_optimal = True
            break
        room_i, room_j = upper[i] - weights[i], weights[j] - lower[j]
        step = min((residual[i] - residual[j]) / max(2 - 2 * kernel[i, j], 1e-12), room_i, room_j)
        weights[i] = upper[i] if step == room_i else weights[i] + step
        weights[j] = lower[j] if step == room_j else weights[j] - step
        for t in (i, j):
            no_rise[t], no_fall[t] = _FAR * (weights[t] >= upper[t]), _FAR * (weights[t] <= lower[t])
        for t in range(len(residual)):
            residual[t] -= step * (kernel[i, t] - kernel[j, t])
        floor = min(residual[i], residual[j]) - 1  # one of the two can now rise
    free = (no_rise == 0) & (no_fall == 0)
    if free.any():
        return is_optimal, floor, residual[free].mean()
    return is_optimal, floor, (residual[no_rise == 0].max() + residual[no_fall == 0].min()) / 2


def _solve(kernel: np.ndarray, signs: np.ndarray, cost: float, weights: np.ndarray, residual: np.ndarray) -> float:
    """Improve the signed dual `weights` and their `residual` in place, and return the intercept."""
    floor = residual.min() - 1
    for steps in work_slices(max(10_000_000, 100 * len(signs)), len(signs)):
        is_optimal, floor, intercept = _improve(kernel, signs, cost, weights, residual, floor, steps.stop - steps.start)
        if is_optimal:
            break
    return intercept


def rbf(left: np.ndarray, right: np.ndarray, gamma: float) -> np.ndarray:
    kernel = left @ right.T
    kernel *= 2 * gamma
    kernel -= gamma * np.einsum("ij,ij->i", left, left)[:, None]
    kernel -= gamma * np.einsum("ij,ij->i", right, right)
    return np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)


def _scale(train: np.ndarray) -> float:
    return 1 / (train.shape[1] * float(train.var()) or 1) if train.size else 1


def svm(
    train: np.ndarray, targets: np.ndarray, test: np.ndarray, seed: int, gamma: Sequence[float], c: Sequence[float]
) -> np.ndarray:
    """`gamma` is a multiple of scikit-learn's "scale"."""
    scale = _scale(train)
    decisions = np.empty((len(gamma), len(c), len(test), targets.shape[1]))
    for g, multiple in enumerate(gamma):
        kernel = rbf(train, train, multiple * scale)
        np.fill_diagonal(kernel, 1)
        paths = np.empty((len(c), len(train), targets.shape[1]), np.float32)
        intercepts = np.empty((len(c), 1, targets.shape[1]))
        for column, target in enumerate(targets.T):
            signs = np.where(target, 1.0, -1.0)
            weights, residual = np.zeros(len(train)), signs.copy()
            for k, cost in enumerate(c):
                # The last solution, stretched to the new bounds, is a close start.
                previous = c[max(k - 1, 0)]
                weights = weights / previous * cost
                residual = signs - (signs - residual) / previous * cost
                intercepts[k, 0, column] = _solve(kernel, signs, float(cost), weights, residual)
                paths[k, :, column] = weights
        del kernel
        decisions[g] = rbf(test, train, multiple * scale) @ paths + intercepts
    return decisions


def landmark_svm(
    train: np.ndarray, targets: np.ndarray, test: np.ndarray, seed: int, gamma: Sequence[float], c: Sequence[float]
) -> np.ndarray:
    """A least-squares SVM (Suykens and Vandewalle)."""
    return kernel_ridge(train, np.where(targets, 1, -1), test, seed, gamma, c)


def kernel_ridge(
    train: np.ndarray, targets: np.ndarray, test: np.ndarray, seed: int, gamma: Sequence[float], c: Sequence[float]
) -> np.ndarray:
    """On Nystrom's features, so that time and memory grow linearly."""
    landmarks = train[np.random.default_rng(seed).permutation(len(train))[:LANDMARKS]]
    targets = targets.astype(np.float32)
    decisions, balance = np.empty((len(gamma), len(c), len(test), targets.shape[1])), targets.mean(axis=0)
    for g, width in enumerate(np.multiply(gamma, _scale(train)).tolist()):
        kernel, unseen, among = (rbf(rows, landmarks, width) for rows in (train, test, landmarks))
        centre = kernel.mean(axis=0)
        kernel -= centre
        products, moments = (kernel.T @ kernel).astype(float), kernel.T @ (targets - balance)
        jitter = 1e-6 * (1 + products.diagonal().mean()) * np.eye(len(among))  # repeated landmarks make it singular
        for k, cost in enumerate(c):
            weights = np.linalg.solve(products + among / cost + jitter, moments)
            decisions[g, k] = (unseen - centre) @ weights + balance
    return decisions
