"""Networks by name. Each has `forward_pass(context)` and `decoder(objects, attributes)`."""

from typing import Any

import torch
from torch import nn

from boaflow.models.equivariant import Equivariant
from boaflow.models.paper import BagOfAttributes

NETWORKS = {"paper": BagOfAttributes, "equivariant": Equivariant}


def new_network(name: str, options: dict[str, Any], seed: int) -> nn.Module:
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers are left alone
        torch.manual_seed(seed)
        return NETWORKS[name](**options)
