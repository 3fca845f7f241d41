"""Depth-first steps through the tree. A *path* names a node by the column taken at each depth."""

import numpy as np

from boaflow.lattice.walk.bitset_nodes import draft_child, settle
from boaflow.lattice.walk.list_nodes import child_from_lists
from boaflow.lattice.walk.small_nodes import close_family
from boaflow.lattice.walk.state import BUILT, EFFORT_PER_SLICE, NO_ROOM, SMALL, Walk
from boaflow.lattice.walk.tallies import credit_pairs, has_room, list_node, record_family
from flowcore.kernels import kernel, step

# Why `advance` returns; also `NO_ROOM` and `LIST_FULL`, which `visit` passes up.
LIST_FULL, FINISHED, PAUSED, AT_NODE = -2, 0, 1, 2


@step
def visit(w: Walk, depth: int, column: int, weight: float) -> int:
    """Build the child of `nodes[depth]` by `column`, and record it with this weight unless that is 0.

    Returns the concepts that it settles: 1, more for a small node, or `NOT_CANONICAL`. After `NO_ROOM` or
    `LIST_FULL`, nothing has been recorded.
    """
    parent, node, cursor = w.nodes[depth], w.nodes[depth + 1], w.cursor[0]
    node.rows, node.intent_end = w.ints[parent.supports_at + column], parent.intent_end
    node.bits_at = node.bits_end = parent.bits_end
    node.rows_at = parent.ints_end
    outcome = child_from_lists(w, parent, node, column) if parent.has_lists else draft_child(w, parent, node, column)
    if outcome != BUILT:
        return outcome
    lists = weight and cursor.lists

    if node.rows > SMALL:
        if not node.has_lists:
            settle(w, node)
        if lists:
            if not has_room(w, 1, node.rows, node.intent_end):
                return LIST_FULL
            list_node(w, node)
        if node.intent_end >= cursor.most_columns:
            node.checks = node.columns
        node.next = node.checks
        return 1

    members, living = close_family(w, node)
    if lists and not has_room(w, 1 + members, node.rows, node.intent_end + living):
        return LIST_FULL
    if lists or (weight and cursor.pairs):
        record_family(w, node, members, living, weight)
    node.next = node.checks = node.columns
    return 1 + members


@step
def _is_at(w: Walk, depth: int, path: np.ndarray) -> bool:
    """Whether the next child of `nodes[depth]` is the node at `path`."""
    if depth + 1 != len(path):
        return False
    matches = 0
    for level in range(depth + 1):
        matches += w.nodes[level].next - (level < depth) == path[level]
    return matches == len(path)


@kernel
def advance(w: Walk, start: np.ndarray, stop: np.ndarray, most_effort: int) -> int:
    """Go on through the nodes from path `start` up to path `stop`, in preorder, for a slice or to `most_effort`."""
    cursor = w.cursor[0]
    slice_end = cursor.effort + cursor.pair_additions + EFFORT_PER_SLICE
    while True:
        depth = cursor.depth
        node = w.nodes[depth]
        if not cursor.arrived:
            node.next = start[depth]
            cursor.arrived = depth + 1 == len(start)
        if cursor.stopping or node.next >= node.columns:
            if depth == 0:
                return FINISHED
            parent = w.nodes[depth - 1]
            credit_pairs(w, parent.intent_end, node.intent_end, node.found)
            parent.found += node.found
            cursor.depth -= 1
        elif _is_at(w, depth, stop):
            cursor.stopping = True
        elif cursor.effort > most_effort or cursor.effort + cursor.pair_additions > slice_end:
            return PAUSED
        else:
            found = visit(w, depth, node.next, float(cursor.arrived))
            if found in (NO_ROOM, LIST_FULL):
                return found
            node.next += 1
            if found:
                w.nodes[depth + 1].found = found * cursor.arrived
                cursor.found += found * cursor.arrived
                cursor.depth += 1
                if cursor.stops_at_nodes and cursor.arrived:
                    return AT_NODE
