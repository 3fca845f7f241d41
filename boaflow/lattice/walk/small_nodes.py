"""The subtree of a node with few rows: its candidates' closure under intersection, less what lies in a check.

A set of rows is a small integer, and `seen` has a bit for each.
"""

from typing import Any

import numpy as np

from boaflow.lattice.walk.bitset_nodes import draft_at
from boaflow.lattice.walk.state import ALIVE, Walk
from flowcore.bits import ONE, ZERO, popcount
from flowcore.kernels import step

_SIX, _LOW_SIX = np.uint64(6), np.uint64(63)
# For each of the first six rows, the bits of a word that stand for sets without it.
_WITHOUT_ROW = tuple(np.uint64(sum(1 << rows for rows in range(64) if not rows >> row & 1)) for row in range(6))
_FEWER_ROWS_THAN = np.array([sum(1 << rows for rows in range(64) if rows.bit_count() < n) for n in range(8)], np.uint64)


@step
def _is_seen(seen: np.ndarray, rows: np.uint64) -> np.uint64:
    return seen[rows >> _SIX] >> (rows & _LOW_SIX) & ONE


@step
def _mark(seen: np.ndarray, rows: np.uint64) -> None:
    seen[rows >> _SIX] |= ONE << (rows & _LOW_SIX)


@step
def _mark_subsets(seen: np.ndarray, checks: np.ndarray) -> None:
    """Mark the empty set and every subset of a check, and nothing else."""
    if len(seen) == 1:
        word = ONE
        for j in range(len(checks)):
            word |= ONE << checks[j]
        seen[0] = word
    else:
        seen[:] = ZERO
        seen[0] = ONE
        for rows in checks:
            _mark(seen, rows)
        stride = ONE
        while stride < len(seen):
            for pair in range(np.uint64(len(seen) // 2)):
                without = pair + (pair & ~(stride - ONE))
                seen[without] |= seen[without + stride]
            stride += stride
    for k in range(len(seen)):
        word = seen[k]
        for row in range(6):
            word |= word >> np.uint64(1 << row) & _WITHOUT_ROW[row]
        seen[k] = word


@step
def _has_no_frequent_child(w: Walk, node: Any, columns: np.ndarray) -> bool:
    least, rows, frequent = w.cursor[0].min_member_rows, node.rows, 0
    for column in columns[node.checks :]:
        frequent += (least <= popcount(column)) & (popcount(column) < rows)
    return frequent == 0


@step
def close_family(w: Walk, node: Any) -> tuple[np.int64, np.int64]:
    """Put the subtree's extents in `family`, and the candidates that hold any in `ALIVE`.

    Returns how many there are of each.
    """
    columns = w.bits[draft_at(node) : draft_at(node) + node.columns]
    seen = w.seen[: max(1 << node.rows >> 6, 1)]
    everything = (ONE << np.uint64(node.rows)) - ONE
    alive, living, least = w.scratch[ALIVE], ZERO, w.cursor[0].min_member_rows
    if least > 1 and _has_no_frequent_child(w, node, columns):
        for j in range(np.uint64(node.checks), np.uint64(node.columns)):
            alive[living] = j
            living += np.uint64(columns[j] == everything)
        w.cursor[0].effort += 40 + node.columns // 2
        return np.int64(0), np.int64(living)
    _mark_subsets(seen, columns[: node.checks])
    for k in range(len(seen) if least > 1 else 0):
        seen[k] |= _FEWER_ROWS_THAN[min(max(least - popcount(np.uint64(k)), 0), 7)]

    for j in range(np.uint64(node.checks), np.uint64(node.columns)):
        alive[living] = j
        living += ONE - _is_seen(seen, columns[j])
    _mark(seen, everything)

    # Invariant: `family` is the closure of the candidates so far, less the subsets of checks.
    family, size = w.family, ZERO
    work = np.int64(0)
    for j in alive[:living]:
        column = columns[np.uint32(j)]
        if _is_seen(seen, column):
            continue
        family[size] = column
        end = size + ONE
        for k in range(size):
            common = family[k] & column
            family[end] = common
            end += ONE - _is_seen(seen, common)
        work += np.int64(size)
        for k in range(size, end):
            common = np.uint64(family[k])
            family[size] = common
            size += ONE - _is_seen(seen, common)
            _mark(seen, common)
    w.cursor[0].effort += 40 + node.columns // 2 + len(seen) * 2 + work // 2 + 4 * np.int64(size)
    return np.int64(size), np.int64(living)
