"""The training step against a plain padded PyTorch loop over the same network, on one core.

    python benchmarks/training.py

The plain loop augments each context by itself, pads a batch to its largest context, packs the sequences
so that padding changes nothing, and masks the losses. Its losses are first checked against ours.
"""

from measure import pin, report, timed

pin(1)

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

import boaflow
from boaflow.models.paper import COUNT_UNIT
from boaflow.training.batches import Batch, epoch_batches, rows
from boaflow.training.objectives.paper import NoisyBatch, augmented
from boaflow.training.schedule import Schedule
from boaflow.training.trainer import Trainer

SHAPES, EACH, BATCH = [(5, 5), (10, 10), (10, 20), (20, 10), (20, 20)], 256, 32


def padded(arrays):
    sides = np.max([array.shape for array in arrays], axis=0)
    return torch.tensor(
        np.array([np.pad(array, [(0, more) for more in sides - array.shape]) for array in arrays]), dtype=torch.float32
    )


def masked_mean(values, mask):
    return ((values * mask).sum((1, 2)) / mask.expand_as(values).sum((1, 2))).sum()


def plain_losses(network, contexts, sample):
    tables, co_intent = (padded([one[part][0] for one in contexts]) for part in (0, 1))
    heights, widths = torch.tensor([one.tables.shape[1:] for one in contexts]).T
    batch, objects, attributes = tables.shape
    lines, columns = torch.arange(objects) < heights[:, None], torch.arange(attributes) < widths[:, None]
    cells = lines[:, :, None] & columns[:, None]

    own = network.pre_embedding((2 * tables - 1).flatten(0, 1).T[..., None])[0].transpose(0, 1)
    own = own.reshape(batch, objects, attributes, -1) * cells[..., None]
    other = (own.sum(2, keepdim=True) - own) / (widths - 1).clamp(min=1)[:, None, None, None]
    steps = torch.cat([own, other], -1).transpose(1, 2).flatten(0, 1)
    packed = pack_padded_sequence(steps, heights.repeat_interleave(attributes), batch_first=True, enforce_sorted=False)
    summary = network.self_other(packed)[1][0].transpose(0, 1).reshape(batch, attributes, -1)
    mean, log_variance = network.mean(summary), network.log_variance(summary)
    vectors = mean + sample * torch.randn_like(mean) * (log_variance / 2).exp()

    pooled = vectors[:, None].masked_fill(tables[..., None] == 0, -torch.inf).amax(2).nan_to_num(neginf=0)
    errors = functional.binary_cross_entropy_with_logits(network.decoder(pooled, vectors), tables, reduction="none")
    counts = network.concept_count(vectors.masked_fill(~columns[..., None], -torch.inf))
    return torch.stack(
        [
            masked_mean(errors, cells),
            masked_mean((mean**2 + log_variance.exp() - 1 - log_variance) / 2, columns[..., None]),
            masked_mean((network.co_intent(vectors, vectors) - co_intent) ** 2, columns[:, None] & columns[:, :, None]),
            ((counts - torch.tensor([one.concepts[0] for one in contexts])) ** 2).sum() / COUNT_UNIT**2,
        ]
    )


def main():
    random = np.random.default_rng(0)
    groups = [
        Batch(
            tables, np.array(list(map(boaflow.co_intent, tables))), np.array(list(map(boaflow.count_concepts, tables)))
        )
        for tables in (random.random((EACH, *shape)) < 0.3 for shape in SHAPES)
    ]
    singles = [rows(group, [row]) for group in groups for row in range(EACH)]
    trainer = Trainer("paper", {}, Schedule(1, 9, 1e-3), BATCH, 0)
    network, optimiser = trainer.network, torch.optim.Adam(trainer.network.parameters())
    some = singles[::100]
    expected = sum(trainer.objective.losses(network, NoisyBatch(*map(torch.tensor, one), 0), 4) for one in some)
    torch.testing.assert_close(plain_losses(network, some, 0), expected, rtol=1e-4, atol=0)

    def batches():
        return [
            trainer.objective.varied(one, random, 5) for one in epoch_batches(groups, [BATCH] * len(groups), random)
        ]

    def ours():
        for batch in batches():
            trainer.step(batch, time=5)

    def plain():
        for chosen in random.permutation(len(singles)).reshape(-1, BATCH):
            optimiser.zero_grad()
            terms = plain_losses(network, [augmented(singles[row], random, flips=False) for row in chosen], 1)
            (terms @ torch.tensor([1, 1e-3, 1, 5]) / BATCH).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()

    our_time, _ = timed(ours, 2)
    loading, _ = timed(batches, 2)
    report(f"Train on {len(singles):,} contexts", our_time, "plain padded loop", timed(plain)[0], "same losses")
    print(f"The loader takes {loading / our_time:.1%} of our time.")


if __name__ == "__main__":
    main()
