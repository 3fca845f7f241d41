"""Weights for counts of hashed terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix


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

    def topics(self, counts: csr_matrix, train: np.ndarray, most: int, seed: int) -> np.ndarray:
        """The rows on the training documents' leading singular vectors."""
        from sklearn.utils.extmath import randomized_svd

        rows = self.rows(counts)
        if not len(self.terms):
            return rows.toarray()
        return rows @ randomized_svd(rows[train], most, n_iter=2, random_state=seed)[2].T
