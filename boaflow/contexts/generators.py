"""Random contexts."""

from collections.abc import Callable, Sequence

import numpy as np

from boaflow.contexts.context import Context
from flowcore.errors import UserError, choices, shown


def _independent(random: np.random.Generator, objects: int, attributes: int, density: float) -> np.ndarray:
    return random.random((objects, attributes)) < density


def _dirichlet(random: np.random.Generator, objects: int, attributes: int, density: float) -> np.ndarray:
    """Felde and Hanika's scheme: one Dirichlet draw gives the chances of each size of row.

    Their base measure is uniform, which makes the mean density a half. Ours is tilted exponentially until
    the mean is `density`, and is theirs at 0.5. The precision is a tenth of the number of sizes.
    """
    shares = np.linspace(0, 1, attributes + 1)
    low, high = -1e4, 1e4
    for _ in range(40):
        tilt = (low + high) / 2
        base = np.exp(tilt * shares - max(tilt, 0))
        low, high = (tilt, high) if base @ shares < density * base.sum() else (low, tilt)
    chances = random.dirichlet(np.maximum(0.1 * base / base.mean(), 1e-300))
    sizes = random.choice(attributes + 1, objects, p=chances)
    return random.permuted(np.arange(attributes) < sizes[:, None], axis=1)


GENERATORS: dict[str, Callable[[np.random.Generator, int, int, float], np.ndarray]] = {
    "independent": _independent,
    "dirichlet": _dirichlet,
}


def random_context(
    objects: int, attributes: int, density: float = 0.3, generator: str = "independent", seed: int | Sequence[int] = 0
) -> Context:
    """A context with "independent" cells or "dirichlet" rows, whose expected density is `density`."""
    if generator not in GENERATORS:
        raise UserError(f"unknown generator {shown(generator)}; {choices(generator, GENERATORS)}")
    if not 0 <= density <= 1:
        raise UserError(f"density must lie between 0 and 1, not {density}")
    return Context(GENERATORS[generator](np.random.default_rng(seed), objects, attributes, density))
