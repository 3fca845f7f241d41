"""Formulas that rank a connected graph's unlinked pairs with no training: the controls for `predict_links`."""

import numpy as np

KATZ = "Katz's index"
_KATZ_FACTOR, _ONWARD = 0.02, 0.85


def link_scores(linked: np.ndarray) -> dict[str, np.ndarray]:
    links, identity = linked.astype(float), np.eye(len(linked))
    factor = min(_KATZ_FACTOR, 0.9 / np.linalg.eigvalsh(links)[-1])  # or the sum over walks would diverge
    page_rank = np.linalg.inv(identity - _ONWARD * links / links.sum(axis=1, keepdims=True))
    return {
        KATZ: np.linalg.inv(identity - factor * links),
        "personalised PageRank": page_rank + page_rank.T,
        "common neighbours": links @ links,
    }
