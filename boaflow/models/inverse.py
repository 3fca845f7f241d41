"""Inverses of symmetric positive definite matrices, in a form that a CUDA graph can record."""

import torch
from torch import Tensor

_ITERATIONS = 30
"""Enough for condition numbers of up to about 1e7."""


def newton_schulz_inverse(matrices: Tensor) -> Tensor:
    """By matrix products alone. Each iteration squares the residual."""
    flat = matrices.flatten(0, -3)
    identity = torch.eye(flat.shape[-1], dtype=flat.dtype, device=flat.device)
    inverses = identity / flat.abs().sum(-1, keepdim=True).amax(-2, keepdim=True)
    for _ in range(_ITERATIONS):
        inverses = torch.baddbmm(inverses, inverses @ flat, inverses, beta=2, alpha=-1)
    return inverses.view(matrices.shape)


def positive_inverse(matrices: Tensor) -> Tensor:
    """Of a batch in double precision. A GPU's own solvers may wait for the host, which a graph cannot record."""
    return newton_schulz_inverse(matrices) if matrices.is_cuda else torch.linalg.inv(matrices)
