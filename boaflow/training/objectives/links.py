"""Say which unlinked objects of a growing context are linked in the end."""

import numpy as np
from torch import Tensor
from torch.nn import functional

from boaflow.models.links import Links
from boaflow.training.examples import Graphs

_PAIRS_PER_CONTEXT = 2000
_FEWEST_NATS = 20


def batch_size(shape: tuple[int, ...], asked: int) -> int:
    return int(np.clip(asked * _PAIRS_PER_CONTEXT // (shape[1] * shape[2]), 1, asked))


def loss(network: Links, batch: Graphs) -> Tensor:
    """The cross-entropy over that of knowing only how many links will come. Objects yet to arrive do not count."""
    is_present = batch.tables.diagonal(dim1=1, dim2=2) > 0
    is_open = is_present[:, None] & is_present[..., None] & (batch.tables == 0)
    logits, truth = network(batch.tables, batch.unshared)(slice(None)), batch.linked_later.float()
    pairs = is_open.sum((1, 2))
    share = ((truth * is_open).sum((1, 2)) + 0.5) / (pairs + 1)
    # How many links come depends on how long one waits, so each context's logits are shifted to the true share.
    shifts = share.log() - (((logits.sigmoid() * is_open).sum((1, 2)) + 1e-6) / (pairs + 1)).log()
    surprise = functional.binary_cross_entropy_with_logits(logits + shifts[:, None, None], truth, reduction="none")
    entropy = -pairs * (share * share.log() + (1 - share) * (-share).log1p())
    return ((surprise * is_open).sum((1, 2)) / entropy.clamp(min=_FEWEST_NATS)).mean()
