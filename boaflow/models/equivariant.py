"""A model for tables of any size, whose answers do not depend on the order of rows and columns, or on repeats.

A vector is `RANK` spectral coordinates, the logarithm of the support, and a learned role. The count and co-intent
start from formulas that need no training, and the network corrects them.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from boaflow.contexts.context import Context
from boaflow.lattice.expectation import log_expected_concepts
from boaflow.lattice.similarity import class_matrix, expanded
from boaflow.lattice.standard_form import standard_form
from boaflow.models.completion import Completion
from boaflow.models.forward_pass import DIMENSIONS, ForwardPass, by_row_blocks
from boaflow.models.links import Links
from boaflow.models.pairs import Comparison, Layer, OverlapPerceptron, Side, count_features
from boaflow.models.spectrum import RANK, SUPPORT_POWER, spectral_coordinates

_ROLES = DIMENSIONS - RANK - 1
# The spectral coordinates decide which vectors lie close, so the others are kept small beside them.
_SIDE_SCALE = 0.02
_SHARPEST = 30


def log_expectation(table: np.ndarray) -> float:
    height, width = table.shape
    return log_expected_concepts(height, width, np.count_nonzero(table) / table.size)


class States(NamedTuple):
    """The hidden states of a batch's objects and attributes, after the last layer."""

    rows: Side
    columns: Side
    objects: Tensor
    attributes: Tensor
    log_expected: Tensor


