import numpy as np
import pytest

import boaflow
from boaflow.lattice import labels


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(labels, "_UNSAMPLED_EFFORT", 0)
    monkeypatch.setattr(labels, "precise_samples", lambda table, seed: labels.sample_lattice(table, seed, 0, 5))


def test_a_small_lattice_has_exact_labels_for_all_pairs(definition):
    context = boaflow.random_context(20, 18)
    found, known = labels.label_pairs(context, 1e6, 0), definition(context.to_array())
    assert (found.concepts.value, found.concepts.exact, len(found.co_intent)) == (len(known.concepts), True, 153)
    np.testing.assert_allclose(found.co_intent, known.co_intent[found.pairs])


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("has_full_row", [False, True])
def test_the_concepts_below_each_pair_give_its_co_intent(definition, has_full_row):
    table = boaflow.random_context(40, 16, 0.4).to_array()
    table[:, :2], table[:, 2] = False, table[:, 3]
    table[0] |= has_full_row
    found = labels.label_pairs(boaflow.Context(table), 10, 0)
    assert not found.concepts.exact
    assert len(set(map(frozenset, zip(*found.pairs, strict=True)))) == 120
    np.testing.assert_allclose(found.co_intent, definition(table).co_intent[found.pairs])


@pytest.mark.usefixtures("as_if_large")
def test_sampling_below_each_pair_is_precise_enough_to_score_by(monkeypatch):
    monkeypatch.setattr(labels, "_PAIR_COUNTING_EFFORT", 0)
    monkeypatch.setattr(labels, "_PAIR_SAMPLING_EFFORT", 500_000)
    context = boaflow.random_context(120, 120)
    found = labels.label_pairs(context, 10, 0)
    assert 0.99 < np.corrcoef(found.co_intent, boaflow.co_intent(context)[found.pairs])[0, 1] < 1 - 1e-9
