"""Drive a walk from Python, a slice at a time, so that Ctrl-C and lazy readers get their turn."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from boaflow.contexts.sets import Sets, taken, transposed
from boaflow.lattice.clarify import Clarified
from boaflow.lattice.walk.state import NO_ROOM, Walk, new_walk
from boaflow.lattice.walk.steps import FINISHED, LIST_FULL, advance
from flowcore.bits import ONE, bit, lowest_bit, popcount
from flowcore.kernels import compiled

SLICE = 50_000_000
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


def _doubled(array: np.ndarray) -> np.ndarray:
    return np.concatenate([array, np.empty_like(array)])


def with_more_room(walk: Walk) -> Walk:
    return walk._replace(bits=_doubled(walk.bits), ints=_doubled(walk.ints))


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
    """Counts a span's concepts, and can also list them or tally their co-intent pairs."""

    def __init__(
        self, table: Clarified, span: Span = WHOLE, lists: bool = False, pairs: bool = False, rows: bool = True
    ) -> None:
        """Without `rows`, listed concepts have only their columns."""
        self.table = table
        self.finished = False
        self._walk = new_walk(*table.rows, table.width, table.min_support, lists, rows, pairs)
        self._cursor = self._walk.cursor[0]
        self._paths = _as_arrays(span)

    @property
    def found(self) -> int:
        return int(self._cursor["found"])

    @property
    def effort(self) -> int:
        return int(self._cursor["effort"])

    @property
    def pairs(self) -> np.ndarray:
        """Whole only once the walk is finished."""
        return self._walk.pairs

    def advance(self, effort: int = SLICE) -> None:
        """Work for about this much effort, or until a batch of concepts is ready to be taken."""
        while True:
            walk = self._walk
            outcome = advance(walk, *self._paths, effort)
            if outcome == NO_ROOM:
                self._walk = with_more_room(walk)
            elif outcome == LIST_FULL and (len(walk.listed_ends) < _BATCH_CONCEPTS or not self._cursor["listed"]):
                buffers = ("listed_ends", "listed_extents", "listed_intents")
                self._walk = walk._replace(**{name: _doubled(getattr(walk, name)) for name in buffers})
            else:
                self.finished = outcome == FINISHED
                return

    def run(self, most_concepts: float = np.inf, most_effort: float = np.inf) -> bool:
        """Walk on until the end, and say so; or until past either limit."""
        while not self.finished and self.found <= most_concepts and self.effort <= most_effort:
            self.advance()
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
