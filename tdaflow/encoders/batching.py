"""Batches that need no padding."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from flowcore.errors import is_out_of_memory

_CPU_TOKENS_PER_THREAD, _GPU_TOKENS = 1024, 32_768


def _in_halves_if_need_be[Sentence](embed: Callable[[list[Sentence]], np.ndarray], batch: list[Sentence]) -> np.ndarray:
    try:
        return embed(batch)
    except Exception as error:
        if len(batch) == 1 or not is_out_of_memory(error):
            raise
    # Only out here has the error let go of the failed call's tensors.
    middle = len(batch) // 2
    return np.concatenate([_in_halves_if_need_be(embed, half) for half in (batch[:middle], batch[middle:])])


def by_equal_length[Sentence](
    embed: Callable[[list[Sentence]], np.ndarray], sentences: Sequence[Sentence], lengths: np.ndarray, on_cpu: bool
) -> np.ndarray:
    """Every sentence's vector, from calls of `embed` on sentences that have one number of tokens."""
    tokens = _CPU_TOKENS_PER_THREAD * torch.get_num_threads() if on_cpu else _GPU_TOKENS
    batches: list[np.ndarray] = []
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        batches += np.array_split(rows, int(np.clip(round(len(rows) * length / tokens), 1, len(rows))))
    vectors = np.concatenate(
        [_in_halves_if_need_be(embed, [sentences[row] for row in rows.tolist()]) for rows in batches]
    )
    return vectors[np.argsort(np.concatenate(batches))]
