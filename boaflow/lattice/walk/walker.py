"""The one driver of walks. It works a slice at a time, so that Ctrl-C, limits and lazy readers get their turn."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from boaflow.contexts.sets import Sets, all_of, taken, transposed
from boaflow.lattice.clarify import Clarified
from boaflow.lattice.limits import check_count
from boaflow.lattice.walk.state import NO_PAIRS, NO_ROOM, new_walk, with_doubled, with_larger_arenas
from boaflow.lattice.walk.steps import FINISHED, LIST_FULL, PAUSED, advance
from flowcore.bits import ONE, bit, lowest_bit, popcount
from flowcore.kernels import compiled

_ENDLESS = 1 << 62
_BATCH_CONCEPTS = 1 << 13


class Span(NamedTuple):
    """The nodes from path `start` up to path `stop`, in preorder; to the end if `stop` is empty."""

    start: tuple[int, ...] = (0,)
    stop: tuple[int, ...] = ()


WHOLE = Span()


class Concepts(NamedTuple):
    """Concepts as positions of objects and of attributes, each set in ascending order."""

    extents: Sets
    intents: Sets


@lru_cache(maxsize=1)
def _as_arrays(span: Span) -> tuple[np.ndarray, np.ndarray]:
    return np.array(span.start, np.int64), np.array(span.stop, np.int64)


def unwalked_concepts(table: Clarified) -> list[Concepts]:
    """The concept without rows, if there is one."""
    if not table.has_empty_extent:
        return []
    nothing, everything = all_of(0), all_of(len(table.column_class))
    return [Concepts(everything, nothing) if table.flipped else Concepts(nothing, everything)]


@compiled
def _few_members(ends: np.ndarray, classes: np.ndarray, class_count: int, class_of: np.ndarray) -> tuple:
    """When a set of members fits in one word, reading its bits sorts it. Short loops are avoided: they mispredict."""
    words = np.zeros(class_count, np.uint64)
    for member, own in enumerate(class_of):
        words[own] |= bit(member)
    running = np.zeros(ends[-1] + 1, np.uint64)
    for k in range(ends[-1]):
        running[k + 1] = running[k] ^ words[classes[k]]
    starts, items = np.zeros(len(ends), np.int64), np.empty(len(ends) * len(class_of) + 4, np.int32)
    for k in range(len(ends) - 1):
        word = running[ends[k + 1]] ^ running[ends[k]]
        starts[k + 1] = starts[k] + popcount(word)
        for block in range(starts[k], starts[k + 1], 4):
            for place in range(4):
                items[block + place] = lowest_bit(word)
                word &= word - ONE
    return starts, items[: starts[-1]].copy()


@compiled
def _members(
    ends: np.ndarray, classes: np.ndarray, class_count: int, class_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sets of classes as sorted sets of their members."""
    if len(class_of) <= 64:
        return _few_members(ends, classes, class_count, class_of)
    holders = transposed(Sets(ends.copy(), classes[: ends[-1]]), class_count)
    members = transposed(taken(holders, class_of), len(ends) - 1)
    return members.starts, members.items


class Walker:
    """Counts a span's concepts, and can also list them or add their co-intent counts to `pairs`."""

    def __init__(
        self,
        table: Clarified,
        span: Span = WHOLE,
        lists: bool = False,
        pairs: np.ndarray = NO_PAIRS,
        rows: bool = True,
        limit: float = np.inf,
    ) -> None:
        """Without `rows`, listed concepts have only their columns. More than `limit` concepts are refused."""
        self.table, self.limit = table, limit
        self.finished = False
        self._walk = new_walk(*table.tree, lists, rows, pairs)
        self._cursor = self._walk.cursor[0]
        self._paths = _as_arrays(span)

    @property
    def found(self) -> int:
        return int(self._cursor["found"])

    @property
    def count(self) -> int:
        """`found`, and the concept without rows, which no walk meets."""
        return self.found + self.table.has_empty_extent

    @property
    def effort(self) -> int:
        return int(self._cursor["effort"])

    def _advance(self, most_effort: int) -> int:
        return advance(self._walk, *self._paths, most_effort)

    def slices(self, effort: float = _ENDLESS) -> Iterator[None]:
        """Walk to the end, or for about this much effort. Yields after each slice, and when a batch is ready."""
        most_effort = self.effort + int(effort)
        while not self.finished:
            outcome = self._advance(most_effort)
            if outcome == NO_ROOM:
                self._walk = with_larger_arenas(self._walk)
            elif outcome == LIST_FULL and (len(self._walk.listed_ends) < _BATCH_CONCEPTS or not self._cursor["listed"]):
                self._walk = with_doubled(self._walk, "listed_ends", "listed_extents", "listed_intents")
            else:
                check_count(self.count, self.limit)
                self.finished = outcome == FINISHED
                yield
                if outcome == PAUSED and self.effort > most_effort:
                    return

    def run(self, effort: float = _ENDLESS, most_concepts: float = np.inf) -> bool:
        """As `slices`, for a walk that lists nothing, and no further than `most_concepts`. True if it is finished."""
        for _ in self.slices(effort):
            if not self.finished and self.found > most_concepts:
                break
        return self.finished

    def stop_listing(self) -> None:
        self._cursor["lists"] = self._cursor["lists_rows"] = False

    def take_intents(self) -> Sets:
        """The columns of the concepts listed since the last take, which are then forgotten."""
        walk, table = self._walk, self.table
        ends = walk.listed_ends[: self._cursor["listed"] + 1, 1]
        self._cursor["listed"] = 0
        return Sets(*_members(ends, walk.listed_intents, table.width, table.column_class))

    def take_listed(self) -> Concepts:
        """As `take_intents`, with the extents."""
        walk, table = self._walk, self.table
        ends = walk.listed_ends[: self._cursor["listed"] + 1, 0]
        if table.keeps_rows or not ends[-1]:
            rows = Sets(ends.copy(), walk.listed_extents[: ends[-1]].copy())
        else:
            rows = Sets(*_members(ends, walk.listed_extents, len(table.rows.starts) - 1, table.row_class))
        return Concepts(self.take_intents(), rows) if table.flipped else Concepts(rows, self.take_intents())
