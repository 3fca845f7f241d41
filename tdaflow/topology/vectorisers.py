"""Ways to turn diagrams into rows of numbers, by name."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tdaflow.topology.bars import Bars, Window
from tdaflow.topology.curves import betti_curves, entropies, landscapes
from tdaflow.topology.images import persistence_images

VECTORISERS: dict[str, tuple[Callable[..., np.ndarray], tuple[str, ...]]] = {
    "image": (persistence_images, ("resolution", "sigma")),
    "landscape": (landscapes, ("resolution",)),
    "betti": (betti_curves, ("resolution",)),
    "entropy": (lambda bars, window: entropies(bars), ()),
}
"""Each function takes bars, a window, and the settings that are named beside it."""


class Representation(NamedTuple):
    """One way from a document to topological features. A setting that its vectoriser lacks is None."""

    encoder: str
    metric: str
    vectoriser: str
    resolution: int | None
    sigma: float | None

    @classmethod
    def of(cls, encoder: str, metric: str, vectoriser: str, **settings: Any) -> "Representation":
        used = {name: value if name in VECTORISERS[vectoriser][1] else None for name, value in settings.items()}
        return cls(encoder, metric, vectoriser, **used)

    @property
    def diagrams(self) -> tuple[str, str]:
        """What decides the diagrams."""
        return self.encoder, self.metric

    def vectorise(self, bars: Bars, window: Window) -> np.ndarray:
        function, names = VECTORISERS[self.vectoriser]
        return function(bars, window, *(getattr(self, name) for name in names))
