"""The mean number of concepts of a context with independent cells."""

import numpy as np
from scipy.special import gammaln, logsumexp, xlog1py, xlogy


def expected_concepts(objects: int, attributes: int, density: float) -> float:
    """The sum, over all rectangles, of the chance that one is full and cannot be widened."""
    height, width = np.ogrid[: objects + 1, : attributes + 1]

    def log_choose(n: int, k: np.ndarray) -> np.ndarray:
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

    rectangles = log_choose(objects, height) + log_choose(attributes, width)
    maximal = xlog1py(attributes - width, -(density**height)) + xlog1py(objects - height, -(density**width))
    return float(np.exp(logsumexp(rectangles + xlogy(height * width, density) + maximal)))
