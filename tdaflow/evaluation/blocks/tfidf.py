"""A text's words, punctuation marks and their pairs, weighted by tf-idf."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from tdaflow.corpus.words import WORD
from tdaflow.evaluation.descriptions import Fold

_TERMS = 1 << 26
"""Terms are hashed to this many columns, so that no vocabulary has to be agreed on."""
_SINGULAR_VECTORS = 200


def _hashing() -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    options = {"norm": None, "alternate_sign": False, "lowercase": False, "dtype": np.float32}
    return HashingVectorizer(n_features=_TERMS, token_pattern=WORD + r"|[^\w\s]", ngram_range=(1, 2), **options)


def measure(texts: Sequence[str], sentences: object = None) -> csr_matrix:
    """How often each text has each word as it is spelt, each mark of punctuation, and each pair of these."""
    return _hashing().transform(texts)


def spellings(texts: Sequence[str]) -> dict[int, str]:
    """The terms of these texts, by column."""
    terms = sorted(set(chain.from_iterable(map(_hashing().build_analyzer(), texts))))
    columns = _hashing().set_params(analyzer=lambda term: [term], token_pattern=None, ngram_range=(1, 1))
    return dict(zip(columns.transform(terms).indices.tolist(), terms, strict=True)) if terms else {}


@dataclass(frozen=True)
class TfIdf:
    """Logarithmic counts times the root of the idf, which leaves common words a say: they carry style."""

    terms: np.ndarray
    """Those in two or more training documents, in rising order."""
    weights: np.ndarray

    @classmethod
    def fitted(cls, counts: csr_matrix) -> Self:
        terms, documents = np.unique(counts.indices, return_counts=True)
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + documents[documents > 1]))
        return cls(terms[documents > 1], np.sqrt(idf, dtype=np.float32))

    def rows(self, counts: csr_matrix) -> csr_matrix:
        """Of unit length, or zero for a document without a known term."""
        columns = np.searchsorted(self.terms, counts.indices)
        is_known = np.append(self.terms, -1)[columns] == counts.indices
        columns, starts = columns[is_known], np.append(0, is_known.cumsum())[counts.indptr]
        values = (1 + np.log(counts.data[is_known])) * self.weights[columns]
        rows = csr_matrix((values, columns, starts), (counts.shape[0], len(self.terms)))
        rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1).A1), np.diff(starts))
        return rows


def columns(counts: csr_matrix, fold: Fold) -> np.ndarray:
    """The weighted rows, on the training documents' leading singular vectors."""
    from sklearn.utils.extmath import randomized_svd

    rows = TfIdf.fitted(counts[fold.train]).rows(counts)
    if not rows.shape[1]:
        return rows.toarray()
    return rows @ randomized_svd(rows[fold.train], _SINGULAR_VECTORS, n_iter=2, random_state=fold.seed)[2].T
