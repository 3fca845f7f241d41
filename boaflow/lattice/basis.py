"""The canonical (Duquenne-Guigues) basis of implications.

The order of search is LinCbO's (Janostik, Konecny and Krajca): Close-by-One over the sets that are closed
under the implications found so far, which meets pseudo-intents in lectic order. Each attribute keeps the
implications whose premise holds it, so a closure looks only at those that its new attributes can fire.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from boaflow.contexts.context import Context, as_context
from boaflow.contexts.sets import Sets, sets_from_table, transposed
from boaflow.lattice.derivation import column_bitsets
from boaflow.lattice.exact import count_concepts
from boaflow.lattice.limits import MOST_LISTED, advising
from boaflow.lattice.support import fewest_objects
from flowcore.bits import FULL, ONE, ZERO, bit, flip_bit, has_bit, lowest_bit, popcount, words_for
from flowcore.errors import UserError
from flowcore.kernels import kernel, step
from flowcore.row_blocks import row_blocks

MOST_NAMES_HELD = 50_000_000
"""A basis whose implications name more attributes than this, in all, is never spelled out at once."""
_MOST_BYTES = 2 << 30
_SLICE, _CELLS_AT_ONCE = 20_000_000, 1 << 22
_FINISHED, _PAUSED, _NO_ROOM = range(3)
_DEPTH, _FOUND, _EFFORT, _MOST_USES, _ENTERING, _MIN_SUPPORT = range(6)
_CANONICAL = -1


class Implication(tuple[tuple[Any, ...], tuple[Any, ...]]):
    """A pair (premise, conclusion). `support` counts the objects that have the premise, and so the conclusion too."""

    support: int

    @property
    def is_vacuous(self) -> bool:
        """Whether it holds only because no object has the premise."""
        return not self.support


class _Search(NamedTuple):
    columns: np.ndarray  # per attribute, the bitset of its objects
    status: np.ndarray
    sets: np.ndarray  # per depth: the set of attributes, its objects, and the attributes last and next added
    extents: np.ndarray
    added: np.ndarray
    trying: np.ndarray
    blocker: np.ndarray  # per depth and attribute, an earlier one that it brings in, or itself if too rare
    waiting: np.ndarray
    premises: np.ndarray
    closures: np.ndarray
    supports: np.ndarray
    uses: np.ndarray  # per attribute, how many premises hold it; then their numbers, and their words ORed
    users: np.ndarray
    sketches: np.ndarray


@step
def _sketch(attributes: np.ndarray) -> np.uint64:
    sketch = ZERO
    for word in attributes:
        sketch |= word
    return sketch


@step
def _is_subset(part: np.ndarray, whole: np.ndarray) -> bool:
    for k in range(len(part)):  # noqa: SIM110 (numba has no generator expressions)
        if part[k] & ~whole[k]:
            return False
    return True


@step
def _common_count(first: np.ndarray, second: np.ndarray) -> int:
    count = 0
    for k in range(len(first)):
        count += popcount(first[k] & second[k])
    return count


@step
def _absorb(s: _Search, attributes: np.ndarray, more: np.ndarray, first_allowed: int) -> int:
    """Add `more`, and queue what is new; or return a new attribute before `first_allowed`."""
    for k in range(len(attributes)):
        new = more[k] & ~attributes[k]
        if new:
            if 64 * k + lowest_bit(new) < first_allowed:
                return 64 * k + lowest_bit(new)
            attributes[k] |= new
            s.waiting[k] |= new
    return _CANONICAL


@step
def _close_under_implications(s: _Search, attributes: np.ndarray, added: int) -> int:
    """Close a set that was closed before `added` joined it. Stops at any earlier attribute, and returns it."""
    s.waiting[:] = ZERO
    s.waiting[added >> 6] = bit(added)
    k = added >> 6
    while k < len(s.waiting):
        if s.waiting[k] == ZERO:
            k += 1
            continue
        attribute = 64 * k + lowest_bit(s.waiting[k])
        s.waiting[k] &= s.waiting[k] - ONE
        for block in range(0, s.uses[attribute], 64):
            sketches = s.sketches[attribute, block : min(block + 64, s.uses[attribute])]
            absent, fitting = ~_sketch(attributes), ZERO
            for j in range(len(sketches)):
                fitting |= np.uint64(sketches[j] & absent == ZERO) << np.uint64(j)
            s.status[_EFFORT] += 10
            while fitting:
                implication = s.users[attribute, block + lowest_bit(fitting)]
                fitting &= fitting - ONE
                s.status[_EFFORT] += 5
                if _is_subset(s.premises[implication], attributes):
                    early = _absorb(s, attributes, s.closures[implication], added)
                    if early != _CANONICAL:
                        return early
        k = added >> 6
    return _CANONICAL


@step
def _add_implication(s: _Search, premise: np.ndarray) -> None:
    implication = s.status[_FOUND]
    s.status[_FOUND] += 1
    for k in range(len(premise)):
        s.premises[implication, k] = word = premise[k]
        while word:
            attribute = 64 * k + lowest_bit(word)
            word &= word - ONE
            s.users[attribute, s.uses[attribute]] = implication
            s.sketches[attribute, s.uses[attribute]] = _sketch(premise)
            s.uses[attribute] += 1
            s.status[_MOST_USES] = max(s.status[_MOST_USES], s.uses[attribute])


@step
def _enter(s: _Search, depth: int) -> bool:
    """Close the node's set in the context, noting an implication if it grows. False if that is not canonical."""
    attributes, closure = s.sets[depth], s.closures[s.status[_FOUND]]
    closure[:] = ZERO
    for attribute in range(len(s.columns)):
        closure[attribute >> 6] |= bit(attribute) if _is_subset(s.extents[depth], s.columns[attribute]) else ZERO
    s.status[_EFFORT] += len(s.columns) * (2 + s.extents.shape[1] // 4)
    if _is_subset(closure, attributes):
        return True
    s.supports[s.status[_FOUND]] = _common_count(s.extents[depth], s.extents[depth])
    _add_implication(s, attributes)
    return _absorb(s, attributes, closure, s.added[depth]) == _CANONICAL


@kernel
def _advance(s: _Search, effort: int) -> int:
    status, width = s.status, len(s.columns)
    limit = status[_EFFORT] + effort
    while status[_DEPTH] >= 0:
        depth = status[_DEPTH]
        if status[_EFFORT] > limit:
            return _PAUSED
        if status[_ENTERING]:
            if status[_FOUND] == len(s.premises) or status[_MOST_USES] == s.users.shape[1]:
                return _NO_ROOM
            status[_ENTERING] = False
            s.trying[depth] = width - 1 if _enter(s, depth) else -1
        attribute = s.trying[depth]
        if attribute <= s.added[depth]:
            status[_DEPTH] -= 1
            continue
        s.trying[depth] -= 1
        status[_EFFORT] += s.sets.shape[1]
        blocker = s.blocker[depth, attribute] = s.blocker[depth - 1, attribute] if depth else _CANONICAL
        if has_bit(s.sets, depth, attribute) or (blocker != _CANONICAL and not has_bit(s.sets, depth, blocker)):
            continue
        if status[_MIN_SUPPORT]:
            status[_EFFORT] += s.extents.shape[1] // 4
            if _common_count(s.extents[depth], s.columns[attribute]) < status[_MIN_SUPPORT]:
                s.blocker[depth, attribute] = attribute
                continue
        for k in range(s.sets.shape[1]):
            s.sets[depth + 1, k] = s.sets[depth, k]
        flip_bit(s.sets, depth + 1, attribute)
        s.blocker[depth, attribute] = _close_under_implications(s, s.sets[depth + 1], attribute)
        if s.blocker[depth, attribute] == _CANONICAL:
            for k in range(s.extents.shape[1]):
                s.extents[depth + 1, k] = s.extents[depth, k] & s.columns[attribute, k]
            s.added[depth + 1] = attribute
            status[_DEPTH], status[_ENTERING] = depth + 1, True
    return _FINISHED


def _new_search(context: Context, min_support: int) -> _Search:
    height, width = context.shape
    depths, words = min(height, width) + 3, words_for(width)
    columns, _ = column_bitsets(transposed(context.rows, width), height, np.arange(width, dtype=np.int32))
    extents = np.zeros((depths, columns.shape[1]), np.uint64)
    extents[0] = FULL
    extents[0, -1:] >>= np.uint64(-height % 64)
    return _Search(
        columns,
        np.array([0 if height >= min_support else -1, 0, 0, 0, True, min_support], np.int64),
        np.zeros((depths, words), np.uint64),
        extents,
        np.full(depths, -1),
        np.empty(depths, np.int64),
        np.empty((depths, width), np.int32),
        np.empty(words, np.uint64),
        np.empty((1024, words), np.uint64),
        np.empty((1024, words), np.uint64),
        np.empty(1024, np.int64),
        np.zeros(width, np.int64),
        np.empty((width, 128), np.int32),
        np.empty((width, 128), np.uint64),
    )


def _with_more_room(search: _Search) -> _Search:
    full = search.status[_FOUND] == len(search.premises)
    names, axis = (("premises", "closures", "supports"), 0) if full else (("users", "sketches"), 1)
    if sum(getattr(search, name).nbytes for name in names) > _MOST_BYTES / 2:
        raise UserError(
            f"the basis has over {search.status[_FOUND]:,} implications and outgrows 2 GiB; keep fewer attributes"
        )
    return search._replace(**{name: np.concatenate([getattr(search, name)] * 2, axis) for name in names})


def _as_sets(bitsets: np.ndarray, width: int) -> Sets:
    return sets_from_table(np.unpackbits(bitsets.view(np.uint8), axis=1, count=width, bitorder="little").view(bool))


@dataclass(frozen=True, eq=False, repr=False)
class Basis(Sequence[Implication]):
    """Implications as bitsets, which are spelled out only as they are read."""

    premises: np.ndarray
    closures: np.ndarray
    supports: np.ndarray
    attributes: list[Any]

    def __len__(self) -> int:
        return len(self.premises)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(
                self, premises=self.premises[index], closures=self.closures[index], supports=self.supports[index]
            )
        position = range(len(self))[index]
        return next(iter(self[position : position + 1]))

    def __iter__(self) -> Iterator[Implication]:
        for premises, conclusions, supports in self.batches():
            pairs = zip(premises.named(self.attributes), conclusions.named(self.attributes), strict=True)
            for implication, support in zip(map(Implication, pairs), supports.tolist(), strict=True):
                implication.support = support
                yield implication

    def __repr__(self) -> str:
        return f"<Basis of {len(self):,} implications>"

    @property
    def total_size(self) -> int:
        """The sizes of all premises and conclusions, added up."""
        return int(np.bitwise_count(self.closures).sum())

    def sets(self) -> tuple[Sets, Sets]:
        """The premises and the conclusions, as positions of attributes."""
        width = len(self.attributes)
        return _as_sets(self.premises, width), _as_sets(self.closures & ~self.premises, width)

    def batches(self) -> Iterator[tuple[Sets, Sets, np.ndarray]]:
        """As `sets`, with the supports, a bounded part at a time."""
        parts = row_blocks(self, _CELLS_AT_ONCE // (len(self.attributes) + 1) + 1)
        return ((*part.sets(), part.supports) for part in parts)


def find_basis(context: Context, max_concepts: float = MOST_LISTED, min_support: float = 0) -> Basis:
    with advising("raise --max-concepts, set --min-support, or keep fewer attributes"):
        count_concepts(context, min_support, max_concepts)  # the search passes every intent, and far more slowly
    search = _new_search(context, fewest_objects(min_support, len(context.objects)))
    while (outcome := _advance(search, _SLICE)) != _FINISHED:
        if outcome == _NO_ROOM:
            search = _with_more_room(search)
    found = search.status[_FOUND]
    return Basis(search.premises[:found], search.closures[:found], search.supports[:found], context.attributes)


def canonical_basis(
    context: Any, max_concepts: float = MOST_LISTED, *, min_support: float = 0
) -> Sequence[Implication]:
    """The fewest implications from which all others follow, as tuples of names: (premise, conclusion).

    A conclusion leaves out its premise. Each pair has a `support`, and those below `min_support` are left out.
    A lattice of over `max_concepts` is refused. The result is a list, or, past 50 million names in all, a read-only
    sequence that makes each tuple when it is read.

    >>> canonical_basis(Context([[1, 0], [1, 1], [0, 0]], attributes=["swims", "white"]))
    [(('white',), ('swims',))]
    """
    basis = find_basis(as_context(context), max_concepts, min_support)
    return list(basis) if basis.total_size <= MOST_NAMES_HELD else basis
