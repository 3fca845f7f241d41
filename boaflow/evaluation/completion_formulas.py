"""Formulas that rank a table's blanks with no training: the controls for `predict_missing`."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from flowcore.row_blocks import row_blocks

_RANKS, _PENALTIES, _POWERS = (2, 4, 8, 16, 32), (1, 5, 25, 125, 625), (1, 8)
_PAIRS_AT_ONCE = 1 << 24


def _row_neighbours(table: scipy.sparse.csr_array, rows: np.ndarray, power: int) -> np.ndarray:
    lengths, parts = np.sqrt(table.sum(axis=1)).clip(min=1), []
    for some in row_blocks(rows, _PAIRS_AT_ONCE // len(lengths) + 1):
        weights = (table @ table[some].toarray().T / lengths[:, None] / lengths[some]) ** power
        weights[some, np.arange(len(some))] = 0
        parts.append((table.T @ weights / weights.sum(axis=0).clip(min=1e-30)).T)
    return np.vstack(parts)


def formula_scores(
    table: scipy.sparse.csr_array, rows: np.ndarray, row_kind: str, column_kind: str
) -> Iterator[tuple[str, np.ndarray]]:
    """Each formula's name, and its scores for some rows of a table that is no wider than tall."""
    cells, gram = table[rows].toarray().astype(float), (table.T @ table).toarray().astype(float)
    sizes, (squares, axes) = gram.diagonal(), np.linalg.eigh(gram)
    row_sizes, column_sizes = np.broadcast_arrays(cells.sum(axis=1, keepdims=True), sizes)
    yield "row mean times column mean", row_sizes * column_sizes
    # Hiding a cross shortens its lines, and can empty one.
    yield f"{row_kind} with few crosses", -row_sizes
    yield f"{column_kind} with few crosses", -column_sizes
    yield "both with few crosses", -row_sizes * column_sizes
    is_empty = row_sizes * column_sizes == 0
    for rank in _RANKS:
        # At full rank every blank scores 0, and rounding errors must not rank them.
        yield f"SVD of rank {rank}", (cells @ axes[:, -rank:] @ axes[:, -rank:].T).round(9)
    for penalty in _PENALTIES:
        inverse = axes / (squares + penalty) @ axes.T
        solved = cells @ inverse
        yield f"EASE over {column_kind}, penalty {penalty}", (ease := cells - solved / inverse.diagonal())
        yield f"empty lines first and then EASE, penalty {penalty}", np.where(is_empty, ease.max(initial=0) + 1, ease)
        leverages = (solved * cells).sum(axis=1, keepdims=True)
        yield f"EASE over {row_kind}, penalty {penalty}", cells - penalty * solved / (1 - leverages)
    cosines = (gram - np.diag(sizes)) / np.sqrt(np.outer(sizes, sizes)).clip(min=1)
    for power in _POWERS:
        weights = cosines**power
        yield f"similar {column_kind}, cosine^{power}", cells @ weights / weights.sum(axis=0).clip(min=1e-30)
        yield f"similar {row_kind}, cosine^{power}", _row_neighbours(table, rows, power)
