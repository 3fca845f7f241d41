"""A trained network, with contexts and numpy arrays for its inputs and outputs."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from boaflow.contexts.context import Context, as_context, check_cells
from boaflow.contexts.names import Names
from boaflow.lattice.similarity import check_pairs
from boaflow.models.alignment import aligned
from boaflow.models.embedding import Embedding, Space, checked_embedding
from boaflow.models.forward_pass import DIMENSIONS, ForwardPass, by_row_blocks
from boaflow.models.limits import USUAL_SHARE, check_completable, check_linkable, check_predicts, check_share
from boaflow.models.links import link_probabilities
from boaflow.models.missing import ScoredBlock, scored_blocks
from boaflow.models.networks import new_network
from boaflow.models.paper import BagOfAttributes
from boaflow.models.placement import placed, with_line, with_new_lines
from boaflow.models.spectrum import RANK
from flowcore.digests import digest
from flowcore.errors import UserError

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Prediction:
    """A model's answers about one context, which share one pass through the network."""

    _forward_pass: ForwardPass
    _as_embedding: Callable[[np.ndarray, np.ndarray], Embedding]

    def embedding(self, like: Embedding | None = None) -> Embedding:
        embedding = self._as_embedding(*(vectors.numpy() for vectors in self._forward_pass.vectors()))
        return embedding if like is None else aligned(embedding, like)

    def co_intent(self) -> np.ndarray:
        """The mean over both orders of each pair, so that the matrix is symmetric."""
        scores = self._forward_pass.co_intent().numpy()
        for top in range(0, len(scores), _ROWS_AT_ONCE):  # in place, since the matrix can take gigabytes
            rows, columns = scores[top : top + _ROWS_AT_ONCE, top:], scores[top:, top : top + _ROWS_AT_ONCE].T
            rows[:] = columns[:] = (rows + columns) / 2
        return scores

    def concept_count(self) -> float:
        return max(float(self._forward_pass.concepts()), 1.0)


def _vectors(array: ArrayLike) -> torch.Tensor:
    vectors = np.array(array, np.float32)
    if vectors.ndim != 2 or vectors.shape[1] != DIMENSIONS:
        raise UserError(f"expected vectors as rows of {DIMENSIONS} numbers, not an array of shape {vectors.shape}")
    return torch.from_numpy(vectors)


class Model:
    """Embeds any context. The same input always gives the same vectors."""

    def __init__(self, network: torch.nn.Module, settings: dict[str, Any]) -> None:
        self.network = network.eval().requires_grad_(False)
        self.settings = settings

    @cached_property
    def untrained(self) -> Model:
        """The same network as it was before its first step: a control for what learning adds."""
        settings = self.settings
        network = new_network(settings["model"], settings["network"], settings["training"]["seed"])
        return Model(network, settings | {"epochs_done": 0})

    def predict(self, context: Any) -> Prediction:
        context = as_context(context)
        check_cells(context.shape, "the context")
        as_embedding = partial(self._as_embedding, context)
        if 0 not in context.shape:
            return Prediction(self.network.forward_pass(context), as_embedding)
        height, width = context.shape
        vectors = torch.zeros(height, DIMENSIONS), torch.zeros(width, DIMENSIONS)
        return Prediction(
            ForwardPass(lambda: vectors, lambda: torch.ones(width, width), lambda: torch.ones(())), as_embedding
        )

    @cached_property
    def _weights_digest(self) -> str:
        """Of the weights that shape the vectors."""
        weights = self.network.state_dict().items()
        return digest(*(values.numpy() for name, values in weights if not name.startswith(("completion.", "links."))))

    def _as_embedding(self, context: Context, objects: np.ndarray, attributes: np.ndarray) -> Embedding:
        position_axes = 0 if isinstance(self.network, BagOfAttributes) else RANK
        space = Space(position_axes, self._weights_digest, digest(attributes[:, :position_axes]))
        return Embedding(objects, attributes, context, space)

    def embed(self, context: Any, like: Embedding | None = None) -> Embedding:
        """With `like`, on the axes of that earlier embedding, found from the names that the two share."""
        return self.predict(context).embedding(like)

    def _placed(self, earlier: Embedding, extend: Callable[[Context], Context]) -> Embedding:
        if checked_embedding(earlier, "earlier").space.weights != self._weights_digest:
            raise UserError("the earlier embedding comes from another model; place with the model that made it")
        if not earlier.space.position_axes:
            raise UserError("the paper's model gives no positions to place a line among; embed the whole context again")
        return placed(
            earlier,
            extend(earlier.context),
            self.embed,
            lambda attributes: self.network.position_scales(_vectors(attributes)).numpy(),
        )

    def place(self, earlier: Embedding, context: Any) -> Embedding:
        """`earlier`, followed by those objects and attributes of `context` whose names are new to it."""
        return self._placed(earlier, lambda old: with_new_lines(old, as_context(context)))

    def place_object(self, earlier: Embedding, name: Hashable, attributes: Names) -> Embedding:
        """`earlier`, followed by a new object that has these of its attributes."""
        return self._placed(earlier, lambda old: with_line(old, "object", name, attributes))

    def place_attribute(self, earlier: Embedding, name: Hashable, objects: Names) -> Embedding:
        """`earlier`, followed by a new attribute that these of its objects have."""
        return self._placed(earlier, lambda old: with_line(old, "attribute", name, objects))

    def decode(self, objects: ArrayLike, attributes: ArrayLike) -> np.ndarray:
        """The probability that each object has each attribute, from their vectors alone."""
        rows, columns = _vectors(objects), _vectors(attributes)
        logits = by_row_blocks(
            lambda some: self.network.decoder(rows[some], columns), torch.empty(len(rows), len(columns))
        )
        return logits.double().sigmoid().numpy()

    def predict_co_intent(self, context: Any) -> np.ndarray:
        context = as_context(context)
        check_pairs(context)
        return self.predict(context).co_intent()

    def predict_concept_count(self, context: Any) -> float:
        return self.predict(context).concept_count()

    def _predictor(self, name: str) -> Any:
        check_predicts(self.settings, "this model")
        return getattr(self.network, name)

    def missing_blocks(self, context: Any, share: float = USUAL_SHARE) -> Iterator[ScoredBlock]:
        """`predict_missing` a block at a time, for a context whose dense table is too large to hold."""
        network, context = self._predictor("completion"), as_context(context)
        check_completable(context.shape, "the context")
        check_share(share)
        return scored_blocks(network, context, share)

    def predict_missing(self, context: Any, share: float = USUAL_SHARE) -> np.ndarray:
        """For each blank, the probability that it hides a cross, if `share` of all crosses were lost at random.

        A cross has 1. The share does not change the order of the blanks.
        """
        context = as_context(context)
        blocks, probabilities = self.missing_blocks(context, share), np.empty(context.shape)
        for block in blocks:
            probabilities[np.ix_(block.objects, block.attributes)] = block.probabilities
        return probabilities

    def predict_links(self, context: Any) -> np.ndarray:
        """For each pair of objects, a score from 0 to 1 that is higher if they will come to share an attribute.

        A pair that shares one already has 1.
        """
        network, context = self._predictor("links"), as_context(context)
        check_linkable(context.shape[0], "the context")
        return link_probabilities(network, context)
