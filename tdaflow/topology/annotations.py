"""Rips persistence in degrees 0 and 1 over Z/2, by cohomology annotations.

Only triangles that touch a live class are visited, the idea of RedZeD (Kapulkin and Kershaw,
arXiv 2606.06310). An edge's annotation is the set of live classes whose cocycles hold it; an edge is
active when that set is not empty. Invariant, after each edge: round every triangle, annotations cancel.
"""

from typing import NamedTuple

import numpy as np

from flowcore.bits import ONE, ZERO, flip_bit, has_bit, lowest_bit, popcount, words_for
from flowcore.kernels import also_in_python, compiled, kernel, step
from tdaflow.topology.edges import endpoints

NEVER = -1
_NONE = -1
_EMPTY = 0  # the row that always holds the empty annotation
MOST_BYTES = 1 << 30
"""The most that the bitsets of annotations may take."""
_SLICE = 100_000_000  # words read or written, between two returns to Python
_MOST_POINTS_AT_ONCE = 256
_POSITION, _MERGED, _BORN = range(3)
_FINISHED, _PAUSED, _NO_ROOM = range(3)


class Pairs(NamedTuple):
    """Positions in the sorted edges: of each merge of components, and each class's birth and death."""

    merges: np.ndarray
    births: np.ndarray
    deaths: np.ndarray


class _Graph(NamedTuple):
    neighbours: np.ndarray  # per point, a bitset
    parent: np.ndarray  # the components, as a union-find forest
    unchecked: np.ndarray  # what is left of the lune in hand


class _Cocycles(NamedTuple):
    """Edges share rows of annotations, so that killing a class changes few rows."""

    active: np.ndarray  # per point, the bitset of neighbours that it meets by an active edge
    row_of: np.ndarray  # per pair of points, the row of its annotation; valid if the edge is active
    classes_in: np.ndarray  # per row, a bitset of classes
    rows_with: np.ndarray  # per class, a bitset of rows: the transpose
    first_edge: np.ndarray  # per row, the head of its list of edges
    next_edge: np.ndarray
    free_rows: np.ndarray  # stacks, with their height in front
    free_classes: np.ndarray
    bar_of: np.ndarray  # per class, its place in the order of births
    total: np.ndarray  # the sum of annotations round the triangle in hand
    effort: np.ndarray  # one number: the words that this slice has touched


@step
def _pop(stack: np.ndarray) -> int:
    stack[0] -= 1
    return stack[stack[0] + 1]


@step
def _push(stack: np.ndarray, item: int) -> None:
    stack[0] += 1
    stack[stack[0]] = item


@also_in_python
def _stack_of(first: int, stop: int) -> np.ndarray:
    stack = np.arange(stop, first - 1, -1).astype(np.int32)
    stack[0] = stop - first
    return stack


@also_in_python
def _no_cocycles(points: int, edges: int, classes: int, rows: int) -> _Cocycles:
    return _Cocycles(
        np.zeros((points, words_for(points)), np.uint64),
        np.empty((points, points), np.int32),
        np.zeros((rows, words_for(classes)), np.uint64),
        np.zeros((classes, words_for(rows)), np.uint64),
        np.full(rows, _NONE, np.int32),
        np.empty(edges, np.int32),
        _stack_of(_EMPTY + 1, rows),
        _stack_of(0, classes),
        np.empty(classes, np.int32),
        np.zeros(words_for(classes), np.uint64),
        np.zeros(1, np.int64),
    )


@step
def _join_components(parent: np.ndarray, u: int, v: int) -> bool:
    while parent[u] != u:
        parent[u] = u = parent[parent[u]]
    while parent[v] != v:
        parent[v] = v = parent[parent[v]]
    parent[u] = v
    return u != v


@step
def _row(c: _Cocycles, u: int, v: int) -> int:
    return int(c.row_of[u, v]) if has_bit(c.active, u, v) else _EMPTY


