import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import boaflow
from boaflow import Context, concept_lattice
from boaflow.lattice.estimate import sample_lattice
from boaflow.lattice.order import clarify_for_order, order_from
from boaflow.lattice.walk import cover_walker
from flowcore.errors import UserError

small_tables = arrays(bool, array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=8))
# Between them they have small, bitset and list nodes, and are walked as they are and flipped.
LARGER = [
    (40, 14, 0.4, 0),
    (14, 40, 0.4, 0),
    (300, 12, 0.3, 0),
    (300, 30, 0.3, 40),
    (1200, 400, 0.004, 0),
    (6000, 300, 0.008, 4),
]


def as_table(sets, width):
    table = np.zeros((len(sets), width), np.float32)
    for row, members in zip(table, sets, strict=True):
        row[list(members)] = 1
    return table


def covers_by_definition(concepts, width):
    intents = as_table([intent for _, intent in concepts], width)
    is_below = ((1 - intents) @ intents.T == 0) & ~np.eye(len(intents), dtype=bool)
    has_between = is_below.astype(np.float32) @ is_below.astype(np.float32) > 0
    return np.argwhere(is_below & ~has_between).tolist()


def delta_by_definition(table, extent, intent):
    others = np.delete(table[list(extent)], list(intent), axis=1)
    return len(extent) - others.sum(axis=0).max(initial=0)


def stability_by_definition(table, extent, intent):
    subsets = [list(subset) for size in range(len(extent) + 1) for subset in itertools.combinations(extent, size)]
    return np.mean([table[subset].all(axis=0).sum() == len(intent) for subset in subsets])


def check_lattice(lattice, table):
    concepts = list(lattice.concepts)
    assert lattice.support.tolist() == sorted((len(extent) for extent, _ in concepts), reverse=True)
    assert sorted(lattice.edges.tolist()) == covers_by_definition(concepts, table.shape[1])
    assert lattice.delta.tolist() == [delta_by_definition(table, *concept) for concept in concepts]


@settings(max_examples=200)
@given(small_tables, st.integers(0, 4))
def test_any_small_lattice_follows_the_definitions(definition, table, min_support):
    lattice = concept_lattice(table, min_support)
    assert sorted(lattice.concepts) == definition(table, min_support).concepts
    check_lattice(lattice, table)
    expected = [stability_by_definition(table, *concept) for concept in lattice.concepts]
    np.testing.assert_allclose(lattice.stability, expected, atol=1e-12)


