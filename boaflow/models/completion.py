"""The network that says which blanks hide a cross.

Every cell has a state. It starts from ridge regressions, from learned rules between columns and from the votes of
similar rows, and each layer updates it from its row and its column. Tensors lead with a batch of tables of one shape,
none wider than it is tall. A tall table goes through a block of rows at a time, with the column statistics of all rows.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from boaflow.models.limits import USUAL_SHARE
from boaflow.models.ridge_scores import RIDGE_FITS, RIDGE_SCORES, Ridge, stretched

BLOCK_ROWS, VOTING_ROWS = 128, 1024
_WIDTH, _LAYERS, _HEADS, _VALUES, _RULES, _VOTES = 32, 3, 4, 8, 4, 4
_PAIR_FEATURES, _PAIR_WIDTH, _KEYS = 8, 24, 8
_TALLEST = 6000  # in training; taller tables are described as if they had this height
_COLUMNS_AT_ONCE = 256
_NEVER = -1e4


def _pair_features(both: Tensor, own: Tensor, other: Tensor, length: int) -> Tensor:
    """Of pairs of lines, from their overlap and their sizes."""
    expected, scale = own * other / length, min(_TALLEST / length, 1)
    spread = (own * (length - own) * other * (length - other)).sqrt() / length
    counts = [(scale * count).log1p() / 2 - 0.5 for count in (both, own - both, other - both)]
    shares = [2 * (both + 0.5 * second / length) / (first + 0.5) - 1 for first, second in ((own, other), (other, own))]
    lift, correlation = ((both + 0.5) / (expected + 0.5)).log() / 2, 2 * (both - expected) / (spread + 0.1)
    return torch.stack([*counts, *shares, lift, correlation, (-(own - both) / 2).exp()], -1)


def _means_by_mark(states: Tensor, cells: Tensor) -> Tensor:
    """For each row, the mean state of its crosses and that of its blanks."""
    marks = torch.stack([cells, 1 - cells], -2)
    return (marks / (marks.sum(-1, keepdim=True) + 0.5) @ states).flatten(-2)


class _LineUpdate(nn.Module):
    """What cells learn from their own line, and from the same cell of the lines that it attends to."""

    def __init__(self) -> None:
        super().__init__()
        self.own, self.whole = nn.Linear(2 * _WIDTH, 2 * _WIDTH), nn.Linear(2 * _WIDTH, 2 * _WIDTH, bias=False)
        self.terms, self.keys = nn.Linear(2 * _WIDTH, 3 * _WIDTH), nn.Linear(2 * _WIDTH, 2 * _HEADS * _KEYS)
        self.values = nn.Linear(_WIDTH, _VALUES)

    def forward(self, states: Tensor, cells: Tensor, biases: Tensor) -> tuple[Tensor, Tensor]:
        means = _means_by_mark(states, cells)
        lines = functional.silu(self.own(means) + self.whole(means.mean(1, keepdim=True)))
        queries, keys = self.keys(lines).unflatten(-1, (2, _HEADS, _KEYS)).permute(2, 0, 3, 1, 4)
        attention = (queries @ keys.mT + biases).softmax(-1)
        values = self.values(states).unflatten(-1, (_HEADS, -1))
        return self.terms(lines), torch.einsum("bhij,bjchv->bichv", attention, values).flatten(-2)


class _CellLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.rows, self.columns = nn.LayerNorm(_WIDTH), _LineUpdate(), _LineUpdate()
        self.mix, self.out = nn.Linear(_WIDTH + 2 * _VALUES, 2 * _WIDTH), nn.Linear(2 * _WIDTH, _WIDTH)

    def forward(self, before: Tensor, cells: Tensor, row_biases: Tensor, column_biases: Tensor) -> Tensor:
        states = self.norm(before)
        row_terms, from_rows = self.rows(states, cells, row_biases)
        column_terms, from_columns = self.columns(states.transpose(1, 2).contiguous(), cells.mT, column_biases)
        gates = row_terms[:, :, None, :_WIDTH] + (1 + column_terms[:, None, :, :_WIDTH])
        hidden = self.mix(torch.cat([states * gates, from_rows, from_columns.transpose(1, 2)], -1))
        hidden = hidden + row_terms[:, :, None, _WIDTH:] + column_terms[:, None, :, _WIDTH:]
        return before + self.out(functional.silu(hidden))


class Columns(NamedTuple):
    """What all blocks of a table's rows share."""

    ridge: Ridge
    rules: Tensor
    """For each column, its learned weights for every other."""
    biases: Tensor
    frequencies: Tensor
    states: Tensor


