import numpy as np
import pytest

import boaflow
from boaflow.lattice.clarify import clarify
from boaflow.lattice.estimate import sample_lattice
from boaflow.lattice.expectation import expected_concepts
from boaflow.lattice.similarity import similarity


def test_a_small_lattice_is_counted():
    estimate = boaflow.estimate_concepts(np.eye(5))
    assert (estimate.low, estimate.value, estimate.high) == (7, 7, 7)


@pytest.mark.parametrize("kind", ["random", "lopsided", "sparse"])
def test_samples_are_unbiased_and_intervals_cover(lopsided, kind):
    context = {
        "random": boaflow.random_context(90, 90),
        "lopsided": boaflow.Context(lopsided(200, 50, 0.3, seed=0)),
        "sparse": boaflow.Context(lopsided(3000, 150, 0.02, seed=0)),
    }[kind]
    truth = boaflow.count_concepts(context)
    estimates = [sample_lattice(clarify(context), seed, 0, 20).estimate() for seed in range(60)]
    errors = np.array([estimate.value / truth - 1 for estimate in estimates])
    assert np.median(abs(errors)) < 0.05
    assert abs(errors.mean()) < 3.5 * errors.std() / np.sqrt(len(errors))
    assert sum(estimate.low <= truth <= estimate.high for estimate in estimates) >= 52  # 1 in 400 fails at 95%


def test_a_large_random_context_lies_near_its_expectation_and_a_seed_repeats():
    context = boaflow.random_context(500, 500)
    estimate = boaflow.estimate_concepts(context, seed=1)
    assert estimate.value == pytest.approx(expected_concepts(500, 500, context.crosses / 500**2), rel=0.05)
    assert estimate.low < estimate.value < estimate.high < 1.1 * estimate.low
    assert estimate == boaflow.estimate_concepts(context, seed=1)


def test_the_boolean_lattice_is_not_underestimated():
    estimate = boaflow.estimate_concepts(1 - np.eye(80))
    assert estimate.value == pytest.approx(2**80)
    assert not estimate.exact


def test_sampled_co_intent_is_near_the_exact_one():
    context = boaflow.random_context(60, 40)
    table = clarify(context, may_flip=False)
    estimated = similarity(sample_lattice(table, 0, 0, 500, pairs=True).pairs, table)
    np.testing.assert_allclose(estimated, boaflow.co_intent(context), atol=0.03)
