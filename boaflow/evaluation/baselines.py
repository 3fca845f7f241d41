"""The vectors that the real tasks compare: a model's, and those of its baselines."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from boaflow.contexts.sets import Sets
from boaflow.evaluation.controls import UNTRAINED
from boaflow.evaluation.fca2vec import ARCHITECTURES, DIMENSIONS, fca2vec


def vectors_with_baselines(
    vectors: np.ndarray, untrained: np.ndarray, text: Sets, baseline: str, epochs: int, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """A model's vectors whole and cut down to FCA2VEC's three dimensions, and FCA2VEC's own."""
    perplexity = min(30, (len(vectors) - 1) / 3)
    method = "exact" if len(vectors) < 200 else "barnes_hut"
    tsne = TSNE(DIMENSIONS, perplexity=perplexity, init="random", method=method, random_state=random.integers(2**31))
    return {
        "model": vectors,
        "model, PCA": PCA(DIMENSIONS, svd_solver="full").fit_transform(vectors),
        "model, t-SNE": tsne.fit_transform(vectors),
        UNTRAINED: untrained,
    } | {f"{baseline}, {name}": fca2vec(text, len(vectors), name, epochs, random) for name in ARCHITECTURES}
