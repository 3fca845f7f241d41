"""Ridge regression with an intercept, for many targets at once. It chooses its penalties in closed form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy.linalg


def _spectrum(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues that are more than rounding, and their vectors."""
    values, vectors = scipy.linalg.eigh(matrix, driver="evd", check_finite=False)
    kept = values > max(1e-7 * values.max(initial=0), 1e-10)
    return values[kept], vectors[:, kept]


def whitening(among_landmarks: np.ndarray) -> np.ndarray:
    """What turns similarities to the landmarks into Nystrom's features."""
    values, vectors = _spectrum(among_landmarks)
    return vectors / np.sqrt(values)


class RidgeFit(NamedTuple):
    """A prediction is `inputs @ coefficients + intercepts`, plus the target's mean."""

    coefficients: np.ndarray
    intercepts: np.ndarray
    held_out: np.ndarray
    """For each training row, the prediction of a fit without its group, less the mean target of that fit.

    That mean is low wherever the group's own target is high, so with it the predictions could rank backwards.
    """


@dataclass(frozen=True)
class Ridge:
    """The training rows on their principal axes, from which any penalty's fit is two products."""

    axes: np.ndarray
    """Orthonormal columns, each of which sums to 0."""
    values: np.ndarray
    centre: np.ndarray
    to_axes: np.ndarray
    """A new row's place on the axes is `(inputs - centre) @ to_axes`."""
    groups: np.ndarray

    @classmethod
    def of_features(cls, features: np.ndarray, groups: np.ndarray) -> Self:
        centred = features - (centre := features.mean(axis=0))
        if centred.shape[1] > len(centred):
            values, axes = _spectrum(centred @ centred.T)
            return cls(axes, values, centre, centred.T @ (axes / values), groups)
        values, vectors = _spectrum(centred.T @ centred)
        to_axes = vectors / np.sqrt(values)
        return cls(centred @ to_axes, values, centre, to_axes, groups)

    @classmethod
    def of_kernel(cls, kernel: np.ndarray, groups: np.ndarray) -> Self:
        """Its inputs are similarities to the training rows."""
        centre = kernel.mean(axis=0, dtype=np.float64).astype(kernel.dtype)
        values, axes = _spectrum(kernel - centre - (centre - centre.mean())[:, None])
        axes -= axes.mean(axis=0)  # rounding leaves some of the constant in the smallest
        return cls(axes, values, centre, axes / values, groups)

    @classmethod
    def of_landmarks(cls, kernel: np.ndarray, among_landmarks: np.ndarray, groups: np.ndarray) -> Self:
        """Its inputs are similarities to the landmarks, and its fit is Nystrom's."""
        to_features = whitening(among_landmarks)
        ridge = cls.of_features(kernel @ to_features, groups)
        return replace(ridge, centre=kernel.mean(axis=0), to_axes=to_features @ ridge.to_axes)

    @cached_property
    def _with_constant(self) -> np.ndarray:
        return np.hstack([self.axes, np.full((len(self.axes), 1), len(self.axes) ** -0.5, self.axes.dtype)])

    @cached_property
    def _groups_by_size(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each size, the rows of the groups and the QR factors of their axes, which keep a large group cheap."""
        order = np.argsort(self.groups, kind="stable")
        _, starts, sizes = np.unique(self.groups[order], return_index=True, return_counts=True)
        members = [order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes[sizes > 1])]
        return [(rows, *np.linalg.qr(self._with_constant[rows])) for rows in members]

    def _held_out_errors(self, errors: np.ndarray, shrinkage: np.ndarray) -> np.ndarray:
        """From the errors of the whole fit, each row's error under a fit without its group."""
        axes, shrinkage = self._with_constant, np.append(shrinkage, shrinkage.dtype.type(1))
        held = errors / (1 - np.einsum("ij,j,ij->i", axes, shrinkage, axes))[:, None]
        for rows, basis, factor in self._groups_by_size:
            inside = basis.mT @ errors[rows]
            unexplained = np.eye(factor.shape[1]) - factor * shrinkage @ factor.mT
            held[rows] = errors[rows] + basis @ (np.linalg.solve(unexplained, inside) - inside)
        return held

    def _means_of_other_groups(self, targets: np.ndarray) -> np.ndarray:
        _, group_of, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        sums = np.zeros((len(sizes), targets.shape[1]))
        np.add.at(sums, group_of, targets)
        return ((sums.sum(axis=0) - sums) / (len(targets) - sizes)[:, None])[group_of]

    def fit(self, targets: np.ndarray, penalties: Sequence[float] | np.ndarray) -> RidgeFit:
        """Each target gets the penalty whose held-out predictions are best. One group alone teaches nothing."""
        if not np.ptp(self.groups):
            return RidgeFit(np.zeros((len(self.centre), targets.shape[1])), 0 * targets[0], 0 * targets)
        targets = (targets - targets.mean(axis=0)).astype(self.axes.dtype)
        projected = self.axes.T @ targets
        least, errors, weights = np.full(targets.shape[1], np.inf), targets.copy(), np.zeros_like(projected)
        for penalty in np.asarray(penalties, self.axes.dtype):
            shrinkage = self.values / (self.values + penalty)
            shrunk = shrinkage[:, None] * projected
            held = self._held_out_errors(targets - self.axes @ shrunk, shrinkage)
            better = (losses := np.einsum("ij,ij->j", held, held)) < least
            least[better], errors[:, better], weights[:, better] = losses[better], held[:, better], shrunk[:, better]
        coefficients = self.to_axes @ weights
        held_out = targets - errors - self._means_of_other_groups(targets)
        return RidgeFit(coefficients, -self.centre @ coefficients, held_out)
