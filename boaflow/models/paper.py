"""Bag of Attributes as published ("Embedding Formal Contexts Using Unordered Composition").

A batch holds contexts of one shape, so there is no padding that could leak into a result.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from boaflow.contexts.context import Context
from boaflow.models.forward_pass import DIMENSIONS, ForwardPass, by_row_blocks

COUNT_UNIT = 100.0
"""The count head works in hundreds, which puts its error on the scale of the other losses."""
PRE_EMBEDDING = 64
CO_INTENT_PART, COUNT_PART = slice(0, 64), slice(64, 96)

_CELLS_AT_ONCE = 1 << 16


def _initialise(lstm: nn.LSTM, gain: float) -> nn.LSTM:
    """Torch's default weights all but erase a binary input within two layers."""
    for name, values in lstm.named_parameters():
        if name.startswith("weight_ih"):
            nn.init.normal_(values, std=gain / values.shape[1] ** 0.5)
        elif name.startswith("weight_hh"):
            for gate in values.detach().chunk(4):
                nn.init.orthogonal_(gate)
        else:
            nn.init.zeros_(values)
            nn.init.constant_(values.detach().chunk(4)[1], 0.5)  # the forget gate
    return lstm


class ConcatPerceptron(nn.Module):
    """A perceptron on the concatenation of every left vector with every right one.

    Its first layer is applied to each side once, and not to each pair.
    """

    def __init__(self, side: int, widths: list[int]) -> None:
        super().__init__()
        self.left, self.right = nn.Linear(side, widths[0]), nn.Linear(side, widths[0], bias=False)
        layers = [(nn.ReLU(inplace=True), nn.Linear(*sizes)) for sizes in zip(widths, [*widths[1:], 1], strict=True)]
        self.rest = nn.Sequential(*(module for pair in layers for module in pair))

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return self.rest(self.left(left).unsqueeze(-2) + self.right(right).unsqueeze(-3)).squeeze(-1)


class BagOfAttributes(nn.Module):
    def __init__(self, hidden: int = 32) -> None:
        super().__init__()
        self.pre_embedding = _initialise(nn.LSTM(1, PRE_EMBEDDING, 2), gain=2)
        self.self_other = _initialise(nn.LSTM(2 * PRE_EMBEDDING, hidden, 2, bidirectional=True), gain=3)
        self.mean, self.log_variance = nn.Linear(4 * hidden, DIMENSIONS), nn.Linear(4 * hidden, DIMENSIONS)
        self.decoder = ConcatPerceptron(DIMENSIONS, [128, 64, 32])
        self.co_intent_head = ConcatPerceptron(CO_INTENT_PART.stop - CO_INTENT_PART.start, [64])
        self.count_head = nn.Sequential(nn.Linear(COUNT_PART.stop - COUNT_PART.start, 64), nn.ReLU(), nn.Linear(64, 1))
        nn.init.normal_(self.mean.weight, std=2 / (4 * hidden) ** 0.5)
        nn.init.zeros_(self.log_variance.weight)
        nn.init.constant_(self.log_variance.bias, -6)
        # The decoder starts by looking at the difference of its two vectors.
        with torch.no_grad():
            self.decoder.right.weight.copy_(torch.eye(DIMENSIONS))
            self.decoder.left.weight.copy_(-torch.eye(DIMENSIONS))
            self.decoder.left.bias.zero_()

    def _pre_embed(
        self, tables: Tensor, state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """(batch, objects, attributes) to (objects, batch, attributes, features), reading along each row."""
        batch, objects, attributes = tables.shape
        steps = 2 * tables.permute(2, 1, 0).reshape(attributes, objects * batch, 1).float() - 1
        outputs, after = self.pre_embedding(steps, state)
        return outputs.view(attributes, objects, batch, -1).permute(1, 2, 0, 3), after

    def _encode_columns(self, own: Tensor, total: Tensor, attributes: int) -> tuple[Tensor, Tensor]:
        # The mean of all other columns is the total less one's own: linear, where the paper is quadratic.
        other = (total - own) / max(attributes - 1, 1)
        _, (states, _) = self.self_other(torch.cat([own, other], -1).flatten(1, 2))
        summary = states.transpose(0, 1).reshape(*own.shape[1:3], -1)
        return self.mean(summary), self.log_variance(summary)

    def encode(self, tables: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log variance of each attribute's vector, as (batch, attributes, dimensions)."""
        own, _ = self._pre_embed(tables)
        return self._encode_columns(own, own.sum(2, keepdim=True), tables.shape[2])

    def attribute_vectors(self, table: Tensor) -> Tensor:
        """`encode`'s means for one context of any size, a few columns at a time."""
        width = max(_CELLS_AT_ONCE // len(table), 1)
        if width >= table.shape[1]:
            return self.encode(table[None])[0][0]

        def pre_embeddings() -> Iterator[Tensor]:
            state = None
            for columns in table[None].split(width, dim=2):
                own, state = self._pre_embed(columns, state)
                yield own

        total = sum(own.sum(2, keepdim=True) for own in pre_embeddings())
        return torch.cat([self._encode_columns(own, total, table.shape[1])[0][0] for own in pre_embeddings()])

    @staticmethod
    def object_vectors(tables: Tensor, attributes: Tensor) -> Tensor:
        """The maximum over each object's attributes; zeros for an object that has none."""
        batch, objects, width = tables.shape
        context, _, column = tables.nonzero(as_tuple=True)
        sizes = tables.sum(-1).flatten()
        pooled = functional.embedding_bag(
            context * width + column, attributes.flatten(0, 1), sizes.cumsum(0) - sizes, mode="max"
        )
        return pooled.view(batch, objects, -1)

    def co_intent(self, left: Tensor, right: Tensor) -> Tensor:
        return self.co_intent_head(left[..., CO_INTENT_PART], right[..., CO_INTENT_PART]).sigmoid()

    def concept_count(self, attributes: Tensor) -> Tensor:
        return COUNT_UNIT * self.count_head(attributes[..., COUNT_PART].amax(-2)).squeeze(-1)

    def forward_pass(self, context: Context) -> ForwardPass:
        """From the VAE's means, not from samples."""
        table = torch.from_numpy(context.to_array())
        attributes = self.attribute_vectors(table)
        return ForwardPass(
            lambda: (self.object_vectors(table[None], attributes[None])[0], attributes),
            lambda: by_row_blocks(
                lambda some: self.co_intent(attributes[some], attributes), torch.empty(2 * [len(attributes)])
            ),
            lambda: self.concept_count(attributes),
        )
