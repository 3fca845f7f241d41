"""Batches that need no padding."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch

Sentence = TypeVar("Sentence")
_CPU_TOKENS_PER_THREAD, _GPU_TOKENS = 1024, 32_768


def by_equal_length(
    embed: Callable[[list[Sentence]], np.ndarray], sentences: Sequence[Sentence], lengths: np.ndarray, on_cpu: bool
) -> np.ndarray:
    """Every sentence's vector, from calls of `embed` on sentences that have one number of tokens."""
    tokens = _CPU_TOKENS_PER_THREAD * torch.get_num_threads() if on_cpu else _GPU_TOKENS
    batches = []
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        batches += np.array_split(rows, int(np.clip(round(len(rows) * length / tokens), 1, len(rows))))
    vectors = np.concatenate([embed([sentences[row] for row in rows]) for rows in batches])
    return vectors[np.argsort(np.concatenate(batches))]
