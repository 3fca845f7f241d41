"""Tables of features for one fold. Whatever is fitted here sees the training documents only."""

from collections.abc import Sequence

import numpy as np

from tdaflow.evaluation.blocks import BLOCKS, FEATURE_SETS
from tdaflow.evaluation.descriptions import Fold
from tdaflow.evaluation.scaling import joined, scaled

_BASELINE_VARIANCE, _ADDED_VARIANCE = 200, 50


def block_columns(name: str, fold: Fold) -> np.ndarray:
    values, module = fold.descriptions.values(name, fold.representation), BLOCKS[name].module
    return module.columns(values, fold) if hasattr(module, "columns") else values


def feature_table(baseline: Sequence[str], features: str, fold: Fold) -> np.ndarray:
    """A row for every document."""
    words = joined([block_columns(name, fold) for name in baseline], fold.train, _BASELINE_VARIANCE)
    return np.hstack(
        [words, *(scaled(block_columns(name, fold), fold.train, _ADDED_VARIANCE) for name in FEATURE_SETS[features])]
    )
