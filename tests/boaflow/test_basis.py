import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays

from boaflow import canonical_basis


def closure(table, attributes):
    return set(np.flatnonzero(table[table[:, list(attributes)].all(axis=1)].all(axis=0)).tolist())


def by_definition(table):
    """A pseudo-intent is not closed, and holds the closure of each pseudo-intent inside it."""
    found = {}
    for size in range(table.shape[1] + 1):
        for premise in itertools.combinations(range(table.shape[1]), size):
            closed = closure(table, premise)
            if len(closed) > size and all(whole <= {*premise} for part, whole in found.items() if {*part} < {*premise}):
                found[premise] = closed
    return sorted((premise, tuple(sorted(closed - {*premise}))) for premise, closed in found.items())


@settings(max_examples=300)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=8)))
def test_any_small_table_follows_the_definition(table):
    assert sorted(canonical_basis(table)) == by_definition(table)


@pytest.mark.parametrize("objects", [25, 64, 65, 200])
def test_random_tables_follow_the_definition(objects):
    table = np.random.default_rng(objects).random((objects, 11)) < 0.5
    assert sorted(canonical_basis(table)) == by_definition(table)


@pytest.mark.parametrize("width", [63, 64, 65, 130])
def test_a_wide_basis_is_sound_complete_and_made_of_pseudo_intents(width):
    random = np.random.default_rng(width)
    table = random.random((12, width)) < 0.3
    basis = canonical_basis(table)
    premises, closures = np.zeros((2, len(basis), width), bool)
    for row, (premise, conclusion) in enumerate(basis):
        assert conclusion
        assert {*premise, *conclusion} == closure(table, premise)
        premises[row, list(premise)] = closures[row, list(premise + conclusion)] = True
    for premise in premises:
        inside = (premises <= premise).all(axis=1)
        assert (closures[inside] > premise).any(axis=1).sum() == 1, "only its own implication adds to a premise"
    for _ in range(200):
        start = random.choice(width, random.integers(0, 4), replace=False)
        held = np.isin(np.arange(width), start)
        while ((more := closures[(premises <= held).all(axis=1)].any(axis=0)) > held).any():
            held |= more
        assert set(np.flatnonzero(held)) == closure(table, start)


def test_a_basis_can_be_empty():
    assert canonical_basis(1 - np.eye(5)) == []


def test_a_large_basis_is_a_sequence_of_the_same_implications(monkeypatch):
    table = np.random.default_rng(0).random((30, 12)) < 0.4
    listed = canonical_basis(table)
    monkeypatch.setattr("boaflow.lattice.basis.MOST_NAMES_HELD", 0)
    monkeypatch.setattr("boaflow.lattice.basis._CELLS_AT_ONCE", 100)
    lazy = canonical_basis(table)
    assert not isinstance(lazy, list)
    assert (list(lazy), len(lazy), lazy[-1], list(lazy[3:40:2])) == (listed, len(listed), listed[-1], listed[3:40:2])
