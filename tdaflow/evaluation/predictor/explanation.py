"""Which words and counts carry a predictor."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from flowcore.statistics import pearson
from tdaflow.evaluation.blocks import counts, tfidf
from tdaflow.evaluation.predictor.model import Predictor
from tdaflow.evaluation.predictor.similarities import Cosine, Gaussian

_MOST_LABELS, _MOST_CLASSES, _TERMS, _COUNTS = 40, 10, 8, 3
_LEAST_SHARE, _LEAST_CORRELATION = 0.01, 0.2


class Evidence(NamedTuple):
    """What speaks for one class, or for a number's being higher or lower."""

    label: str
    outcome: str
    blocks: str
    """Those with a share of the weight, the largest first."""
    terms: list[str]
    counts: list[str]


def _terms(words: Cosine, coefficients: np.ndarray, names: dict[int, str]) -> list[str]:
    """Those whose weight, times their spread, is largest."""
    rows = words.landmarks
    spreads = np.sqrt((rows.power(2).mean(axis=0).A1 - rows.mean(axis=0).A1 ** 2).clip(min=0))
    effects = rows.T @ coefficients * spreads
    strongest = np.argsort(-effects)[: 10 * _TERMS]
    return [names[term] for term in words.terms[strongest[effects[strongest] > 0]].tolist() if term in names][:_TERMS]


def _counts(block: Gaussian, coefficients: np.ndarray) -> list[str]:
    """Those that correlate most with the block's part of the answer."""
    part = block.among_landmarks @ coefficients
    correlations = np.nan_to_num([pearson(column, part) for column in block.landmarks.T])
    strongest = [k for k in np.argsort(-np.abs(correlations))[:_COUNTS] if abs(correlations[k]) > _LEAST_CORRELATION]
    return [f"{'high' if correlations[k] > 0 else 'low'}: {counts.NAMES[k]}" for k in strongest]


def explain(predictor: Predictor, texts: Sequence[str]) -> Iterator[Evidence]:
    """Terms are stored as hashes, so some of the corpus's `texts` are needed to spell them."""
    blocks, names = list(predictor.similarities), tfidf.spellings(texts) if "tfidf" in predictor.similarities else {}
    for label, head in list(predictor.heads.items())[:_MOST_LABELS]:
        if not (outcomes := predictor.classes[label]):
            outcomes, by_outcome = ["lower", "higher"], head.coefficients * [-1, 1]
        else:
            by_outcome = head.coefficients - head.coefficients.mean(axis=1, keepdims=True)
        shares = {blocks[k]: head.shares[k] for k in np.argsort(-head.shares) if head.shares[k] >= _LEAST_SHARE}
        words, measures = (predictor.similarities[name] if name in shares else None for name in ("tfidf", "counts"))
        for outcome, coefficients in zip(outcomes[:_MOST_CLASSES], by_outcome.T, strict=False):
            yield Evidence(
                label,
                outcome,
                "; ".join(f"{name} {share:.2f}" for name, share in shares.items()),
                _terms(words, coefficients, names) if isinstance(words, Cosine) else [],
                _counts(measures, coefficients) if isinstance(measures, Gaussian) else [],
            )
