"""The shipped default model, on contexts from seeds that it never saw."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.special import comb

import boaflow
from boaflow.lattice.expectation import expected_concepts
from boaflow.lattice.standard_form import standard_form
from boaflow.models import spectrum
from boaflow.models.storage import find_model
from boaflow.settings import TrainSettings
from boaflow.training.batches import Batch
from boaflow.training.objectives import EquivariantObjective
from flowcore.statistics import roc_auc


@pytest.fixture(scope="module")
def model():
    return boaflow.load_model()


def tables(count, size):
    return np.random.default_rng([2027, size]).random((count, size, size)) < 0.3


def test_the_job_files_have_the_shipped_models_recipes(request):
    stored = find_model()
    training = stored.settings["training"]
    for job, used in [("train-predictions.yaml", training), ("train-equivariant-model.yaml", training["base"])]:
        recipe = TrainSettings.load(request.config.rootpath / "jobs" / job, out="out").recipe
        assert (recipe | {"phases": list(recipe["phases"])}).items() < used.items()
    assert stored.is_finished
    assert len(stored.weights) < 5e6


@pytest.mark.parametrize(("size", "least"), [(20, 0.99), (500, 0.95)])
def test_reconstruction_survives_noise_of_a_hundredth_of_each_coordinates_spread(model, size, least):
    (table,), random = tables(1, size), np.random.default_rng(0)
    sides = list(vars(model.embed(table)).values())
    noisy = [side + 0.01 * np.vstack(sides).std(axis=0) * random.normal(size=side.shape) for side in sides]
    assert roc_auc(table, model.decode(*noisy)) > least


def test_counts_and_co_intent_at_20x20_pass_their_controls(model):
    small, pairs = tables(300, 20), np.triu_indices(20, 1)
    counts, matrices = list(map(boaflow.count_concepts, small)), [boaflow.co_intent(one)[pairs] for one in small[:30]]

    def correlations(some):
        predicted = [some.predict_co_intent(one)[pairs] for one in small[:30]]
        of_pairs = np.mean([np.corrcoef(*both)[0, 1] for both in zip(predicted, matrices, strict=True)])
        return np.array([np.corrcoef(list(map(some.predict_concept_count, small)), counts)[0, 1], of_pairs])

    trained = correlations(model)
    assert (trained > 0.98).all()
    assert (1 - trained < (1 - correlations(model.untrained)) / 2).all()


@pytest.mark.parametrize("size", [100, 200, 500])
def test_large_counts_are_within_a_tenth(model, size):
    (table,) = tables(1, size)
    assert model.predict_concept_count(table) == pytest.approx(boaflow.estimate_concepts(table).value, rel=0.1)


def test_training_halves_the_error_of_large_counts(model):
    """On independent cells the untrained model is close too, since it starts from their expected count."""
    contexts = [boaflow.random_context(100, 100, 0.2, "latent", seed=[2027, k]) for k in range(8)]
    truth = np.array(list(map(boaflow.count_concepts, contexts)))
    trained, untrained = (
        np.abs(np.log(list(map(one.predict_concept_count, contexts)) / truth)).mean()
        for one in (model, model.untrained)
    )
    assert trained < min(untrained / 2, 0.2)


@pytest.mark.parametrize("generator", ["independent", "dirichlet", "latent", "taxonomy", "scaled"])
@pytest.mark.parametrize("shape", [(30, 24), (400, 22)])
def test_shuffling_repeating_and_transposing_leave_the_count(model, generator, shape):
    table, random = boaflow.random_context(*shape, 0.25, generator, seed=2027).to_array(), np.random.default_rng(0)
    rows, columns = (random.permutation(np.arange(side + 5) % side) for side in shape)
    count, moved = model.predict_concept_count(table), table[rows][:, columns]
    assert [model.predict_concept_count(one) for one in (moved, table.T)] == pytest.approx([count] * 2, rel=0.02)
    assert 0.5 < count / boaflow.count_concepts(table) < 2
    np.testing.assert_allclose(
        model.predict_co_intent(moved), model.predict_co_intent(table)[columns][:, columns], atol=1e-4
    )


def test_vectors_follow_their_lines_and_similar_attributes_lie_close(model):
    (table,), order = tables(1, 150), np.random.default_rng(0).permutation(150)
    table[:, 1] = table[:, 0] ^ (order < 10)
    embedding, shuffled = model.embed(table), model.embed(table[order][:, order[::-1]])
    np.testing.assert_array_equal(shuffled.objects, embedding.objects[order])
    np.testing.assert_array_equal(shuffled.attributes, embedding.attributes[order[::-1]])
    assert cdist(embedding.attributes[:1], embedding.attributes[1:]).argmin() == 0


def test_an_object_is_a_weighted_sum_of_its_attributes_and_the_decoder_sees_two_vectors(model):
    (table,) = tables(1, 40)
    objects, attributes = vars(model.embed(table)).values()
    sums = table * table.sum(axis=0) ** spectrum.SUPPORT_POWER @ attributes[:, :30]
    np.testing.assert_allclose(objects[:, :30], sums * (objects[:, :30] * sums).sum(0) / (sums**2).sum(0), atol=1e-4)
    np.testing.assert_allclose(
        objects[:, spectrum.RANK :], table @ attributes[:, spectrum.RANK :] / table.sum(1)[:, None], atol=1e-6
    )
    np.testing.assert_allclose(
        model.decode(objects[3:4], attributes[[7, 2]]), model.decode(objects, attributes)[3:4, [7, 2]], rtol=1e-3
    )


@pytest.mark.parametrize("shape", [(200, 130), (130, 200)])
@pytest.mark.parametrize(("largest_exact", "slack"), [(2000, 1.0001), (10, 1.1)])
def test_spectral_products_are_the_best_approximation_of_their_rank(monkeypatch, shape, largest_exact, slack):
    monkeypatch.setattr(spectrum, "_LARGEST_EXACT", largest_exact)
    table = boaflow.random_context(*shape).to_array()
    objects, attributes = spectrum.spectral_coordinates(table)
    least = np.linalg.norm(np.linalg.svd(table, compute_uv=False)[spectrum.RANK :])
    assert np.linalg.norm(objects @ attributes.T - table) < slack * least


def test_training_on_padded_batches_sees_what_prediction_sees(model):
    cells = np.array([boaflow.random_context(300, 14, 0.3, "taxonomy", seed).to_array() for seed in range(6)])
    batch = EquivariantObjective(None).prepared(Batch(cells, np.zeros((6, 14, 14)), np.ones(6)))
    assert batch.shapes[:, 0].min() < 128 < batch.shapes[:, 0].max() < 300
    states = model.network(*map(torch.tensor, batch[:3]))
    np.testing.assert_allclose(
        model.network.log_concepts(states).exp(), list(map(model.predict_concept_count, cells)), rtol=1e-3
    )


def test_the_standard_form_holds_the_context(lopsided):
    table = lopsided(60, 9, 0.3, 0)
    form = standard_form(boaflow.Context(table))
    np.testing.assert_array_equal(form.table[form.row_of][:, form.column_of], table)
    assert len(form.table) == len(np.unique(table, axis=0))


@pytest.mark.parametrize("density", [0, 0.05, 0.3, 0.97, 1])
def test_the_expected_count_is_the_whole_sum(density):
    a, b = np.ogrid[:41, :31]
    terms = comb(40, a) * comb(30, b) * density ** (a * b) * (1 - density**a) ** (30 - b) * (1 - density**b) ** (40 - a)
    assert expected_concepts(40, 30, density) == pytest.approx(terms.sum())


@pytest.mark.usefixtures("private_ray")
@pytest.mark.slow
def test_the_pipeline_trains_it_on_several_sets(tmp_path):
    data = [
        boaflow.generate(tmp_path / name, train=200, test=0, size="14x12", generator=name).out
        for name in ("latent", "scaled")
    ]
    losses = boaflow.train(tmp_path / "model", model="equivariant", data=data, epochs=8, batch_size=32).tables["losses"]
    assert losses["dev_count"].iloc[-1] < 0.8 * losses["dev_count"].iloc[0]
    assert boaflow.load_model(tmp_path / "model").settings["training"]["contexts"] == 360
