"""Persistence landscapes (Bubenik, JMLR 2015), Betti curves and persistent entropy."""

import numpy as np

from flowcore.kernels import compiled, kernel, step, work_slices
from tdaflow.topology.bars import Bars, Window

LAYERS = 5


@step
def _first_from(grid: np.ndarray, scale: float, value: float) -> int:
    """The first point of an even grid that is not below the value."""
    point = int(min(max((value - grid[0]) * scale, 0.0), len(grid)))
    while point < len(grid) and grid[point] < value:
        point += 1
    return point


@step
def _points_per_unit(grid: np.ndarray) -> float:
    return (len(grid) - 1) / (grid[-1] - grid[0]) if grid[-1] > grid[0] else 0.0


@kernel
def _raise_tents(
    tops: np.ndarray, owners: np.ndarray, births: np.ndarray, deaths: np.ndarray, grid: np.ndarray
) -> None:
    """Invariant: at each point, a diagram's layers hold its highest tents so far, highest first."""
    scale = _points_per_unit(grid)
    for bar in range(len(owners)):
        for point in range(_first_from(grid, scale, births[bar]), _first_from(grid, scale, deaths[bar])):
            height = min(grid[point] - births[bar], deaths[bar] - grid[point])
            for layer in range(tops.shape[1]):
                held = tops[owners[bar], layer, point]
                tops[owners[bar], layer, point], height = max(held, height), min(held, height)


def landscapes(bars: Bars, window: Window, resolution: int, layers: int = LAYERS) -> np.ndarray:
    """One row of `layers * resolution` heights per diagram, with the layer as the slower axis."""
    tops = np.zeros((bars.diagrams, layers, resolution))
    for some in work_slices(len(bars.owners), layers * resolution):
        _raise_tents(tops, bars.owners[some], bars.births[some], bars.deaths[some], window.grid(resolution))
    return tops.reshape(bars.diagrams, layers * resolution)


@kernel
def _tally_ends(
    steps: np.ndarray, owners: np.ndarray, births: np.ndarray, deaths: np.ndarray, grid: np.ndarray
) -> None:
    scale = _points_per_unit(grid)
    for bar in range(len(owners)):
        steps[owners[bar], _first_from(grid, scale, births[bar])] += 1
        steps[owners[bar], _first_from(grid, scale, deaths[bar])] -= 1


def betti_curves(bars: Bars, window: Window, resolution: int) -> np.ndarray:
    """How many bars of each diagram have been born and have not died."""
    steps = np.zeros((bars.diagrams, resolution + 1))
    _tally_ends(steps, bars.owners, bars.births, bars.deaths, window.grid(resolution))
    return steps[:, :-1].cumsum(axis=1)


@compiled
def _entropies(owners: np.ndarray, lengths: np.ndarray, logs: np.ndarray, diagrams: int) -> np.ndarray:
    totals, weighted = np.zeros((diagrams, 1)), np.zeros((diagrams, 1))
    for bar, owner in enumerate(owners):
        totals[owner, 0] += lengths[bar]
        weighted[owner, 0] += lengths[bar] * logs[bar]
    return np.where(totals > 0, np.log(totals) - weighted / totals, 0)


def entropies(bars: Bars) -> np.ndarray:
    """A column of the Shannon entropies, in nats, of each diagram's bar lengths; 0 if it has no bars."""
    lengths = bars.persistences
    return _entropies(bars.owners, lengths, np.log(np.maximum(lengths, np.finfo(float).tiny)), bars.diagrams)
