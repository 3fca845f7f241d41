"""Ways to turn diagrams into rows of numbers, by name."""

import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # `--help` reads the registry, and should not wait for numpy
    import numpy as np

    from tdaflow.topology.bars import Bars, Window


class Vectoriser(NamedTuple):
    function: str
    """As `module:function`. It takes `Bars`, and returns a row for each diagram."""
    takes: tuple[str, ...]
    """Its other arguments, from "window", "resolution" and "sigma"."""


VECTORISERS = {
    "image": Vectoriser("tdaflow.topology.images:persistence_images", ("window", "resolution", "sigma")),
    "landscape": Vectoriser("tdaflow.topology.curves:landscapes", ("window", "resolution")),
    "betti": Vectoriser("tdaflow.topology.curves:betti_curves", ("window", "resolution")),
    "entropy": Vectoriser("tdaflow.topology.curves:entropies", ()),
}


class Representation(NamedTuple):
    """One way from a document to topological features. A setting that its vectoriser lacks is None."""

    encoder: str
    metric: str
    vectoriser: str
    resolution: int | None
    sigma: float | None

    @classmethod
    def of(cls, encoder: str, metric: str, vectoriser: str, **settings: Any) -> Representation:
        used = {name: value if name in VECTORISERS[vectoriser].takes else None for name, value in settings.items()}
        return cls(encoder, metric, vectoriser, **used)

    def vectorise(self, bars: Bars, window: Window) -> np.ndarray:
        function, takes = VECTORISERS[self.vectoriser]
        arguments = self._asdict() | {"window": window}
        return pkgutil.resolve_name(function)(bars, **{name: arguments[name] for name in takes})
