"""FCA2VEC (Dürrschnabel, Hanika and Stubbemann): word2vec with extents or intents as sentences.

It is trained anew for every context, with a full softmax and plain SGD whose rate falls linearly from 1.
"""

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.sets import Sets, taken
from boaflow.lattice.exact import concept_batches, count_concepts
from flowcore.errors import UserError
from flowcore.kernels import compiled, work_slices

DIMENSIONS = 3
ARCHITECTURES = ("skip-gram", "CBoW")
_MOST_CONCEPTS, _MOST_EXAMPLES = 1e6, 20_000_000
_ALL_OTHERS = -1
_DIVERGED = 1e6


def sentences(context: Context, of_objects: bool) -> Sets:
    """The extents, or the intents, that have more than one member and fewer than all."""
    count_concepts(context, max_concepts=_MOST_CONCEPTS)
    parts = [batch.extents if of_objects else batch.intents for batch in concept_batches(context)]
    sizes = np.concatenate([part.sizes for part in parts])
    joined = Sets(np.cumsum(np.append(0, sizes)), np.concatenate([part.items for part in parts]))
    kept = taken(joined, np.flatnonzero((sizes > 1) & (sizes < context.shape[not of_objects])))
    if (examples := int((kept.sizes**2).sum())) > _MOST_EXAMPLES:
        raise UserError(
            f"FCA2VEC would train on {examples:,} pairs, over the limit of {_MOST_EXAMPLES:,}; use a smaller context"
        )
    return kept


@compiled
def _examples(starts: np.ndarray, skip_gram: bool) -> np.ndarray:
    """Rows of a sentence, its member to predict, and the member to predict it from."""
    sizes = np.diff(starts)
    rows, filled = np.empty(((sizes * (sizes - 1) if skip_gram else sizes).sum(), 3), np.int64), 0
    for sentence in range(len(sizes)):
        for target in range(starts[sentence], starts[sentence + 1]):
            for source in range(starts[sentence], starts[sentence + 1]):
                if (source != target) == skip_gram:
                    rows[filled, 0], rows[filled, 1] = sentence, target
                    rows[filled, 2] = source if skip_gram else _ALL_OTHERS
                    filled += 1
    return rows


@compiled(fastmath={"reassoc", "contract"}, error_model="numpy")
def learn(vectors: np.ndarray, outputs: np.ndarray, sources: np.ndarray, target: int, rate: float) -> None:
    """One step on the cross-entropy of `target`, given the mean vector of `sources`."""
    hidden = np.zeros(DIMENSIONS)
    for source in sources:
        for k in range(DIMENSIONS):
            hidden[k] += vectors[source, k] / len(sources)
    errors = np.zeros(outputs.shape[1])
    for k in range(DIMENSIONS):
        for word in range(len(errors)):
            errors[word] += hidden[k] * outputs[k, word]
    errors = np.exp(errors - errors.max())
    errors *= 1 / errors.sum()
    errors[target] -= 1
    for k in range(DIMENSIONS):
        slope = 0.0
        for word in range(len(errors)):
            slope += errors[word] * outputs[k, word]
            outputs[k, word] -= rate * hidden[k] * errors[word]
        for source in sources:
            vectors[source, k] -= rate * slope / len(sources)


@compiled
def _learn_examples(
    vectors: np.ndarray, outputs: np.ndarray, text: Sets, examples: np.ndarray, rates: np.ndarray
) -> None:
    for k in range(len(examples)):
        sentence, target, source = examples[k]
        if source == _ALL_OTHERS:
            members = text.items[text.starts[sentence] : text.starts[sentence + 1]]
            sources = members[members != text.items[target]]
        else:
            sources = text.items[source : source + 1]
        learn(vectors, outputs, sources, text.items[target], rates[k])


def fca2vec(
    text: Sets, words: int, architecture: str, epochs: int, random: np.random.Generator, rate: float = 1
) -> np.ndarray:
    """A vector for each of `words` objects or attributes. A run that diverges starts again at half the rate."""
    vectors, outputs = random.uniform(-0.5, 0.5, (words, DIMENSIONS)), random.uniform(-0.5, 0.5, (DIMENSIONS, words))
    examples = _examples(text.starts, architecture == "skip-gram")
    for epoch in range(epochs):
        rates = rate * (1 - (epoch + np.linspace(0, 1, len(examples), endpoint=False)) / epochs)
        order = random.permutation(len(examples))
        for some in work_slices(len(examples), 5 * words + 200):
            _learn_examples(vectors, outputs, text, examples[order[some]], rates[some])
    if (np.abs(vectors) < _DIVERGED).all():
        return vectors
    return fca2vec(text, words, architecture, epochs, random, rate / 2)
