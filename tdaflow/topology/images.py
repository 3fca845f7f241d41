"""Persistence images (Adams et al., JMLR 2017): exact Gaussian integrals, weighted by persistence."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from flowcore.errors import UserError

# A Gaussian's mass beyond this many standard deviations is lost in double precision.
_REACH = 8.5


def _as_bars(diagram: ArrayLike, number: int) -> np.ndarray:
    problem = f"diagram {number} must be a (k, 2) array of births and deaths, in a list with one for each cloud"
    try:
        bars = np.asarray(diagram, np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(problem) from error
    if bars.size and (bars.ndim != 2 or bars.shape[1] != 2):
        raise UserError(f"{problem}; its shape is {bars.shape}")
    return bars.reshape(-1, 2)


@dataclass(frozen=True)
class Bars:
    """The finite bars of many diagrams, with the number of the diagram that each is from."""

    births: np.ndarray
    persistences: np.ndarray
    owners: np.ndarray
    diagrams: int

    @classmethod
    def of(cls, diagrams: Iterable[ArrayLike]) -> Self:
        arrays = [_as_bars(diagram, number) for number, diagram in enumerate(diagrams)]
        births, deaths = np.concatenate([np.empty((0, 2)), *arrays]).T
        owners = np.repeat(np.arange(len(arrays)), [len(bars) for bars in arrays])
        if (faults := ~(np.isfinite(births) & (deaths >= births))).any():
            raise UserError(f"diagram {owners[faults][0]} holds NaN, an infinite birth or a death before its birth")
        finite = np.isfinite(deaths)
        return cls(births[finite], (deaths - births)[finite], owners[finite], len(arrays))


@dataclass(frozen=True)
class Window:
    """The square that an image covers: births from `lowest_birth`, persistences from 0."""

    lowest_birth: float
    side: float

    @classmethod
    def around(cls, bars: Bars, diagrams: np.ndarray | None = None) -> Self:
        """The smallest that holds every bar of the given diagrams; the unit square if there is none."""
        chosen = slice(None) if diagrams is None else np.isin(bars.owners, diagrams)
        births, persistences = bars.births[chosen], bars.persistences[chosen]
        if not persistences.any():
            return cls(0.0, 1.0)
        return cls(float(births.min()), float(max(np.ptp(births), persistences.max())))


@njit(inline="always")
def _pixel_masses(centre: float, pixel: float, sigma: float, masses: np.ndarray) -> tuple[int, int]:
    """Fill in a Gaussian's mass in each pixel of an axis that starts at 0; return the pixels that it reaches."""
    first = int(min(max((centre - _REACH * sigma) / pixel, 0.0), len(masses)))
    stop = int(min(max((centre + _REACH * sigma) / pixel + 1, 0.0), len(masses)))
    scale = 1 / (sigma * math.sqrt(2))
    below = math.erf((first * pixel - centre) * scale)
    for k in range(first, stop):
        above = math.erf(((k + 1) * pixel - centre) * scale)
        masses[k], below = (above - below) / 2, above
    return first, stop


@njit(cache=True, nogil=True)
def _paint(
    images: np.ndarray, owners: np.ndarray, births: np.ndarray, persistences: np.ndarray, pixel: float, sigma: float
) -> None:
    along_birth, along_persistence = np.empty(images.shape[1]), np.empty(images.shape[2])
    for bar in range(len(owners)):
        left, right = _pixel_masses(births[bar], pixel, sigma, along_birth)
        bottom, top = _pixel_masses(persistences[bar], pixel, sigma, along_persistence)
        for i in range(left, right):
            weight = persistences[bar] * along_birth[i]
            for j in range(bottom, top):
                images[owners[bar], i, j] += weight * along_persistence[j]


def persistence_images(bars: Bars, window: Window, resolution: int, sigma: float) -> np.ndarray:
    """One row of `resolution ** 2` pixels per diagram, with birth as the slower axis."""
    images = np.zeros((bars.diagrams, resolution, resolution))
    births = bars.births - window.lowest_birth
    _paint(images, bars.owners, births, bars.persistences, window.side / resolution, float(sigma))
    return images.reshape(bars.diagrams, resolution**2)