class Equivariant(nn.Module):
    def __init__(self, hidden: int = 64, layers: int = 3, overlaps: int = 7, predicts: bool = False) -> None:
        """With `predicts` it also has the networks for missing crosses and links, which format 1 lacks."""
        super().__init__()
        self.start = nn.Linear(15, hidden)
        self.layers = nn.ModuleList(Layer(hidden, overlaps) for _ in range(layers))
        self.norm, self.role, self.part = nn.LayerNorm(hidden), nn.Linear(hidden, _ROLES), nn.Linear(hidden, hidden)
        self.summary = nn.Sequential(nn.Linear(2 * hidden + 1, 2 * hidden), nn.SiLU())
        self.count_head = nn.Sequential(nn.Linear(2 * hidden, 2 * hidden), nn.SiLU(), nn.Linear(2 * hidden, 2))
        self.co_intent_head = OverlapPerceptron(_ROLES, hidden, 2 * overlaps + 1, hidden, 1)
        self.object_bias, self.attribute_bias = nn.Linear(_ROLES + 1, 2), nn.Linear(_ROLES + 1, 2, bias=False)
        # Untrained, the model is close to its formulas.
        for last in (self.count_head[-1], self.co_intent_head.out, self.object_bias, self.attribute_bias):
            for values in last.parameters():
                values.detach().mul_(0.1)
        if predicts:
            self.completion, self.links = Completion(), Links()

    def adopt(self, base: Equivariant) -> None:
        """Take all of another network's weights but those for missing crosses and links."""
        weights = base.state_dict().items()
        kept = {name: values for name, values in weights if not name.startswith(("completion.", "links."))}
        self.load_state_dict(self.state_dict() | kept)

    def _first_states(self, side: Side, log_expected: Tensor) -> Tensor:
        crosses = side.mean(side.sizes)
        counts = [side.sizes, side.length - side.sizes, side.length, 1 / side.shares[:, :1]]
        extras = [crosses / side.length, (side.sizes + 1).log() - (crosses + 1).log(), log_expected[:, None, None] / 8]
        counts, extras = (torch.cat([one.expand_as(side.sizes) for one in some], -1) for some in (counts, extras))
        return self.start(torch.cat([count_features(counts), extras], -1))

    def forward(self, tables: Tensor, shapes: Tensor, log_expected: Tensor) -> States:
        """`shapes` has each table's height and width before it was padded."""
        cells, (heights, widths) = tables.float(), shapes.float().T
        rows, columns = Side.of(cells, heights, widths), Side.of(cells.mT, widths, heights)
        objects, attributes = (self._first_states(side, log_expected) for side in (rows, columns))
        for layer in self.layers:
            objects, attributes = layer(rows, columns, objects, attributes), layer(columns, rows, attributes, objects)
        return States(rows, columns, objects, attributes, log_expected)

    def log_concepts(self, states: States) -> Tensor:
        """The same for a table and its transpose, as the true count is."""
        expected, summary = states.log_expected[:, None, None], 0
        for side, lines in ((states.rows, states.objects), (states.columns, states.attributes)):
            pools = [side.mean(lines), side.log_total(self.part(lines)) / 2, expected / 8]
            summary = summary + self.summary(torch.cat(pools, -1))
        shift, stretch = self.count_head(summary).chunk(2, -1)
        return (shift + expected * (stretch / 8).exp()).flatten()

    def _roles(self, states: States) -> Tensor:
        return self.role(self.norm(states.attributes)).tanh()

    def traits(self, states: States) -> tuple[Tensor, Tensor]:
        """The coordinates that are not spectral. An object has the mean of its attributes'."""
        attributes = _SIDE_SCALE * torch.cat([states.columns.sizes.clamp(min=1).log(), self._roles(states)], -1)
        return states.rows.cells @ attributes / states.rows.sizes.clamp(min=1), attributes

    def calibrated(self, products: Tensor, objects: Tensor, attributes: Tensor) -> Tensor:
        """Logits from the spectral products. The two lines' traits set the threshold and the slope."""
        own, other = self.object_bias(objects / _SIDE_SCALE), self.attribute_bias(attributes / _SIDE_SCALE)
        shift, sharpness = (own[..., k, None] + other[..., None, :, k] for k in range(2))
        return _SHARPEST * sharpness.sigmoid() * (products - 0.5 - shift.tanh() / 3)

    @staticmethod
    def position_scales(attributes: Tensor) -> Tensor:
        """What each attribute's position was divided by."""
        return (attributes[:, RANK] / _SIDE_SCALE).clamp(max=20).exp() ** SUPPORT_POWER

    def decoder(self, objects: Tensor, attributes: Tensor) -> Tensor:
        products = objects[:, :RANK] @ attributes[:, :RANK].T * self.position_scales(attributes)
        return self.calibrated(products, objects[:, RANK:], attributes[:, RANK:])

    def comparison(self, states: States, partners: Tensor) -> Comparison:
        return self.co_intent_head.against(states.columns, self._roles(states), self.norm(states.objects), partners)

    @staticmethod
    def co_intent(compare: Comparison, lines: slice = slice(None)) -> Tensor:
        """The columns' own overlap, with its odds corrected: disjoint columns stay at 0 and equal ones at 1."""
        corrections, both = compare(lines)
        apart = compare.side.sizes[:, lines] + compare.partner_sizes.mT - 2 * both
        together = 2 * both * corrections[..., 0].clamp(-20, 20).exp() + (apart == 0)
        return together / (together + apart)

    def forward_pass(self, context: Context) -> ForwardPass:
        table, row_of, column_of = standard_form(context)
        width = table.shape[1]
        states = self(
            torch.from_numpy(table)[None], torch.tensor([table.shape]), torch.tensor([log_expectation(table)])
        )

        def vectors() -> tuple[Tensor, Tensor]:
            objects, attributes = map(torch.from_numpy, spectral_coordinates(table))
            attributes /= states.columns.sizes[0].clamp(min=1) ** SUPPORT_POWER
            own, other = self.traits(states)
            return torch.cat([objects, own[0]], 1)[row_of], torch.cat([attributes, other[0]], 1)[column_of]

        def co_intent() -> Tensor:
            scores = class_matrix(width, len(column_of), np.float32)
            for partners in torch.arange(width).split(max(2**22 // len(table), 1)):
                compare = self.comparison(states, partners[None])
                block = torch.from_numpy(scores)[:width, partners[0] : partners[-1] + 1]
                by_row_blocks(partial(self.co_intent, compare), block)
            return torch.from_numpy(expanded(scores, column_of))

        def concepts() -> Tensor:
            # Each distinct line has a concept of its own, and each concept a subset of the shorter side.
            return (
                self.log_concepts(states)[0]
                .double()
                .clamp(max=min(table.shape) * math.log(2))
                .exp()
                .clamp(min=max(table.shape))
            )

        return ForwardPass(vectors, co_intent, concepts)