@pytest.mark.parametrize(("objects", "attributes", "density", "min_support"), LARGER)
def test_larger_lattices_follow_the_definitions(lopsided, objects, attributes, density, min_support):
    table = lopsided(objects, attributes, density, seed=1)
    # Columns that are equal, or nested, within some extents only.
    table[objects // 3 :, 1], table[:, 3] = table[objects // 3 :, 0], table[:, 3] | table[:, 2]
    lattice = concept_lattice(table, min_support)
    assert sorted(lattice.concepts) == sorted(boaflow.concepts(table, min_support))
    check_lattice(lattice, table)


def test_stabilities_share_out_the_subsets_of_every_extent(lopsided):
    """Each subset of an extent has the intent of just one concept at or below it."""
    lattice = concept_lattice(lopsided(150, 16, 0.45, seed=3))
    for concept in range(0, len(lattice), 7):
        lower = [concept, *lattice.below(concept)]
        shares = lattice.stability[lower] * 0.5 ** (lattice.support[concept] - lattice.support[lower])
        assert shares.sum() == pytest.approx(1, abs=1e-9)


def test_a_stability_that_is_too_costly_is_unknown_and_does_not_hang():
    table = np.ones((150, 400), bool)
    for column, random in zip(table.T, map(np.random.default_rng, range(400)), strict=True):
        column[random.choice(150, 3, replace=False)] = False
    assert np.isnan(concept_lattice(table, 150).stability).tolist() == [True]


@settings(max_examples=60)
@given(small_tables, st.integers(0, 3), st.data())
def test_meets_joins_and_neighbours_follow_the_order(table, min_support, data):
    lattice = concept_lattice(table, min_support)
    extents = [set(extent) for extent, _ in lattice.concepts]
    position = {frozenset(extent): number for number, extent in enumerate(extents)}
    graph = lattice.to_networkx()
    for own, extent in enumerate(extents):
        assert lattice.above(own) == [other for other, larger in enumerate(extents) if extent < larger]
        assert lattice.below(own) == [other for other, smaller in enumerate(extents) if smaller < extent]
        assert lattice.upper_neighbours(own) == sorted(graph.successors(own))
        assert lattice.lower_neighbours(own) == sorted(graph.predecessors(own))
        other = data.draw(st.integers(0, len(extents) - 1))
        assert lattice.meet(own, other) == position.get(frozenset(extent & extents[other]))
        bounds = [larger for larger in extents if extent | extents[other] <= larger]
        assert extents[lattice.join(own, other)] == set.intersection(*bounds)
    for attribute, column in enumerate(table.T):
        assert lattice.attribute_concept(attribute) == position.get(frozenset(np.flatnonzero(column)))
    for own, row in enumerate(table):
        assert lattice.object_concept(own) == position.get(frozenset(np.flatnonzero(table[:, row].all(axis=1))))


def ranks(lattice, by):
    stability = np.minimum(lattice.stability, 1 - 0.5**lattice.delta).round(9) * (by == "stability")
    return sorted(zip(stability.tolist(), lattice.delta.tolist(), lattice.support.tolist(), strict=True), reverse=True)


def check_top(table, min_support, top, by):
    whole, kept = concept_lattice(table, min_support), concept_lattice(table, min_support, top=top, by=by)
    assert ranks(kept, by) == ranks(whole, by)[:top]
    assert set(kept.concepts) <= set(whole.concepts)
    check_lattice(kept, table)


@settings(max_examples=100)
@given(small_tables, st.integers(0, 3), st.integers(1, 12), st.sampled_from(["stability", "delta"]))
def test_the_top_of_any_small_lattice_is_its_most_stable(table, min_support, top, by):
    check_top(table, min_support, top, by)


@pytest.mark.parametrize("by", ["stability", "delta"])
@pytest.mark.parametrize(("objects", "attributes", "density"), [(400, 40, 0.3), (70, 200, 0.2), (6000, 300, 0.015)])
def test_a_search_that_skips_subtrees_misses_none_of_the_top(lopsided, objects, attributes, density, by):
    table = lopsided(objects, attributes, density, seed=4)
    assert boaflow.count_concepts(table) > 10_000, "the bounds rise only between batches"
    check_top(table, 3, 130, by)


def test_a_lattice_that_cannot_be_walked_is_refused_but_has_a_top():
    table = 1 - np.eye(70)
    with pytest.raises(UserError, match="--min-support or --top"):
        concept_lattice(table)
    assert concept_lattice(table, top=71, by="delta").support.tolist() == [70] + [69] * 70
    with pytest.raises(UserError, match="--by delta"):
        concept_lattice(table, top=71)


def test_long_intents_count_against_the_limit(monkeypatch):
    monkeypatch.setattr("boaflow.lattice.order.MOST_ORDERED", 100)
    chain = np.tri(100)
    with pytest.raises(UserError, match="attributes in all"):
        concept_lattice(chain, max_concepts=100)
    assert len(concept_lattice(chain, max_concepts=300)) == 100


def walked(table, spans, seed):
    for span in spans:
        walker = cover_walker.CoverWalker(table, span, 0, seed)
        yield from (walker.take_covers() for _ in walker.slices())


@pytest.mark.parametrize(("objects", "attributes", "density"), [(150, 60, 0.2), (3000, 200, 0.02)])
def test_spans_give_the_order_of_one_walk(lopsided, objects, attributes, density):
    context = Context(lopsided(objects, attributes, density, seed=2))
    table, whole = clarify_for_order(context, 0), concept_lattice(context)
    spans = sample_lattice(table, 0, 0, 5).spans(16)
    order = order_from(table, lambda seed: walked(table, spans, seed), np.inf)
    assert len(spans) > 8
    np.testing.assert_array_equal(order.edges, whole.edges)
    np.testing.assert_array_equal(order.intents.items, whole.intents.items)


def test_keys_that_give_two_intents_one_code_are_replaced(monkeypatch):
    keys, table = cover_walker.column_keys, ~np.eye(4, dtype=bool)
    monkeypatch.setattr(
        cover_walker, "column_keys", lambda width, seed: keys(width, seed)[np.arange(width) * bool(seed)]
    )
    check_lattice(concept_lattice(table), table)


def test_a_lattice_reads_by_names_and_converts():
    lattice = concept_lattice(Context({"duck": {"flies"}, "swan": {"flies", "white"}, "frog": set()}))
    assert lattice.concepts[-1] == lattice.concepts[lattice.object_concept("swan")] == (("swan",), ("flies", "white"))
    assert lattice.concepts[::-1] == list(lattice.concepts)[::-1]
    row = {"extent": ("duck", "swan"), "intent": ("flies",), "support": 2, "delta": 1, "stability": 0.5}
    assert lattice.to_frame().loc[1].to_dict() == lattice.to_networkx().nodes[1] == row
    assert len(concept_lattice(np.eye(3), 4).to_frame()) == 0
    for mistake in (
        lambda: lattice.above(3),
        lambda: lattice.meet(0, "duck"),
        lambda: lattice.diagram([False, True, True]),
        lambda: lattice.attribute_concept("fly"),
        lambda: concept_lattice(np.eye(3), top=0),
        lambda: concept_lattice(np.eye(3), top=2, by="size"),
        lambda: concept_lattice(1 - np.eye(11)).diagram(),
    ):
        with pytest.raises(UserError):
            mistake()


def selected(concepts, min_size, max_size, maximal):
    if maximal:
        intents = [set(intent) for extent, intent in concepts if extent]
        concepts = [one for one in concepts if one[0] and not any(set(one[1]) < other for other in intents)]
    return [one for one in concepts if min_size <= len(one[1]) <= max_size]


@settings(max_examples=150)
@given(small_tables, st.integers(0, 3), st.integers(0, 2), st.integers(2, 9), st.booleans())
def test_any_selection_from_a_small_lattice_follows_the_definition(
    definition, table, min_support, least, most, maximal
):
    found = boaflow.concepts(table, min_support, min_size=least, max_size=most, maximal=maximal)
    assert sorted(found) == selected(definition(table, min_support).concepts, least, most, maximal)


@pytest.mark.parametrize(("objects", "attributes", "density", "min_support"), LARGER)
@pytest.mark.parametrize(("most", "maximal"), [(2, False), (2, True), (99, True)])
def test_selections_from_larger_lattices(lopsided, objects, attributes, density, min_support, most, maximal):
    table = lopsided(objects, attributes, density, seed=1)
    found = boaflow.concepts(table, min_support, max_size=most, maximal=maximal)
    assert sorted(found) == selected(sorted(boaflow.concepts(table, min_support)), 0, most, maximal)


def test_small_intents_are_listed_without_walking_the_rest():
    assert len(list(boaflow.concepts(1 - np.eye(80), max_size=2))) == 1 + 80 + 80 * 79 // 2
