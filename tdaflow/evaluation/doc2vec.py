"""The paper's baseline: gensim's doc2vec (Le and Mikolov, 2014)."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from tdaflow.corpus.words import WORD

DIMENSIONS = 200
_WORD = re.compile(WORD)
_GENSIM_MOST_WORDS = 10_000  # it ignores the rest of a longer document
_MIN_COUNT, _SMALLEST_VOCABULARY = 5, 100


def doc2vec_epochs(texts: Iterable[str], epochs: int, seed: int) -> Iterator[np.ndarray]:
    """A vector for each text, after each epoch. It takes one thread, because gensim is not repeatable with more."""
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    documents = [list(map(sys.intern, _WORD.findall(text.lower()))) for text in texts]
    pieces = [
        TaggedDocument(words[start : start + _GENSIM_MOST_WORDS], [row])
        for row, words in enumerate(documents)
        for start in range(0, max(len(words), 1), _GENSIM_MOST_WORDS)
    ]
    counts = Counter(word for words in documents for word in words)
    is_tiny = sum(count >= _MIN_COUNT for count in counts.values()) < _SMALLEST_VOCABULARY
    model = Doc2Vec(vector_size=DIMENSIONS, min_count=1 if is_tiny else _MIN_COUNT, seed=seed, workers=1)
    model.build_vocab(pieces)
    rates = np.linspace(model.alpha, model.min_alpha, epochs + 1)
    for start, end in pairwise(rates):
        model.train(pieces, total_examples=len(pieces), epochs=1, start_alpha=start, end_alpha=end)
        yield model.dv.vectors
