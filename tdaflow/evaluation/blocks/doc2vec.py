"""The paper's baseline: gensim's doc2vec (Le and Mikolov, 2014)."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from flowcore.row_blocks import row_blocks
from tdaflow.corpus.words import WORD

DIMENSIONS = 200
_WORD = re.compile(WORD)
_GENSIM_MOST_WORDS = 10_000  # it ignores the rest of a longer document
_MIN_COUNT, _SMALLEST_VOCABULARY = 5, 100


class Vocabulary(NamedTuple):
    """All of a fitted model that inference needs, with a row for each word."""

    words: list[str]
    counts: np.ndarray
    input_vectors: np.ndarray
    output_vectors: np.ndarray


def _pieces(text: str) -> list[list[str]]:
    return row_blocks(list(map(sys.intern, _WORD.findall(text.lower()))), _GENSIM_MOST_WORDS) or [[]]


def _new_model(min_count: int, seed: int) -> Any:
    """It takes one thread, because gensim is not repeatable with more."""
    from gensim.models.doc2vec import Doc2Vec

    return Doc2Vec(vector_size=DIMENSIONS, min_count=min_count, seed=seed, workers=1)


def fit(
    texts: Iterable[str], epochs: int, seed: int, after_epoch: Callable[[int], object] = lambda epoch: None
) -> tuple[np.ndarray, Vocabulary]:
    """A vector for each text, and what the model learned of the words."""
    from gensim.models.doc2vec import TaggedDocument

    pieces = [TaggedDocument(words, [row]) for row, text in enumerate(texts) for words in _pieces(text)]
    counts = Counter(word for piece in pieces for word in piece.words)
    is_tiny = sum(count >= _MIN_COUNT for count in counts.values()) < _SMALLEST_VOCABULARY
    model = _new_model(1 if is_tiny else _MIN_COUNT, seed)
    model.build_vocab(pieces)
    for epoch, (start, end) in enumerate(pairwise(np.linspace(model.alpha, model.min_alpha, epochs + 1)), 1):
        model.train(pieces, total_examples=len(pieces), epochs=1, start_alpha=start, end_alpha=end)
        after_epoch(epoch)
    words = model.wv.index_to_key
    return model.dv.vectors, Vocabulary(
        words, np.array([counts[word] for word in words]), model.wv.vectors, model.syn1neg
    )


class Inference:
    """Vectors for any texts, with the words' vectors held fixed."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._model = model = _new_model(1, 0)
        model.build_vocab_from_freq(dict(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True)))
        places = [model.wv.key_to_index[word] for word in vocabulary.words]
        model.wv.vectors[places], model.syn1neg[places] = vocabulary.input_vectors, vocabulary.output_vectors

    def vector(self, text: str, epochs: int, seed: int) -> np.ndarray:
        """As gensim's `infer_vector`, whose result depends on the process and on the texts that came before."""
        from gensim.models.doc2vec_inner import train_document_dm

        model, pieces = self._model, _pieces(text)
        model.random = np.random.RandomState(seed)
        vectors = ((model.random.random((1, DIMENSIONS)) - 0.5) / DIMENSIONS).astype(np.float32)
        fixed = {"learn_words": False, "learn_hidden": False, "doctags_lockf": np.ones(1, np.float32)}
        work, mean = np.zeros((2, DIMENSIONS), np.float32)
        for rate in np.linspace(model.alpha, model.min_alpha, epochs):
            for words in pieces:
                train_document_dm(model, words, [0], rate, work, mean, doctag_vectors=vectors, **fixed)
        return vectors[0]
