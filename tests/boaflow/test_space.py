"""Alignment, placement, neighbours and the context's vector. None of it depends on how well the model was trained."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

import boaflow
from boaflow import Context
from boaflow.cli import main
from boaflow.models import neighbours
from boaflow.models.context_vector import context_vector
from boaflow.pipeline import embedding as pipeline
from flowcore.errors import UserError
from flowcore.statistics import roc_auc


@pytest.fixture(scope="module")
def model():
    return boaflow.load_model()


def named(height, width, generator="independent"):
    table = boaflow.random_context(height, width, 0.3, generator, seed=7).to_array()
    return Context(table, [f"g{k}" for k in range(height)], [f"m{k}" for k in range(width)])


def flipped(context):
    noise = np.random.default_rng(0).random(context.shape) < 0.02
    return Context(context.to_array() ^ noise, context.objects, context.attributes)


def decoded(model, embedding):
    return model.decode(embedding.objects, embedding.attributes)


def share_at_home(later, earlier):
    return np.mean(cdist(later.attributes, earlier.attributes).argmin(axis=1) == np.arange(len(later.attributes)))


@pytest.mark.parametrize("shape", [(80, 30), (150, 130)])
def test_aligned_attributes_find_their_earlier_selves_and_decode_as_before(model, shape):
    context = named(*shape)
    earlier = model.embed(context)
    for changed in (flipped(context), context.subcontext(context.objects[::2])):
        alone, turned = model.embed(changed), model.embed(changed, like=earlier)
        assert share_at_home(alone, earlier) < 0.5 < 0.95 < share_at_home(turned, earlier)
        np.testing.assert_allclose(decoded(model, turned), decoded(model, alone), atol=1e-3)
        np.testing.assert_allclose(pdist(turned.objects), pdist(alone.objects), atol=1e-4)
        np.testing.assert_array_equal(turned.roles.attributes, alone.roles.attributes)


def test_alignment_goes_by_names_even_in_a_symmetric_context(model):
    frame = pd.DataFrame(~np.eye(6, dtype=bool), list("abcdef"), list("uvwxyz"))
    earlier, order = model.embed(frame), [3, 0, 5, 1, 2, 4]
    turned = model.embed(frame.iloc[::-1, order], like=earlier)
    np.testing.assert_allclose(turned.attributes, earlier.attributes[order], atol=1e-5)
    np.testing.assert_allclose(turned.objects, earlier.objects[::-1], atol=1e-5)


def test_either_sides_names_suffice_and_renumbered_rows_do_not_mislead(model):
    context = named(80, 30)
    earlier, table = model.embed(context), flipped(context).to_array()
    for changed in (Context(table, context.objects), Context(table, None, context.attributes)):
        assert share_at_home(model.embed(changed, like=earlier), earlier) > 0.95
    unnamed = model.embed(context.to_array())
    assert share_at_home(model.embed(table[40:], like=unnamed), unnamed) > 0.95


@pytest.mark.parametrize(("shape", "generator"), [((60, 20), "scaled"), ((12, 40), "latent"), ((30, 30), "taxonomy")])
def test_placed_lines_are_decoded_and_earlier_ones_keep_their_coordinates(model, shape, generator):
    whole = named(*shape, generator)
    earlier = model.embed(whole.subcontext(whole.objects[:-4], whole.attributes[:-3]))
    placed = model.place(earlier, whole.to_frame().iloc[::-1])
    frame = placed.context.to_frame()
    pd.testing.assert_frame_equal(frame.loc[whole.objects, whole.attributes], whole.to_frame())
    np.testing.assert_array_equal(decoded(model, placed) > 0.5, frame)
    used = np.abs(earlier.objects).max(axis=0) > 1e-4
    for new, old in zip(vars(placed).values(), vars(earlier).values(), strict=True):
        np.testing.assert_allclose(new[: len(old), used], old[:, used], atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 12), (150, 130)])
def test_a_placed_copy_lands_on_its_original(model, shape):
    table = named(*shape).to_array()
    table[1], table[:, 1] = table[2], table[:, 2]
    context = Context(table, None, [f"m{k}" for k in range(shape[1])])
    earlier = model.embed(context)
    with_object = model.place_object(earlier, "copy", context.intent(5))
    np.testing.assert_allclose(with_object.objects, earlier.objects[[*range(shape[0]), 5]], atol=1e-4)
    with_attribute = model.place_attribute(earlier, "copy", context.extent("m5"))
    np.testing.assert_allclose(with_attribute.attributes, earlier.attributes[[*range(shape[1]), 5]], atol=1e-4)


def test_without_unused_axes_a_placed_object_is_approximated(model):
    whole = named(160, 130)
    earlier = model.embed(whole.subcontext(whole.objects[:150]))
    placed = model.place(earlier, whole)
    np.testing.assert_allclose(placed.attributes, earlier.attributes, atol=1e-6)
    assert roc_auc(whole.to_array()[150:], decoded(model, placed)[150:]) > 0.99


@pytest.mark.parametrize("table", [np.zeros((2, 2)), np.ones((1, 1)), np.zeros((0, 2)), np.zeros((2, 0))])
def test_lines_can_be_placed_in_a_degenerate_context(model, table):
    earlier = model.embed(table)
    placed = model.place_attribute(earlier, "new", earlier.context.objects[:1])
    placed = model.place_object(model.place_object(placed, "empty", []), "full", placed.context.attributes)
    np.testing.assert_array_equal(decoded(model, placed) > 0.5, placed.context.to_array())


def test_neighbours_are_the_nearest_by_position_or_role_here_or_elsewhere(model, monkeypatch):
    monkeypatch.setattr(neighbours, "_PAIRS_AT_ONCE", 100)
    context = named(50, 30)
    here = model.embed(context)
    there = model.embed(flipped(context), like=here)
    for by, among, metric in [
        ("position", None, "cosine"),
        ("position", there, "cosine"),
        ("role", there, "euclidean"),
    ]:
        own, other = (getattr(one, f"{by}s").attributes for one in (here, among or here))
        distances = pd.Series(cdist(own[3:4], other, metric)[0], context.attributes)
        expected = (distances if among else distances.drop("m3")).nsmallest(4)
        found = here.neighbours("m3", 4, by=by, among=among)
        assert found["name"].tolist() == expected.index.tolist()
        np.testing.assert_allclose(found["distance"], expected, atol=1e-5)
    all_distances = np.sort(cdist(here.positions.objects, here.positions.objects, "cosine"))[:, 1:]
    np.testing.assert_allclose(here.nearest_lines("object", np.arange(50), 99).distances, all_distances, atol=1e-5)


def test_empty_lines_are_nearest_to_each_other(model):
    embedding = model.embed({"a": {1, 2}, "none": set(), "b": {2}, "nothing": set()})
    found = embedding.neighbours("none")
    assert (found["name"][0], found["distance"].tolist()) == ("nothing", pytest.approx([0, 1, 1]))


def test_mistakes_get_one_clear_error(model):
    context, paper = named(9, 6), boaflow.load_model("paper")
    earlier, other = model.embed(context), model.embed(np.eye(3))
    for mistake, message in [
        (lambda: model.embed(np.eye(3), like=earlier), "shares no object's or attribute's name"),
        (lambda: model.embed(context, like=earlier.objects), "`like` is a ndarray"),
        (lambda: paper.embed(context, like=earlier), "another kind of model"),
        (lambda: paper.place(paper.embed(context), context), "no positions"),
        (lambda: model.untrained.place(earlier, context), "another model"),
        (lambda: model.place_object(earlier, "g1", []), "has an object 'g1' already"),
        (lambda: model.place_object(earlier, "new", ["m11"]), "no attribute 'm11'; did you mean 'm1'"),
        (lambda: earlier.neighbours("g11"), "did you mean 'g1'"),
        (lambda: earlier.neighbours("g1", 0), "at least 1"),
        (lambda: earlier.neighbours("g1", by="roles"), "did you mean 'role'"),
        (lambda: earlier.neighbours("g1", among=other), "different axes"),
        (lambda: earlier.neighbours("g1", by="role", among=model.untrained.embed(context)), "two models"),
        (lambda: other.neighbours(1), "give kind="),
    ]:
        with pytest.raises(UserError, match=message):
            mistake()


def test_the_papers_vectors_are_all_role_so_like_leaves_them():
    paper, context = boaflow.load_model("paper"), named(9, 6)
    earlier, alone = paper.embed(context), paper.embed(context.subcontext(context.objects[1:]))
    np.testing.assert_array_equal(paper.embed(alone.context, like=earlier).roles.attributes, alone.attributes)
    nearest = cdist(earlier.attributes[:1], earlier.attributes[1:]).argmin() + 1
    assert earlier.neighbours("m0")["name"][0] == f"m{nearest}"


def test_the_contexts_vector_follows_its_definition_whatever_the_order():
    table = boaflow.random_context(32, 16, generator="latent").to_array()
    covariances = np.sort(np.cov(table, bias=True)[np.triu_indices(32, 1)])
    parts = [np.sort(table.mean(axis=1)), np.sort(table.mean(axis=0)), 4 * covariances]
    expected = np.hstack([2 * np.log(16), *(part.reshape(16, -1).mean(axis=1) / 4 for part in parts)])
    np.testing.assert_allclose(context_vector(Context(table)), expected, atol=1e-7)
    tall = boaflow.random_context(3000, 20, generator="taxonomy").to_array()
    np.testing.assert_array_equal(context_vector(Context(tall[::-1, ::-1])), context_vector(Context(tall)))


def test_half_of_a_context_finds_it_among_thirty_of_one_size_and_density():
    generators = ["dirichlet", "latent", "taxonomy"] * 10
    tables = [boaflow.random_context(400, 30, 0.3, name, seed).to_array() for seed, name in enumerate(generators)]
    wholes, halves = ([context_vector(Context(table[::step])) for table in tables] for step in (1, 2))
    assert np.mean(cdist(halves, wholes).argmin(axis=1) == np.arange(30)) >= 0.9


@pytest.fixture
def first_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whole = named(30, 12)
    boaflow.write_context(whole.subcontext(whole.objects[:-2], whole.attributes[:-1]), "before.cxt")
    boaflow.write_context(flipped(whole), "after.cxt")
    return boaflow.embed("before.cxt", "first")


def test_a_run_gives_the_exact_count_first_and_keeps_its_embedding(first_run, model):
    context = boaflow.read_context("before.cxt")
    assert first_run.answer[0] == f"The context has exactly {boaflow.count_concepts(context)} concepts."
    loaded, embedding = boaflow.load_embedding("first"), model.embed(context)
    assert (loaded.context, loaded.space) == (context, embedding.space)
    np.testing.assert_array_equal(loaded.objects, embedding.objects)
    np.testing.assert_array_equal(pd.read_parquet("first/context.parquet")["vector"][0], embedding.context_vector)
    table = pd.read_parquet("first/neighbours.parquet")
    assert table.groupby("kind").size().to_dict() == {"attribute": 11 * 5, "object": 28 * 5}
    assert table.query("name == 'm4'")["neighbour"].tolist() == embedding.neighbours("m4", 5)["name"].tolist()


def test_the_command_aligns_and_places_on_the_earlier_map(first_run, model, capsys):
    earlier, after = boaflow.load_embedding("first"), boaflow.read_context("after.cxt")
    assert main(["embed", "after.cxt", "--out", "second", "--like", "first", "--near", "m4"]) == 0
    turned, printed = model.embed(after, like=earlier), capsys.readouterr().out
    assert "also has 28 of the objects and 11 of the attributes" in printed
    assert f"Nearest to the attribute m4: {turned.neighbours('m4')['name'][0]} (" in printed
    second = pd.read_parquet("second/attributes.parquet")
    np.testing.assert_allclose(np.stack(second["vector"]), turned.attributes, atol=1e-6)
    moved = cdist(turned.positions.attributes[:11], earlier.positions.attributes, "cosine").diagonal()
    np.testing.assert_allclose(second["moved"], [*moved, np.nan], atol=1e-5)

    placed = boaflow.embed("after.cxt", "third", like="first", place=True)
    assert "2 of the objects and 1 of the attributes" in placed.summary
    np.testing.assert_allclose(placed.objects[["x", "y"]][:28], first_run.objects[["x", "y"]], atol=1e-5)
    np.testing.assert_array_equal((decoded(model, placed.embedding) > 0.5)[28:], after.to_array()[28:])


def test_past_the_limit_only_the_first_lines_get_neighbours_and_the_report_says_so(first_run, monkeypatch):
    monkeypatch.setattr(pipeline, "_MOST_PAIRS", 28 * 10)
    monkeypatch.setattr(pipeline, "_PAIRS_PER_STEP", 28 * 3)
    limited = boaflow.embed("before.cxt", "limited")
    assert limited.neighbours.groupby("kind")["name"].nunique().to_dict() == {"attribute": 11, "object": 10}
    assert limited.neighbours["neighbour"][:50].tolist() == first_run.neighbours["neighbour"][:50].tolist()
    assert "for the first 10;" in Path(limited.report).read_text()
    assert boaflow.embed("before.cxt", "limited", neighbours=0).neighbours.empty


def test_the_command_refuses_what_it_cannot_align_with(first_run, capsys):
    def error(*options, out="out"):
        assert main(["embed", "after.cxt", "--out", out, *options]) == 2
        assert not Path("out").exists()
        return capsys.readouterr().err

    assert "give --like DIR" in error("--place")
    assert "holds no objects.parquet" in error("--like", "nowhere")
    assert "choose another --out" in error("--like", "first", out="first")
    assert "did you mean 'm4'" in error("--near", "mm4")
    Path("first/attributes.parquet").write_text("cut")
    assert "damaged" in error("--like", "first")
    record = json.loads(Path("first/run.json").read_text())
    Path("first/run.json").write_text(json.dumps({key: record[key] for key in record if key != "space"}))
    assert "earlier shapeflow" in error("--like", "first")


def test_two_placings_in_one_embedding_compare_with_it_but_not_with_each_other():
    model = boaflow.load_model()
    earlier = model.embed(boaflow.random_context(60, 8))
    first, second = (model.place_attribute(earlier, "new", range(start, start + 10)) for start in (0, 30))
    assert first.neighbours(3, 1, kind="attribute", among=earlier)["name"].tolist() == [3]
    with pytest.raises(UserError, match="different axes"):
        first.neighbours("new", among=second)
