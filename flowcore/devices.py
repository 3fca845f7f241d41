"""Which device torch can really use in this process."""

from contextlib import suppress
from functools import cache

CPU, CUDA, MPS = "cpu", "cuda", "mps"


@cache
def best_device() -> str:
    """CUDA, else Apple's MPS, else the CPU. A GPU that is present may be too old or too new for this torch."""
    import torch

    for device, backend in ((CUDA, torch.cuda), (MPS, torch.backends.mps)):
        with suppress(RuntimeError, AssertionError):
            if backend.is_available():
                ones = torch.ones(2, 2, device=device)
                (ones @ ones).cpu()
                return device
    return CPU
