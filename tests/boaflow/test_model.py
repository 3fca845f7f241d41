import json

import numpy as np
import pytest
import torch

import boaflow
from boaflow.models import paper
from boaflow.models.model import Model
from boaflow.models.storage import find_model
from flowcore.errors import UserError
from flowcore.statistics import roc_auc

TABLES = np.random.default_rng(0).random((3, 9, 7)) < 0.4


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    return Model(paper.BagOfAttributes(), {})


def test_the_linear_time_encoder_equals_the_papers_quadratic_one(model):
    network, table = model.network, torch.tensor(TABLES[0])
    rows = torch.stack([network.pre_embedding(2.0 * row[:, None] - 1)[0] for row in table])
    for attribute, vector in enumerate(model.embed(TABLES[0]).attributes):
        other = rows[:, torch.arange(7) != attribute].mean(1)
        states = network.self_other(torch.cat([rows[:, attribute], other], 1))[1][0]
        np.testing.assert_allclose(vector, network.mean(states.flatten()), atol=1e-5)


def test_neither_the_batch_nor_the_chunking_changes_a_result(model, monkeypatch):
    together = model.network.encode(torch.tensor(TABLES))[0]
    monkeypatch.setattr(paper, "_CELLS_AT_ONCE", 20)
    for table, vectors in zip(TABLES, together, strict=True):
        np.testing.assert_allclose(model.embed(table).attributes, vectors, atol=1e-5)


def test_an_object_is_the_maximum_of_its_attributes_and_finite_without_any(model):
    table = TABLES[0] & (np.arange(9) != 4)[:, None]
    embedding = model.embed(table)
    for has, vector in zip(table, embedding.objects, strict=True):
        np.testing.assert_array_equal(vector, embedding.attributes[has].max(axis=0) if has.any() else np.zeros(128))


def test_the_decoder_sees_only_its_two_vectors_and_each_head_only_its_part(model):
    embedding = model.embed(TABLES[0])
    whole = model.decode(embedding.objects, embedding.attributes)
    np.testing.assert_allclose(
        model.decode(embedding.objects[2:3], embedding.attributes[[5, 1]]), whole[2:3, [5, 1]], atol=1e-6
    )
    vectors = torch.tensor(embedding.attributes[None]).requires_grad_()
    for output, used in [(model.network.co_intent(vectors, vectors), 64), (model.network.concept_count(vectors), 32)]:
        assert torch.autograd.grad(output.sum(), vectors)[0].any(dim=(0, 1)).sum() == used


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (1, 1), (1, 5), (5, 1)])
@pytest.mark.parametrize("name", ["paper", "equivariant"])
@pytest.mark.parametrize("cell", [False, True])
def test_degenerate_contexts_get_finite_answers_of_the_right_shape(name, shape, cell):
    model, table = boaflow.load_model(name), np.full(shape, cell)
    embedding = model.embed(table)
    decoded, pairs = model.decode(embedding.objects, embedding.attributes), model.predict_co_intent(table)
    assert (decoded.shape, pairs.shape) == (shape, (shape[1], shape[1]))
    assert np.isfinite([*decoded.flat, *pairs.flat, model.predict_concept_count(table)]).all()


def test_the_shipped_paper_model_passes_the_papers_figures_on_fresh_contexts():
    model = boaflow.load_model("paper")

    def auc(table):
        embedding = model.embed(table)
        return roc_auc(table, model.decode(embedding.objects, embedding.attributes))

    random = np.random.default_rng(2027)
    small, larger = random.random((300, 20, 20)) < 0.3, random.random((10, 50, 50)) < 0.3
    assert np.mean([auc(table) for table in small[:30]]) > 0.83
    assert np.mean([auc(table) for table in larger]) > 0.63
    counts = [list(map(count, small)) for count in (model.predict_concept_count, boaflow.count_concepts)]
    assert np.corrcoef(counts)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("damage", "message"), [("weights", "damaged"), ("settings", "not a model's"), ("version", "newer")]
)
def test_a_damaged_model_is_named(tmp_path, damage, message):
    stored = find_model()
    settings = json.dumps(stored.settings | ({"format_version": 99} if damage == "version" else {}))
    (tmp_path / "model.json").write_text("{" if damage == "settings" else settings)
    (tmp_path / "model.safetensors").write_bytes(stored.weights[: 1000 if damage == "weights" else None])
    with pytest.raises(UserError, match=message):
        boaflow.load_model(tmp_path)
