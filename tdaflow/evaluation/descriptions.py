"""Everything known of the documents without their labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tdaflow.topology.bars import Bars, Window
from tdaflow.topology.vectorisers import Representation


@dataclass(frozen=True)
class Descriptions:
    sentences: np.ndarray
    text: dict[str, Any]
    """Those of the blocks "doc2vec", "tfidf" (as sparse counts of terms) and "counts" that are wanted."""
    means: dict[str, np.ndarray]
    """Each document's mean embedding, by encoder."""
    bars: dict[tuple[str, str], list[Bars]]
    """By encoder and metric, the bars of each degree that gives features."""

    def block(self, name: str, encoder: str) -> Any:
        if name == "length":
            return np.log(self.sentences)[:, None]
        return self.means[encoder] if name == "embedding" else self.text[name]

    def windows(self, representation: Representation, train: np.ndarray | None = None) -> list[Window]:
        return [Window.around(bars, train) for bars in self.bars[representation.diagrams]]

    def topology(self, representation: Representation, windows: list[Window]) -> list[np.ndarray]:
        """A block for each degree."""
        return list(map(representation.vectorise, self.bars[representation.diagrams], windows))