class Completion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.column_pairs = nn.Sequential(
            nn.Linear(_PAIR_FEATURES + RIDGE_FITS, _PAIR_WIDTH),
            nn.SiLU(),
            nn.Linear(_PAIR_WIDTH, 2 * _RULES + _LAYERS * _HEADS),
        )
        self.row_pairs = nn.Sequential(nn.Linear(_PAIR_FEATURES + 1, _PAIR_WIDTH), nn.SiLU())
        self.vote_weights, self.row_biases = nn.Linear(_PAIR_WIDTH, _VOTES), nn.Linear(_PAIR_WIDTH, _LAYERS * _HEADS)
        self.column_start, self.row_start = nn.Linear(8, 2 * _WIDTH), nn.Linear(5, 2 * _WIDTH, bias=False)
        self.cell_start = nn.Linear(1 + RIDGE_SCORES + 2 * _RULES + 2 * _VOTES, 2 * _WIDTH, bias=False)
        self.start = nn.Linear(2 * _WIDTH, _WIDTH)
        self.layers = nn.ModuleList(_CellLayer() for _ in range(_LAYERS))
        self.out = nn.Linear(_WIDTH, 1)

    def columns(self, overlaps: Tensor, height: int, is_transposed: Tensor) -> Columns:
        """`overlaps` counts the rows that have each pair of columns. `is_transposed` is 1 if rows are attributes."""
        ridge, sizes, width = Ridge.of(overlaps, height), overlaps.diagonal(dim1=1, dim2=2), overlaps.shape[1]
        correlations, outputs = ridge.partial_correlations(), []
        for top in range(0, width, _COLUMNS_AT_ONCE):
            some = slice(top, top + _COLUMNS_AT_ONCE)
            counts = _pair_features(overlaps[:, some], sizes[:, some, None], sizes[:, None], height)
            outputs.append(self.column_pairs(torch.cat([counts, stretched(correlations[:, some] / 5)], -1)))
        sums, logs, biases = torch.cat(outputs, 1).split([_RULES, _RULES, _LAYERS * _HEADS], -1)
        itself = torch.eye(width, device=overlaps.device, dtype=torch.bool)
        # A sum adds up weak evidence, and a sum of exponentials finds the one strong rule.
        rules = torch.cat([sums, (4 * logs).clamp(max=30).exp()], -1).masked_fill(itself[..., None], 0)
        frequencies, one = (sizes + 0.5) / (height + 1), torch.ones_like(sizes)
        features = [
            *_size_features(sizes, height),
            one * frequencies.mean(1, keepdim=True).logit() / 2,
            (one * width).log() / 2 - 1.5,
            one * is_transposed[:, None],
        ]
        biases = (4 * biases.movedim(-1, 1)).masked_fill(itself, _NEVER)
        return Columns(ridge, rules.flatten(2), biases, frequencies, self.column_start(torch.stack(features, -1)))

    def _votes_and_biases(self, cells: Tensor, voters: Tensor, columns: Columns) -> tuple[Tensor, Tensor]:
        """Each cell's mean over similar rows, by several learned measures; and the layers' biases between rows."""
        counts = _pair_features(cells @ voters.mT, cells.sum(2)[..., None], voters.sum(2)[:, None], cells.shape[2])
        frequencies = columns.frequencies[:, None]
        weighted = functional.normalize((voters - frequencies) * (frequencies * (1 - frequencies)) ** -0.25, dim=2)
        cosines = weighted[:, : cells.shape[1]] @ weighted.mT
        closeness = (cosines / (cosines.std(2, correction=0, keepdim=True) + 0.01)).asinh()[..., None]
        pairs = self.row_pairs(torch.cat([counts, closeness], -1))
        itself = torch.eye(*cosines.shape[1:], device=cells.device, dtype=torch.bool)
        sharpness = 2.0 ** torch.arange(_VOTES, device=cells.device)
        logits = (4 * self.vote_weights(pairs) + closeness * sharpness).movedim(-1, 1).masked_fill(itself, _NEVER)
        votes = (logits.softmax(-1).flatten(1, 2) @ voters).unflatten(1, (_VOTES, -1)).movedim(1, -1)
        block = slice(cells.shape[1])
        return votes, (4 * self.row_biases(pairs[:, :, block]).movedim(-1, 1)).masked_fill(itself[:, block], _NEVER)

    def forward(self, voters: Tensor, rows: int, columns: Columns) -> Tensor:
        """Logits for the cells of the first `rows` of `voters`, which are some rows of the table."""
        cells = voters[:, :rows]
        votes, row_biases = self._votes_and_biases(cells, voters, columns)
        sums, totals = (cells @ columns.rules).unflatten(2, (-1, 2 * _RULES)).chunk(2, -1)
        scores = [2 * cells[..., None], columns.ridge.scores(cells), sums.asinh(), (totals + 1e-3).log() / 4]
        hidden = self.cell_start(torch.cat([*scores, 2 * votes - 1, stretched(votes)], -1))
        row_states = self.row_start(torch.stack(_size_features(cells.sum(2), cells.shape[2]), -1))
        states = self.start(functional.silu(hidden + row_states[:, :, None] + columns.states[:, None]))
        biases = row_biases.split(_HEADS, 1), columns.biases.split(_HEADS, 1)
        for layer, *both in zip(self.layers, *biases, strict=True):
            states = layer(states, cells, *both)
        return 2 * self.out(states)[..., 0] + usual_logit(columns.frequencies)[:, None, None]


def _size_features(sizes: Tensor, length: int) -> list[Tensor]:
    scale = min(_TALLEST / length, 1)
    counts = [scale * sizes, scale * (length - sizes)]
    odds = ((sizes + 0.5) / (length - sizes + 0.5)).log() / 2
    return [odds, *(count.log1p() / 2 - 1 for count in counts), *((-count).exp() for count in counts)]


def usual_logit(frequencies: Tensor) -> Tensor:
    """For each table, about the odds that a blank hides a cross if nothing is known but the density."""
    density = frequencies.mean(1)
    return (USUAL_SHARE / (1 - USUAL_SHARE) * density / (1 - density)).log()
