"""What a text says, as numbers that need no model: its words and pairs of words, and counts of its habits."""

import re
from collections.abc import Sequence

import numpy as np
import scipy.sparse

WORD = r"[\u3040-\u30ff\u4e00-\u9fff]|\w+(?:['’]\w+)*"  # Chinese and Japanese go by character
TERMS = 1 << 26
"""Terms are hashed to this many columns, so that no vocabulary has to be agreed on."""

_TAGS = [r"[(\[]laugh", r"[(\[]applau", r"[(\[]music|[♫♪]"]
_HABITS = [r"\?", "!", '["“]', r"\d+", r"\bi\b", r"\byou\b", r"\bwe\b", ",", "—|--", ":", ";"]
_COUNTED = [re.compile(pattern) for pattern in _TAGS + _HABITS]


def term_counts(texts: Sequence[str]) -> scipy.sparse.csr_matrix:
    """How often each text has each word, mark of punctuation, and pair of these."""
    from sklearn.feature_extraction.text import HashingVectorizer

    options = {"norm": None, "alternate_sign": False, "dtype": np.float32}
    hashing = HashingVectorizer(n_features=TERMS, token_pattern=WORD + r"|[^\w\s]", ngram_range=(1, 2), **options)
    return hashing.transform(texts)


def transcript_counts(text: str, sentences: int) -> np.ndarray:
    """Its length, its laughter, applause and music, and its rates of those, questions, pronouns and punctuation."""
    words, lower = max(len(text.split()), 1), text.lower()
    counts = np.array([len(pattern.findall(lower)) for pattern in _COUNTED])
    lengths = np.log([words, sentences, words / sentences])
    return np.concatenate([lengths, np.log1p(counts[: len(_TAGS)]), np.sqrt(counts / words)])
