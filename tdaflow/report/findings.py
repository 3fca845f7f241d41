"""The documents of a run, with their shapes."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tdaflow.corpus.documents import Document
from tdaflow.evaluation.descriptions import Descriptions
from tdaflow.settings import FeatureSettings
from tdaflow.topology.bars import Window
from tdaflow.topology.images import persistence_images
from tdaflow.topology.shapes import Shapes
from tdaflow.topology.vectorisers import Representation


@dataclass(frozen=True)
class Findings:
    source: str
    rows_in_source: int
    documents: list[Document]
    shapes: dict[tuple[str, str], Shapes]
    """By encoder and metric, the shapes of the used documents."""
    settings: FeatureSettings
    has_given_vectors: bool

    @cached_property
    def used(self) -> list[Document]:
        return [document for document in self.documents if not document.skipped]

    @cached_property
    def by_encoder(self) -> dict[str, Shapes]:
        """Under the first metric."""
        return {name: shapes for (name, metric), shapes in self.shapes.items() if metric == self.settings.metric[0]}

    @cached_property
    def representations(self) -> list[Representation]:
        settings = self.settings
        axes = itertools.product(self.shapes, settings.vectoriser, settings.resolution, settings.sigma)
        found = (Representation.of(*kind, name, resolution=side, sigma=sigma) for kind, name, side, sigma in axes)
        return list(dict.fromkeys(found))

    @cached_property
    def windows(self) -> dict[str, Window]:
        """Around all documents' loops. Scoring fits its own in each fold."""
        return {name: Window.around(shapes.bars(1)) for name, shapes in self.by_encoder.items()}

    def images(self, encoder: str, rows: range) -> np.ndarray:
        """Of the loops, under the first of each setting."""
        bars = self.by_encoder[encoder].part(rows).bars(1)
        return persistence_images(bars, self.windows[encoder], self.settings.resolution[0], self.settings.sigma[0])

    def descriptions(self, text: dict[str, Any]) -> Descriptions:
        means = {name: shapes.means for name, shapes in self.by_encoder.items()}
        bars = {kind: list(map(shapes.bars, self.settings.degree)) for kind, shapes in self.shapes.items()}
        return Descriptions(np.array([len(document.sentences) for document in self.used]), text, means, bars)