@step
def _activate(c: _Cocycles, position: int, u: int, v: int, row: int) -> None:
    c.row_of[u, v] = c.row_of[v, u] = row
    flip_bit(c.active, u, v)
    flip_bit(c.active, v, u)
    c.next_edge[position] = c.first_edge[row]
    c.first_edge[row] = position


@step
def _sum_rows(c: _Cocycles, first: int, second: int, third: int) -> bool:
    """Put the rows' sum in `total`; False if they cancel."""
    anything = ZERO
    c.effort[0] += 2 * len(c.total)
    for k in range(len(c.total)):
        c.total[k] = c.classes_in[first, k] ^ c.classes_in[second, k] ^ c.classes_in[third, k]
        anything |= c.total[k]
    return anything != ZERO


@step
def _row_for_sum(c: _Cocycles, first: int, second: int) -> int:
    if first == _EMPTY or second == _EMPTY:
        return first + second
    if first == second or not _sum_rows(c, first, second, _EMPTY):
        return _EMPTY
    row = _pop(c.free_rows)
    for k in range(len(c.total)):
        c.classes_in[row, k] = word = c.total[k]
        while word:
            flip_bit(c.rows_with, 64 * k + lowest_bit(word), row)
            word &= word - ONE
    return row


@step
def _row_for_new_class(c: _Cocycles, bar: int) -> int:
    born, row = _pop(c.free_classes), _pop(c.free_rows)
    c.bar_of[born] = bar
    flip_bit(c.classes_in, row, born)
    flip_bit(c.rows_with, born, row)
    return row


@step
def _youngest_in_total(c: _Cocycles) -> int:
    youngest = _NONE
    for k in range(len(c.total)):
        word = c.total[k]
        while word:
            candidate = 64 * k + lowest_bit(word)
            if youngest == _NONE or c.bar_of[candidate] > c.bar_of[youngest]:
                youngest = candidate
            word &= word - ONE
    return youngest


@step
def _release_row(c: _Cocycles, edges: np.ndarray, row: int) -> None:
    position = c.first_edge[row]
    while position != _NONE:
        u, v = endpoints(edges[position])
        flip_bit(c.active, u, v)
        flip_bit(c.active, v, u)
        position = c.next_edge[position]
    c.first_edge[row] = _NONE
    _push(c.free_rows, row)


@step
def _kill_youngest(c: _Cocycles, edges: np.ndarray) -> int:
    """Add `total` to every annotation that holds its youngest class, and return that class's bar."""
    dying, classes = _youngest_in_total(c), 0
    for word in c.total:
        classes += popcount(word)
    for block in range(c.rows_with.shape[1]):
        holders = c.rows_with[dying, block]
        if holders == ZERO:
            continue
        c.effort[0] += 8 * classes + (1 + popcount(holders)) * len(c.total)
        for k in range(len(c.total)):
            word = c.total[k]
            while word:
                c.rows_with[64 * k + lowest_bit(word), block] ^= holders
                word &= word - ONE
        while holders:
            row = 64 * block + lowest_bit(holders)
            holders &= holders - ONE
            left = ZERO
            for k in range(len(c.total)):
                c.classes_in[row, k] ^= c.total[k]
                left |= c.classes_in[row, k]
            if left == ZERO:
                _release_row(c, edges, row)
    _push(c.free_classes, dying)
    return c.bar_of[dying]


@step
def _add_triangles(c: _Cocycles, g: _Graph, edges: np.ndarray, position: int, deaths: np.ndarray) -> None:
    """The first triangle on a new edge gives it its annotation; any other that does not cancel kills a class."""
    u, v = endpoints(edges[position])
    neighbours, unchecked = g.neighbours, g.unchecked
    for k in range(len(unchecked)):
        unchecked[k] = neighbours[u, k] & neighbours[v, k]
    annotated = False
    for k in range(len(unchecked)):
        while unchecked[k]:
            w = 64 * k + lowest_bit(unchecked[k])
            unchecked[k] &= unchecked[k] - ONE
            # Neighbours within the lune span a tetrahedron with the edge, so their triangles agree.
            for word in range(len(unchecked)):
                unchecked[word] &= ~neighbours[w, word]
            c.effort[0] += 20 + len(unchecked)
            first, second = _row(c, u, w), _row(c, v, w)
            if not annotated:
                annotated = True
                row = _row_for_sum(c, first, second)
                if row != _EMPTY:
                    _activate(c, position, u, v, row)
                continue
            third = _row(c, u, v)
            plainly_cancel = _EMPTY in (first, second, third) and first ^ second ^ third == 0
            if not plainly_cancel and _sum_rows(c, first, second, third):
                deaths[_kill_youngest(c, edges)] = position


