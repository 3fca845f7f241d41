"""The driver of a walk that also finds each concept's lower covers."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from boaflow.contexts.sets import Sets
from boaflow.lattice.clarify import Clarified
from boaflow.lattice.walk.covers import (
    COVER_COUNT,
    COVERS_FULL,
    LANES,
    LARGEST_COVER,
    ROWS,
    STATUS,
    Covers,
    advance_with_covers,
    delta_of,
)
from boaflow.lattice.walk.state import with_doubled
from boaflow.lattice.walk.walker import WHOLE, Span, Walker

_FIRST_CONCEPTS = 1 << 11


class CoverBatch(NamedTuple):
    """Concepts, each with the code of its intent. `cover_codes` names their lower covers, concept by concept."""

    intents: Sets
    support: np.ndarray
    codes: np.ndarray
    cover_counts: np.ndarray
    cover_codes: np.ndarray


@lru_cache(maxsize=4)
def column_keys(width: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, 2**64, width, np.uint64)


def bottom_code(table: Clarified, seed: int) -> np.uint64:
    return np.bitwise_xor.reduce(column_keys(table.width, seed))


class CoverWalker(Walker):
    """Of a table that keeps its columns and has not merged its rows.

    Without a `min_confidence`, it notes no covers but only the size of the largest, and can skip concepts of low rank.
    """

    def __init__(
        self,
        table: Clarified,
        span: Span = WHOLE,
        min_confidence: float | None = None,
        seed: int = 0,
        rows: bool = False,
        limit: float = np.inf,
    ) -> None:
        super().__init__(table, span, lists=True, rows=rows or table.flipped, limit=limit)
        self._cursor["stops_at_nodes"] = True
        notes_covers, width = min_confidence is not None, table.width + LANES
        least_share = 0 if table.flipped else min_confidence or 0  # confidence is a share of objects
        status = (0, 0, notes_covers, least_share, table.has_empty_extent, bottom_code(table, seed), 0, 0)
        self._covers = Covers(
            np.array([status], STATUS),
            column_keys(table.width, seed),
            np.empty((_FIRST_CONCEPTS, 3), np.int32),
            np.empty(_FIRST_CONCEPTS, np.uint64),
            np.empty(8 * _FIRST_CONCEPTS, np.uint64),
            *(np.empty(width, kind) for kind in (np.uint64, np.uint16, np.uint16, np.int64)),
        )
        self._status = self._covers.status[0]

    def _advance(self, most_effort: int) -> int:
        while (outcome := advance_with_covers(self._walk, self._covers, *self._paths, most_effort)) == COVERS_FULL:
            full = ("sizes", "codes") if self._status["concepts"] == len(self._covers.codes) else ("cover_codes",)
            self._covers = with_doubled(self._covers, *full)
        return outcome

    def skip_below(self, least_rows: int, least_rank: int) -> None:
        """From now on. Some concepts below these bounds are still met."""
        self._status["least_rows"], self._status["least_rank"] = least_rows, least_rank
        self._cursor["min_member_rows"] = max(least_rows, delta_of(least_rank))  # Δ is at most the support

    def _take_sizes(self) -> np.ndarray:
        sizes = self._covers.sizes[: self._status["concepts"]]
        self._status["concepts"] = self._status["covers"] = 0
        return sizes

    def take_supports(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of each concept since the last take, and those of its largest lower cover. Take the list too."""
        sizes = self._take_sizes()
        return sizes[:, ROWS].astype(np.int64), sizes[:, LARGEST_COVER].astype(np.int64)

    def take_covers(self) -> CoverBatch:
        """The concepts since the last take. If the table is flipped, the covers are the upper ones."""
        cover_codes = self._covers.cover_codes[: self._status["covers"]].copy()
        sizes = self._take_sizes()
        if self.table.flipped:
            extents, intents = self.take_listed()
            support = extents.sizes.astype(np.int32)
        else:
            intents, support = self.take_intents(), sizes[:, ROWS].copy()
        codes = self._covers.codes[: len(sizes)].copy()
        return CoverBatch(intents, support, codes, sizes[:, COVER_COUNT].copy(), cover_codes)
