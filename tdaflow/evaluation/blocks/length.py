"""The logarithm of a document's number of sentences."""

import numpy as np


def measure(sentence_counts: np.ndarray) -> np.ndarray:
    return np.log(sentence_counts)[:, None]
