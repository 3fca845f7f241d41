"""Persistence images (Adams et al., JMLR 2017): exact Gaussian integrals, weighted by persistence."""

import math

import numpy as np

from flowcore.kernels import compiled, inlined, work_slices
from tdaflow.topology.bars import Bars, Window

# A Gaussian's mass beyond this many standard deviations is lost in double precision.
_REACH = 8.5


@inlined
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


@compiled(nogil=True)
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
    births, persistences = bars.births - window.lowest_birth, bars.persistences
    for some in work_slices(len(births), resolution * (resolution + 40) // 4):  # each pixel, and erf along each side
        _paint(images, bars.owners[some], births[some], persistences[some], window.side / resolution, float(sigma))
    return images.reshape(bars.diagrams, resolution**2)
