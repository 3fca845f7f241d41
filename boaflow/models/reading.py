"""What every network gives for one context."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

DIMENSIONS = 128
_PAIRS_AT_ONCE = 1 << 14


class Reading(NamedTuple):
    """Each answer is worked out only when it is asked for."""

    vectors: Callable[[], tuple[Tensor, Tensor]]
    """The objects' and the attributes'."""
    co_intent: Callable[[], Tensor]
    concepts: Callable[[], Tensor]


def by_row_blocks(score: Callable[[slice], Tensor], height: int, width: int) -> Tensor:
    """A matrix of scores, a few rows at a time, so that the work on them stays in cache."""
    scores, step = torch.empty(height, width), max(_PAIRS_AT_ONCE // max(width, 1), 16)
    for top in range(0, height, step):
        scores[top : top + step] = score(slice(top, top + step))
    return scores
