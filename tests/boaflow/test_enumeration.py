import itertools
import os
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import boaflow
from boaflow.lattice.clarify import clarify
from boaflow.lattice.estimate import sample_lattice
from boaflow.lattice.expectation import expected_concepts
from boaflow.lattice.walk.walker import WHOLE, Walker
from flowcore.errors import UserError


def assert_as_defined(definition, table, min_support=0):
    truth = definition(table, min_support)
    assert boaflow.count_concepts(table, min_support) == len(truth.concepts)
    assert sorted(boaflow.concepts(table, min_support)) == truth.concepts
    batches = boaflow.concept_batches(table, min_support, extents=False)
    intents = [intent for batch in batches for intent in batch.intents.named(range(table.shape[1]))]
    assert sorted(intents) == sorted(intent for _, intent in truth.concepts)
    np.testing.assert_allclose(boaflow.co_intent(table, min_support), truth.co_intent, rtol=1e-12)


@settings(max_examples=400)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=18)), st.integers(0, 4))
def test_any_small_table_follows_the_definition(definition, table, min_support):
    assert_as_defined(definition, table, min_support)


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("other", [5, 12, 17, 64, 130])
@pytest.mark.parametrize("side", [63, 64, 65, 128, 129])
def test_widths_round_a_word_with_empty_full_and_repeated_lines(definition, side, other, transpose):
    table = np.random.default_rng([side, other]).random((side, other)) < (0.5 if other < 20 else 0.12)
    assert_as_defined(definition, table.T if transpose else table)
    table[0], table[1], table[2] = False, True, table[3]
    table[:, 0], table[:, 1], table[:, 2] = False, True, table[:, 3]
    assert_as_defined(definition, table.T if transpose else table)


@pytest.mark.parametrize("min_support", [0, 1, 3, 15])
@pytest.mark.parametrize(("objects", "attributes", "density"), [(1500, 300, 0.008), (900, 14, 0.4), (40, 500, 0.03)])
def test_sparse_tall_and_wide_tables(definition, lopsided, objects, attributes, density, min_support):
    assert_as_defined(definition, lopsided(objects, attributes, density, seed=1), min_support)


@pytest.mark.parametrize("objects", [11, 17])
def test_co_intent_of_short_wide_dense_tables(objects):
    """Their small nodes add up their pairs by subset sums."""
    table = np.random.default_rng(objects).random((objects, 300)) < 0.7
    intents = np.ones((1, 300), bool)
    for row in table:  # the intent of every set of objects
        intents = np.vstack([intents, intents & row])
    intents = np.unpackbits(np.unique(np.packbits(intents[1:], axis=1), axis=0), axis=1, count=300).astype(float)
    both = intents.T @ intents
    np.testing.assert_allclose(boaflow.co_intent(table), 2 * both / (both.diagonal() + both.diagonal()[:, None]))


@pytest.mark.slow
def test_a_processor_without_bit_packing_gives_the_same_answers(python, tmp_path):
    """The path that Arm takes."""
    code = (
        "import boaflow; from boaflow.lattice.walk.packing import HAS_INSTRUCTION;"
        "print(HAS_INSTRUCTION, boaflow.count_concepts(boaflow.random_context(700, 40)))"
    )
    result = python("-c", code, env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)})
    assert result.stdout.split() == ["False", str(boaflow.count_concepts(boaflow.random_context(700, 40)))], (
        result.stderr
    )


def test_known_lattices():
    assert boaflow.count_concepts(1 - np.eye(22)) == 2**22
    assert boaflow.count_concepts(np.tri(300)) == 300
    assert boaflow.count_concepts(np.eye(300)) == 302


def test_the_mean_count_of_random_contexts_is_the_expected_one():
    counts = [boaflow.count_concepts(boaflow.random_context(30, 24, seed=seed)) for seed in range(2000)]
    assert abs(np.mean(counts) - expected_concepts(30, 24, 0.3)) < 3 * np.std(counts) / np.sqrt(len(counts))


@pytest.mark.parametrize(("objects", "attributes", "density"), [(150, 100, 0.2), (3000, 200, 0.02)])
def test_spans_share_out_the_tree_exactly_and_evenly(lopsided, objects, attributes, density):
    table = clarify(boaflow.Context(lopsided(objects, attributes, density, seed=2)), may_flip=False)
    spans = sample_lattice(table, 0, 0, 20).spans(16)
    pairs = np.zeros((1 + len(spans), table.width, table.width))
    whole, *parts = walkers = [
        Walker(table, span, True, counts) for span, counts in zip([WHOLE, *spans], pairs, strict=True)
    ]
    intents = [
        [intent for _ in walker.slices() for intent in walker.take_intents().named(range(attributes))]
        for walker in walkers
    ]
    assert list(itertools.chain(*intents[1:])) == intents[0]
    assert sum(part.found for part in parts) == whole.found
    np.testing.assert_array_equal(pairs[1:].sum(axis=0), pairs[0])
    root = Walker(table)
    while not root.found:  # every span has to build the root again
        root.run(0)
    assert max(part.effort for part in parts) - root.effort < (whole.effort - root.effort) / 5


def test_a_sparse_context_is_never_made_dense():
    size = 200_000
    tracemalloc.start()
    try:
        assert boaflow.count_concepts(scipy.sparse.eye_array(size) + scipy.sparse.eye_array(size, k=1)) == 2 * size
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_hopeless_work_is_refused_but_can_be_read_lazily():
    table = 1 - np.eye(80)
    for function in (boaflow.count_concepts, boaflow.co_intent, boaflow.canonical_basis):
        with pytest.raises(UserError, match="--max-concepts"):
            function(table)
    for extent, intent in itertools.islice(boaflow.concepts(table), 1000):
        assert sorted(extent + intent) == list(range(80))


def test_a_matrix_built_in_place_follows_the_definition(definition, monkeypatch):
    monkeypatch.setattr("boaflow.lattice.similarity._MOST_COPIED_ATTRIBUTES", 0)
    table = np.random.default_rng(0).random((9, 200)) < 0.3
    np.testing.assert_allclose(boaflow.co_intent(table), definition(table).co_intent, rtol=1e-12)


def test_the_limit_is_exact_before_ray_starts():
    context = boaflow.random_context(60, 60)
    with pytest.raises(UserError, match="at least"):
        boaflow.count_on_ray(context, max_concepts=boaflow.count_concepts(context) - 1)