@kernel
def _add_edges(c: _Cocycles, g: _Graph, pairs: Pairs, progress: np.ndarray, edges: np.ndarray) -> int:
    """Go on filling in `pairs`, for one slice."""
    neighbours, active = g.neighbours, c.active
    start, merged, born = progress[_POSITION], progress[_MERGED], progress[_BORN]
    stop = min(len(edges), start + _SLICE // (8 + 4 * neighbours.shape[1]))
    c.effort[0] = 0
    for position in range(start, stop):
        u, v = endpoints(edges[position])
        # The lune: the points that make a triangle with the edge. Some of them meet it by an active edge.
        lune = touched = ZERO
        for k in range(neighbours.shape[1]):
            common = neighbours[u, k] & neighbours[v, k]
            lune |= common
            touched |= common & (active[u, k] | active[v, k])
        flip_bit(neighbours, u, v)
        flip_bit(neighbours, v, u)
        if lune != ZERO and touched == ZERO:
            continue
        if c.free_rows[0] == 0 or c.free_classes[0] == 0:
            return _NO_ROOM
        if lune != ZERO:
            _add_triangles(c, g, edges, position, pairs.deaths)
        elif _join_components(g.parent, u, v):
            pairs.merges[merged] = position
            merged += 1
        else:
            _activate(c, position, u, v, _row_for_new_class(c, born))
            pairs.births[born], pairs.deaths[born] = position, NEVER
            born += 1
        if c.effort[0] > _SLICE:
            stop = position + 1
            break
    progress[_POSITION], progress[_MERGED], progress[_BORN] = stop, merged, born
    return _FINISHED if stop == len(edges) else _PAUSED


@also_in_python
def _pair_edges(edges: np.ndarray, points: int, classes: int, rows: int) -> tuple[bool, tuple]:
    """Whether there was room, and the pairs. Run as Python, it lets Ctrl-C act between slices."""
    words = words_for(points)
    graph = _Graph(np.zeros((points, words), np.uint64), np.arange(points), np.empty(words, np.uint64))
    pairs = Pairs(np.empty(points, np.int32), np.empty(len(edges), np.int32), np.empty(len(edges), np.int32))
    cocycles, progress = _no_cocycles(points, len(edges), classes, rows), np.zeros(3, np.int64)
    outcome = _PAUSED
    while outcome == _PAUSED:
        outcome = _add_edges(cocycles, graph, pairs, progress, edges)
    merged, born = progress[_MERGED], progress[_BORN]
    return outcome == _FINISHED, (pairs.merges[:merged], pairs.births[:born], pairs.deaths[:born])


@compiled(nogil=True)
def _pair_edges_at_once(edges: np.ndarray, points: int, classes: int, rows: int) -> tuple[bool, tuple]:
    return _pair_edges(edges, points, classes, rows)


def pair_edges(edges: np.ndarray, points: int) -> Pairs | None:
    """Pair the sorted edges; None if so many classes are alive at once that the bitsets outgrow memory."""
    pair = _pair_edges_at_once if points <= _MOST_POINTS_AT_ONCE else _pair_edges
    classes = 64 * (points // 64 + 1)
    while classes * (rows := 4 * classes) // 4 <= MOST_BYTES:
        fits, pairs = pair(edges, points, classes, rows)
        if fits:
            return Pairs(*pairs)
        classes *= 2
    return None
