"""The logarithm of a document's number of sentences."""

import numpy as np


def measure(sentences: np.ndarray) -> np.ndarray:
    return np.log(sentences)[:, None]
