"""A trained network behind arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from boaflow.contexts.context import as_context
from boaflow.models.paper import DIMENSIONS, BagOfAttributes
from flowcore.errors import UserError

MOST_CELLS = 100_000_000
_PAIRS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Embedding:
    """A row for each object and each attribute, in one space."""

    objects: np.ndarray
    attributes: np.ndarray


def check_cells(shape: tuple[int, int], what: str) -> None:
    rows, columns = shape
    if rows * columns > MOST_CELLS:
        raise UserError(f"{what} has {rows:,} x {columns:,} cells, over the limit of {MOST_CELLS:,}; take a part of it")


class Model:
    """Embeds any context. The same input always gives the same vectors: the VAE's means, not samples."""

    def __init__(self, network: BagOfAttributes, settings: dict[str, Any]) -> None:
        self.network = network.eval().requires_grad_(False)
        self.settings = settings

    def _vectors(self, array: ArrayLike) -> torch.Tensor:
        vectors = np.array(array, np.float32)
        if vectors.ndim != 2 or vectors.shape[1] != DIMENSIONS:
            raise UserError(f"expected vectors as rows of {DIMENSIONS} numbers, not an array of shape {vectors.shape}")
        return torch.from_numpy(vectors)

    def _all_pairs(
        self, score: Callable[[torch.Tensor, torch.Tensor], torch.Tensor], left: ArrayLike, right: ArrayLike
    ) -> np.ndarray:
        rows, columns = self._vectors(left), self._vectors(right)
        scores = np.empty((len(rows), len(columns)), np.float32)
        height = max(_PAIRS_AT_ONCE // max(len(columns), 1), 16)
        for top in range(0, len(rows), height):
            scores[top : top + height] = score(rows[top : top + height], columns).numpy()
        return scores

    def embed(self, context: Any) -> Embedding:
        context = as_context(context)
        check_cells(context.shape, "the context")
        if 0 in context.shape:
            return Embedding(*(np.zeros((count, DIMENSIONS), np.float32) for count in context.shape))
        table = torch.from_numpy(context.to_array())
        attributes = self.network.attribute_vectors(table)
        return Embedding(self.network.object_vectors(table[None], attributes[None])[0].numpy(), attributes.numpy())

    def decode(self, objects: ArrayLike, attributes: ArrayLike) -> np.ndarray:
        """The probability that each object has each attribute, from their vectors alone."""
        logits = self._all_pairs(self.network.decoder, objects, attributes)
        return torch.from_numpy(logits).double().sigmoid().numpy()

    def co_intent_of(self, embedding: Embedding) -> np.ndarray:
        """The head's mean over both orders of each pair, so that the matrix is symmetric."""
        scores = self._all_pairs(self.network.co_intent, embedding.attributes, embedding.attributes)
        return (scores + scores.T) / 2

    def concept_count_of(self, embedding: Embedding) -> float:
        if not len(embedding.objects) or not len(embedding.attributes):
            return 1.0
        return max(float(self.network.concept_count(self._vectors(embedding.attributes))), 1.0)

    def predict_co_intent(self, context: Any) -> np.ndarray:
        return self.co_intent_of(self.embed(context))

    def predict_concept_count(self, context: Any) -> float:
        return self.concept_count_of(self.embed(context))
