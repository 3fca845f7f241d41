"""The documents of a run, with their shapes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tdaflow.corpus.documents import Document
from tdaflow.settings import FeatureSettings
from tdaflow.topology.images import Bars, Window, persistence_images


@dataclass(frozen=True)
class Shape:
    diagrams: list[np.ndarray]
    cut: int
    """How many sentences were cut at the encoder's limit."""
    problem: str
    """Why there are no diagrams, if so."""


@dataclass(frozen=True)
class Findings:
    source: str
    rows_in_source: int
    documents: list[Document]
    shapes: dict[str, list[Shape]]
    """By encoder, the shape of each used document."""
    settings: FeatureSettings

    @cached_property
    def used(self) -> list[Document]:
        return [document for document in self.documents if not document.skipped]

    @cached_property
    def bars(self) -> dict[str, Bars]:
        return {name: Bars.of(shape.diagrams[1] for shape in shapes) for name, shapes in self.shapes.items()}

    def window(self, encoder: str) -> Window:
        return Window.around(self.bars[encoder])

    def images(self, encoder: str, rows: list[int] | None = None) -> np.ndarray:
        """Images in the window of all documents. Scoring fits its own window in each fold."""
        shapes = self.shapes[encoder]
        bars = self.bars[encoder] if rows is None else Bars.of(shapes[row].diagrams[1] for row in rows)
        return persistence_images(bars, self.window(encoder), self.settings.resolution, self.settings.sigma)
