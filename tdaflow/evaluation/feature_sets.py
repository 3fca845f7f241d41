"""Tables of features for one fold. Whatever is fitted here sees the training documents only."""

from dataclasses import dataclass

import numpy as np

from tdaflow.topology.images import Bars, Window, persistence_images

FEATURE_SETS = {"baseline": (), "topology": ("image",), "length": ("length",), "length+topology": ("length", "image")}
"""The blocks that each set adds to doc2vec."""

# Blocks are scaled whole, to these total variances: scaling each pixel would blow up the empty ones.
_BASELINE_VARIANCE, _EXTRA_VARIANCE = 200, 50
_NEGLIGIBLE_SHARE = 1e-7


def uses_topology(features: str) -> bool:
    return "image" in FEATURE_SETS[features]


def _scaled(block: np.ndarray, train: np.ndarray, total_variance: float) -> np.ndarray:
    """The block centred and scaled, without the columns that hardly vary."""
    known = block[train].astype(np.float64)
    variances = np.where(np.ptp(known, axis=0) > 0, known.var(axis=0), 0)
    live = variances > _NEGLIGIBLE_SHARE * variances.sum()
    scale = np.sqrt(total_variance / variances.sum()) if live.any() else 0
    return ((block[:, live] - known.mean(axis=0)[live]) * scale).astype(np.float32)


def _compressed(block: np.ndarray, train: np.ndarray) -> np.ndarray:
    """A centred block on its principal axes. Blurred images have few that matter, and distances are kept."""
    known = block[train].astype(np.float64)
    return block @ np.linalg.svd(known, full_matrices=False)[2].T


@dataclass(frozen=True)
class Descriptions:
    """Everything known of the documents without their labels."""

    doc2vec: np.ndarray
    sentences: np.ndarray
    bars: dict[str, Bars]
    """The loops, by encoder."""
    resolution: int
    sigma: float

    def _block(self, name: str, encoder: str, train: np.ndarray) -> np.ndarray:
        if name == "length":
            return np.log(self.sentences)[:, None]
        bars = self.bars[encoder]
        images = persistence_images(bars, Window.around(bars, train), self.resolution, self.sigma)
        return _compressed(_scaled(images, train, 1), train)

    def table(self, features: str, encoder: str, train: np.ndarray) -> np.ndarray:
        """A row for every document."""
        extra = [_scaled(self._block(name, encoder, train), train, _EXTRA_VARIANCE) for name in FEATURE_SETS[features]]
        return np.hstack([_scaled(self.doc2vec, train, _BASELINE_VARIANCE), *extra])
