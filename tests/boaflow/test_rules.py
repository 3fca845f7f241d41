import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from boaflow import association_rules, canonical_basis, concept_lattice
from flowcore.errors import UserError

small_tables = arrays(bool, array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=7))


def support(table, attributes):
    return int(table[:, list(attributes)].all(axis=1).sum())


def check_rules(table, min_support, min_confidence):
    lattice, expected = concept_lattice(table, min_support), []
    intents = [intent for _, intent in lattice.concepts]
    for lower, upper in lattice.edges:
        premise, conclusion = intents[upper], tuple(sorted({*intents[lower]} - {*intents[upper]}))
        count = support(table, premise + conclusion)
        if (confidence := count / support(table, premise)) >= min_confidence:
            lift = count and confidence * len(table) / support(table, conclusion)
            expected.append((premise, conclusion, count, confidence, pytest.approx(lift)))
    rules = association_rules(table, min_support, min_confidence)
    assert list(rules) == ["premise", "conclusion", "support", "confidence", "lift"]
    assert sorted(rules.itertuples(index=False, name=None)) == sorted(expected, key=lambda rule: rule[:2])
    return rules


@settings(max_examples=150)
@given(small_tables, st.integers(0, 3), st.sampled_from([0, 0.2, 0.5, 0.6, 1]))
def test_there_is_a_rule_for_each_edge_with_its_measures(table, min_support, min_confidence):
    check_rules(table, min_support, min_confidence)


@pytest.mark.parametrize(
    ("objects", "attributes", "density", "min_support", "min_confidence"),
    [(300, 14, 0.4, 20, 0.7), (14, 40, 0.4, 0, 0.6), (6000, 300, 0.008, 3, 0.1)],
)
def test_rules_of_larger_contexts(lopsided, objects, attributes, density, min_support, min_confidence):
    assert len(check_rules(lopsided(objects, attributes, density, seed=5), min_support, min_confidence)) > 50


@pytest.mark.parametrize("seed", range(3))
def test_every_association_rule_follows_from_the_two_bases(lopsided, seed):
    table, least, sure = lopsided(40, 7, 0.5, seed), 3, 0.4
    implications, rules = canonical_basis(table, min_support=least), association_rules(table, least, sure)

    def closure(attributes):
        more = set(attributes).union(*(then for given, then in implications if {*given} <= {*attributes}))
        return frozenset(more) if len(more) == len(attributes) else closure(more)

    def confidence(start, goal):
        if start == goal:
            return 1
        step = next(r for r in rules.itertuples() if {*r.premise} == start and {*r.conclusion} <= goal)
        return step.confidence * confidence(start | {*step.conclusion}, goal)

    checked = 0
    for sides in map(np.array, itertools.product(range(3), repeat=7)):
        premise, both = np.flatnonzero(sides == 1).tolist(), np.flatnonzero(sides).tolist()
        if support(table, both) >= max(least, sure * support(table, premise)):
            checked += 1
            assert confidence(closure(premise), closure(both)) == pytest.approx(
                support(table, both) / support(table, premise)
            )
    assert checked > len(rules) + len(implications)


def check_implications(table, min_support):
    basis, frequent = canonical_basis(table), canonical_basis(table, min_support=min_support)
    assert frequent == [one for one in basis if support(table, one[0]) >= min_support]
    for implication in pickle.loads(pickle.dumps(basis + frequent)):
        assert implication.support == support(table, implication[0])
        assert implication.is_vacuous == (implication.support == 0)


@settings(max_examples=150)
@given(small_tables, st.integers(0, 5))
def test_implications_carry_their_support_and_keep_to_a_minimum(table, min_support):
    check_implications(table, min_support)


def test_the_frequent_implications_of_a_larger_context(lopsided):
    check_implications(lopsided(130, 70, 0.08, seed=0), 3)


def test_a_minimum_support_brings_a_huge_lattice_within_reach():
    table = np.column_stack([1 - np.eye(80), np.ones(80)])
    assert canonical_basis(table, min_support=78) == [((), (80,))]
    assert len(association_rules(table, 78)) == 80 + 80 * 79
    with pytest.raises(UserError, match="higher --min-support"):
        association_rules(table)


@pytest.mark.parametrize("min_confidence", [80, -0.1, float("nan"), "high", None])
def test_a_confidence_is_a_share(min_confidence):
    with pytest.raises(UserError, match="share from 0 to 1"):
        association_rules(np.eye(2), min_confidence=min_confidence)
