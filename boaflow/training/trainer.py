"""The training step, and a trainer that takes its share of each batch."""

import json
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from boaflow.models import COUNT_UNIT
from boaflow.models.paper import DIMENSIONS, NETWORKS, BagOfAttributes
from boaflow.training.batches import Batch, batch_count, epoch_batches
from boaflow.training.schedule import COUNT_WEIGHT, Schedule

LOSSES = ("reconstruction", "kl", "co_intent", "count")
_LONGEST_GRADIENT = 1.0


def losses(network: BagOfAttributes, batch: Batch, noise: np.ndarray | None, heads: bool) -> Tensor:
    """The sum over the batch of each context's `LOSSES`. Without noise, the means stand in for samples."""
    device = next(network.parameters()).device
    tables = torch.tensor(batch.tables, device=device)
    mean, log_variance = network.encode(tables)
    attributes = mean if noise is None else mean + torch.tensor(noise, device=device) * (log_variance / 2).exp()
    logits = network.decoder(network.object_vectors(tables, attributes), attributes)
    terms = [
        functional.binary_cross_entropy_with_logits(logits, tables.float()),
        (mean**2 + log_variance.exp() - 1 - log_variance).mean() / 2,
    ]
    if heads:
        co_intent, concepts = (torch.tensor(label, dtype=torch.float32, device=device) for label in batch[1:])
        terms.append(functional.mse_loss(network.co_intent(attributes, attributes), co_intent))
        terms.append(functional.mse_loss(network.concept_count(attributes), concepts) / COUNT_UNIT**2)
    return len(tables) * functional.pad(torch.stack(terms), (0, len(LOSSES) - len(terms)))


class Trainer:
    """One of `workers` trainers that stay in step. `add_up` sums a tensor over them all, in place.

    Every random number follows from the seed and the epoch, so the weights, the optimiser and the history
    are the whole state, and the number of workers changes nothing but rounding.
    """

    def __init__(
        self,
        model: str,
        network: dict[str, Any],
        schedule: Schedule,
        batch_size: int,
        seed: int,
        device: str = "cpu",
        rank: int = 0,
        workers: int = 1,
        add_up: Callable[[Tensor], object] = lambda tensor: None,
    ) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.network = NETWORKS[model](**network).to(device)
        self.schedule, self.batch_size, self.seed = schedule, batch_size, seed
        self.history: list[dict[str, float]] = []
        self._share, self._add_up = slice(rank, None, workers), add_up
        # The gradients and the losses share one buffer, so a step needs one exchange.
        parameters = list(self.network.parameters())
        self._exchanged = torch.zeros(sum(values.numel() for values in parameters) + len(LOSSES), device=device)
        self.gradient, self._losses = self._exchanged[: -len(LOSSES)], self._exchanged[-len(LOSSES) :]
        for values, gradient in zip(parameters, self.gradient.split([one.numel() for one in parameters]), strict=True):
            values.grad = gradient.view_as(values)
        self._optimiser = torch.optim.Adam(parameters, fused=True)

    def find_gradient(self, batch: Batch, noise: np.ndarray, time: float) -> Tensor:
        """Leave the whole batch's gradient in `gradient`, and return its summed losses."""
        self._exchanged.zero_()
        if len((share := batch.rows(self._share)).tables):
            terms = losses(self.network, share, noise[self._share], self.schedule.uses_labels(time))
            heads = self.schedule.head_weight(time)
            weights = terms.new_tensor([1, self.schedule.kl_weight(time), heads, COUNT_WEIGHT * heads])
            (terms @ weights / len(batch.tables)).backward()
            self._losses.copy_(terms.detach())
        self._add_up(self._exchanged)
        return self._losses

    def step(self, batch: Batch, random: np.random.Generator, time: float) -> Tensor:
        # A context's attributes share one draw. With one each, the decoder learns to recognise an attribute by
        # its noise, and then fails on the means.
        noise = random.standard_normal((len(batch.tables), 1, DIMENSIONS), np.float32)
        summed = self.find_gradient(batch, noise, time)
        self.gradient *= (_LONGEST_GRADIENT / self.gradient.norm()).clamp(max=1)
        self._optimiser.param_groups[0]["lr"] = self.schedule.learning_rate(time)
        self._optimiser.step()
        return summed

    @torch.no_grad()
    def _development_losses(self, groups: list[Batch]) -> Tensor:
        total = torch.zeros_like(self._losses)
        for share in (group.rows(self._share) for group in groups):
            for start in range(0, len(share.tables), self.batch_size):
                total += losses(self.network, share.rows(slice(start, start + self.batch_size)), None, heads=True)
        self._add_up(total)
        return total

    def run_epoch(self, train: list[Batch], dev: list[Batch]) -> None:
        epoch, start = len(self.history), perf_counter()
        random, steps = np.random.default_rng([self.seed, epoch]), batch_count(train, self.batch_size)
        labelled = self.schedule.uses_labels(epoch)
        total = torch.zeros_like(self._losses)
        for step, batch in enumerate(epoch_batches(train, self.batch_size, random, flips=not labelled)):
            total += self.step(batch, random, epoch + step / steps)
        record = {"epoch": epoch + 1.0}
        for split, groups, sums in (("train", train, total), ("dev", dev, self._development_losses(dev))):
            means = (sums / sum(len(group.tables) for group in groups)).tolist()[: None if labelled else 2]
            record |= {f"{split}_{name}": mean for name, mean in zip(LOSSES, means, strict=False) if groups}
        self.history.append(record | {"seconds": perf_counter() - start})

    def weights(self) -> bytes:
        return safetensors.torch.save(
            {name: values.cpu().clone() for name, values in self.network.state_dict().items()}
        )

    def checkpoint(self) -> bytes:
        states = self._optimiser.state_dict()["state"]
        tensors = {
            f"{number}/{name}": values.cpu() for number, state in states.items() for name, values in state.items()
        }
        for name, content in {"weights": self.weights(), "history": json.dumps(self.history).encode()}.items():
            tensors[name] = torch.frombuffer(bytearray(content), dtype=torch.uint8)
        return safetensors.torch.save(tensors)

    def restore(self, checkpoint: bytes) -> None:
        tensors = safetensors.torch.load(checkpoint)
        self.network.load_state_dict(safetensors.torch.load(tensors.pop("weights").numpy().tobytes()))
        self.history = json.loads(tensors.pop("history").numpy().tobytes())
        states: dict[int, dict[str, Tensor]] = {}
        for key, values in tensors.items():
            number, name = key.split("/")
            states.setdefault(int(number), {})[name] = values.clone()
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": states})
