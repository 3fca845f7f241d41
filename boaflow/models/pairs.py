"""Layers that compare a table's lines, rows or columns alike, by their overlaps.

Tensors lead with a batch of tables in standard form, padded with empty lines to one shape.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

LANDMARKS = 128
"""A line is compared with at most this many others, which keeps the cost linear."""
_LINES_AT_ONCE = 512
_COUNT_FEATURES = 3
_ABSENT = -30.0


def count_features(counts: Tensor) -> Tensor:
    """Three features of each count, of moderate size whether it is near zero or in the thousands."""
    return torch.cat([counts.log1p() / 2 - 0.5, 2 / (1 + counts) - 1, (counts == 0).to(counts.dtype)], -1)


def picked(values: Tensor, lines: Tensor) -> Tensor:
    return values.gather(1, lines[..., None].expand(-1, -1, values.shape[-1]))


class Side(NamedTuple):
    """The rows of each table, or its columns."""

    cells: Tensor
    sizes: Tensor
    length: Tensor
    """The number of real lines on the other side."""
    shares: Tensor
    """One over the number of real lines, or zero for padding."""
    landmarks: Tensor
    stands_for: Tensor
    """How many lines each landmark stands for."""

    @classmethod
    def of(cls, cells: Tensor, count: Tensor, length: Tensor) -> Self:
        count, places = count[:, None], torch.arange(cells.shape[1], device=cells.device)
        slots, spacing = places[:LANDMARKS], (count / LANDMARKS).clamp(min=1)
        shares = ((places < count) / count)[..., None]
        landmarks = ((slots + 0.5) * spacing).long()
        return cls(
            cells, cells.sum(-1, keepdim=True), length[:, None, None], shares, landmarks, spacing * (slots < count)
        )

    def mean(self, values: Tensor) -> Tensor:
        return self.shares.mT @ values

    def log_total(self, logs: Tensor) -> Tensor:
        return logs.masked_fill(self.shares == 0, _ABSENT).logsumexp(1, keepdim=True)


class OverlapPerceptron(nn.Module):
    """Reads two lines' states, their 2x2 table of counts, and overlaps in which crossing lines have learned weights."""

    def __init__(self, states: int, crossing: int, overlaps: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.weigh = nn.Linear(crossing, overlaps)
        self.overlap = nn.Linear(4 * _COUNT_FEATURES + overlaps, hidden)
        self.own, self.partner = nn.Linear(states, hidden, bias=False), nn.Linear(states, hidden, bias=False)
        self.out = nn.Linear(hidden, outputs)

    def against(self, side: Side, states: Tensor, crossing: Tensor, partners: Tensor) -> Comparison:
        weights = functional.pad(self.weigh(crossing).clamp(max=20).exp(), (1, 0), value=1)
        weighted = picked(side.cells, partners).mT[..., None] * weights[:, :, None]
        return Comparison(
            self, side, states, weighted, picked(side.sizes, partners), self.partner(picked(states, partners))
        )


class Comparison(NamedTuple):
    """An `OverlapPerceptron` whose terms for the partners are computed already."""

    layer: OverlapPerceptron
    side: Side
    states: Tensor
    weighted: Tensor
    partner_sizes: Tensor
    partner_terms: Tensor

    def __call__(self, lines: slice) -> tuple[Tensor, Tensor]:
        """The outputs for these lines and every partner, and the sizes of their overlaps."""
        layer, side = self.layer, self.side
        overlaps = (side.cells[:, lines] @ self.weighted.flatten(2)).unflatten(2, self.weighted.shape[2:])
        both = overlaps[..., :1].detach()
        only_own, only_partner = side.sizes[:, lines, None] - both, self.partner_sizes[:, None] - both
        neither = side.length[..., None] - both - only_own - only_partner
        counts = count_features(torch.cat([both, only_own, only_partner, neither], -1))
        hidden = layer.overlap(torch.cat([counts, overlaps[..., 1:].log1p()], -1))
        hidden += layer.own(self.states[:, lines])[:, :, None]
        hidden += self.partner_terms[:, None]
        return layer.out(hidden.relu_()), both[..., 0]


class Layer(nn.Module):
    """Updates each line from its pairs, from the lines that it crosses and misses, and from both whole sides."""

    def __init__(self, width: int, overlaps: int) -> None:
        super().__init__()
        half = width // 2
        self.norm = nn.LayerNorm(width)
        self.pairs = OverlapPerceptron(width, width, overlaps, half, half)
        self.message, self.whole = nn.Linear(width, half), nn.Linear(2 * width, 2 * width, bias=False)
        self.mix, self.out = nn.Linear(width + 5 * half, 2 * width), nn.Linear(2 * width, width)

    def _pooled_pairs(self, side: Side, states: Tensor, crossing: Tensor) -> Tensor:
        compare, weights = self.pairs.against(side, states, crossing, side.landmarks), side.stands_for[:, None, None]
        row_blocks = []
        for top in range(0, states.shape[1], _LINES_AT_ONCE):
            outputs = compare(slice(top, top + _LINES_AT_ONCE))[0]
            # Concepts multiply with overlap, so one pool adds up exponentials.
            total = (weights @ outputs.clamp(max=40).exp()).log1p() / 2
            row_blocks.append(torch.cat([total, weights @ outputs.relu() / weights.sum(-1, keepdim=True)], -1)[:, :, 0])
        return torch.cat(row_blocks, 1)

    def forward(self, side: Side, other: Side, before: Tensor, crossing: Tensor) -> Tensor:
        states, crossing = self.norm(before), self.norm(crossing)
        messages = functional.softplus(self.message(crossing)) * (other.shares > 0)
        crossed = side.cells @ messages
        missed = (messages.sum(1, keepdim=True) - crossed) / (side.length - side.sizes).clamp(min=1)
        parts = [states, self._pooled_pairs(side, states, crossing), crossed.log1p(), crossed / side.sizes.clamp(min=1)]
        wholes = self.whole(torch.cat([side.mean(states), other.mean(crossing)], -1))
        return before + self.out(functional.silu(self.mix(torch.cat([*parts, missed], -1)) + wholes))
