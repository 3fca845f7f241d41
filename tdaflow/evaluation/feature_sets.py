"""Tables of features for one fold. Whatever is fitted here sees the training documents only."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tdaflow.evaluation.classifiers.logistic import principal_axes
from tdaflow.evaluation.descriptions import Descriptions
from tdaflow.evaluation.tfidf import TfIdf
from tdaflow.topology.vectorisers import Representation

FEATURE_SETS = {
    "baseline": (),
    "topology": ("topology",),
    "shuffled": ("shuffled",),
    "length": ("length",),
    "length+topology": ("length", "beyond length"),
}
"""The blocks that each set adds to the baseline."""

# Blocks are scaled whole, to these total variances: scaling each pixel would blow up the empty ones.
_BASELINE_VARIANCE, _EXTRA_VARIANCE = 200, 50
_NEGLIGIBLE_SHARE = 1e-7
_TOPICS, _LENGTH_DEGREE = 200, 3


def uses_topology(features: str) -> bool:
    return features not in ("baseline", "length")


def _scaled(block: np.ndarray, train: np.ndarray, total_variance: float) -> np.ndarray:
    """The block centred and scaled, without the columns that hardly vary."""
    known = block[train].astype(np.float64)
    variances = np.where(np.ptp(known, axis=0) > 0, known.var(axis=0), 0)
    live = variances > _NEGLIGIBLE_SHARE * variances.sum()
    scale = np.sqrt(total_variance / variances.sum()) if live.any() else 0
    return ((block[:, live] - known.mean(axis=0)[live]) * scale).astype(np.float32)


def _joined(blocks: Sequence[np.ndarray], train: np.ndarray, total_variance: float) -> np.ndarray:
    return np.hstack([_scaled(block, train, total_variance / len(blocks)) for block in blocks])


def _beyond_length(block: np.ndarray, lengths: np.ndarray, train: np.ndarray) -> np.ndarray:
    """What is left once a cubic in the length is taken out.

    Otherwise topology would pass for news by merely giving the length more weight.
    """
    spread = np.ptp(lengths[train]) or 1
    powers = np.vander(
        (lengths.clip(lengths[train].min(), lengths[train].max()) - lengths[train].mean()) / spread, _LENGTH_DEGREE + 1
    )
    return block - powers @ np.linalg.lstsq(powers[train], block[train], rcond=1e-8)[0]


@dataclass(frozen=True)
class FeatureTables:
    descriptions: Descriptions
    baseline: Sequence[str]
    seed: int

    def _baseline_block(self, name: str, encoder: str, train: np.ndarray) -> np.ndarray:
        block = self.descriptions.block(name, encoder)
        if name == "tfidf":
            return TfIdf.fitted(block[train]).topics(block, train, _TOPICS, self.seed)
        return block / np.maximum(block[train].std(axis=0), 1e-9) if name == "counts" else block

    def _extra_block(self, name: str, representation: Representation, train: np.ndarray) -> np.ndarray:
        known = self.descriptions
        lengths = known.block("length", "")
        if name == "length":
            return lengths
        order = np.arange(len(lengths))
        if name == "shuffled":  # each side of the split keeps its own shapes
            random = np.random.default_rng(self.seed)
            for side in (train, np.setdiff1d(order, train)):
                order[side] = random.permutation(side)
        block = _joined(known.topology(representation, known.windows(representation, train)), train, 1)[order]
        if name == "beyond length":
            block = _beyond_length(block, lengths[:, 0], train)
        # Blurred images have few axes that matter, and turning onto those keeps distances.
        return block @ principal_axes(block[train])

    def table(self, features: str, representation: Representation, train: np.ndarray) -> np.ndarray:
        """A row for every document."""
        words = [self._baseline_block(name, representation.encoder, train) for name in self.baseline]
        extra = [self._extra_block(name, representation, train) for name in FEATURE_SETS[features]]
        return np.hstack(
            [_joined(words, train, _BASELINE_VARIANCE), *(_scaled(one, train, _EXTRA_VARIANCE) for one in extra)]
        )
