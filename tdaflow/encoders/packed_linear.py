"""Linear layers on oneDNN, in single precision.

Torch sends them to MKL, which on AMD processors runs at under half the speed. oneDNN also packs each
weight matrix once, and can apply GELU while the product is still in cache.
"""

import os
from contextlib import AbstractContextManager

import torch
from torch import nn
from transformers.activations import GELUActivation

from flowcore.overrides import environment

_TYPICAL_ROWS = 1024
# Families whose forward pass only calls its linear layers, and never reads their weights.
_FAMILIES = {"bert", "distilbert", "mpnet", "roberta", "xlm-roberta"}


class _PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear, gelu: bool = False) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _TYPICAL_ROWS)
        self.bias = linear.bias
        self.activation: tuple[str, list[float], str] = ("gelu", [], "none") if gelu else ("none", [], "")

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, *self.activation)


def _pack(module: nn.Module) -> None:
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, _PackedLinear(child))
        elif type(getattr(child, "intermediate_act_fn", None)) is GELUActivation:
            setattr(module, name, _PackedLinear(child.dense, gelu=True))
        else:
            _pack(child)


def small_kernel_caches() -> AbstractContextManager[None]:
    """Each batch size gets its own kernel of about a megabyte, and two caches would keep a thousand each."""
    sizes = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
    return environment(**{name: os.environ.get(name, "64") for name in sizes})


def pack_linear_layers(model: nn.Module) -> None:
    """Swap a Hugging Face model's linear layers in place, if its family and this processor gain by it."""
    has_kernels = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if has_kernels and model.config.model_type in _FAMILIES and model.dtype == torch.float32:
        with small_kernel_caches():
            _pack(model)
