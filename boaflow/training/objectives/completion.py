"""Hide some crosses of a table, and find them among its blanks."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor
from torch.nn import functional

from boaflow.models.completion import BLOCK_ROWS, VOTING_ROWS, Completion, usual_logit
from boaflow.models.limits import USUAL_SHARE
from boaflow.training.examples import WholeTables

_SHARE_FACTOR = 2.5
"""The hidden share is within this factor of the usual one."""
_CELLS_PER_CONTEXT, _PAIRS_PER_CELL = 500, 8


class MaskedTables(NamedTuple):
    tables: Any
    is_transposed: Any
    is_hidden: Any
    """For the first block of rows."""
    offsets: Any
    """What each table's share adds to the logits."""


def batch_size(shape: tuple[int, ...], asked: int) -> int:
    """A table costs the cells of one block, and the pairs of that block's rows with the voting rows."""
    cells = min(shape[1], BLOCK_ROWS) * (shape[2] + min(shape[1], VOTING_ROWS) // _PAIRS_PER_CELL)
    return max(min(asked * _CELLS_PER_CONTEXT // cells, asked), 1)


def masked(batch: WholeTables, random: np.random.Generator) -> MaskedTables:
    """The rows start at a new place each time, so that all of a tall table's come into the first block."""
    tables = np.roll(batch.tables, random.integers(batch.tables.shape[1]), axis=1)
    levels = np.round(256 * USUAL_SHARE * _SHARE_FACTOR ** random.uniform(-1, 1, (len(tables), 1, 1)))
    is_hidden = tables & (random.integers(0, 256, tables.shape, np.uint8) < levels.astype(np.uint8))
    offsets = np.log(levels / 256 / USUAL_SHARE).astype(np.float32)
    return MaskedTables(tables ^ is_hidden, batch.is_transposed, is_hidden[:, :BLOCK_ROWS], offsets)


def loss(network: Completion, batch: MaskedTables) -> Tensor:
    """The blanks' cross-entropy over that of a guess from the density, so that sparse tables count as much as dense.

    The divisor does not depend on which cells are hidden, so the best answer is still the true probability.
    """
    cells, rows = batch.tables.float(), batch.is_hidden.shape[1]
    columns = network.columns(cells.mT @ cells, cells.shape[1], batch.is_transposed)
    logits = network(cells[:, :VOTING_ROWS], rows, columns) + batch.offsets
    surprise = functional.binary_cross_entropy_with_logits(logits, batch.is_hidden.float(), reduction="none")
    guess = usual_logit(columns.frequencies) + batch.offsets.flatten()
    entropy = functional.binary_cross_entropy_with_logits(guess, guess.sigmoid(), reduction="none")
    blanks = 1 - cells[:, :rows]
    return ((surprise * blanks).sum((1, 2)) / (entropy * blanks.sum((1, 2))).clamp(min=1)).mean()
