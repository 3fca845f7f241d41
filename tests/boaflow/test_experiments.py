import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

import boaflow
from boaflow.cli import main
from boaflow.evaluation import fca2vec
from boaflow.evaluation.clustering import ClusteringTask, share_inside
from boaflow.evaluation.links import LinkTask
from boaflow.evaluation.years import read_years
from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.statistics import roc_auc


@pytest.fixture
def communities(tmp_path):
    """Four groups of ten authors, who write mostly within their group."""
    random = np.random.default_rng(0)
    teams = [10 * (paper % 4) + random.choice(10, 2, replace=False) for paper in range(110)]
    teams[:3] = [[0, 10], [10, 20], [20, 30]]
    (tmp_path / "papers.csv").write_text(
        "".join(f"a{author},{paper}\n" for paper, team in enumerate(teams) for author in team)
    )
    (tmp_path / "years.json").write_text(json.dumps({paper: {"year": 2015 + (paper >= 80)} for paper in range(110)}))
    return tmp_path / "papers.csv", tmp_path / "years.json"


def test_auc_equals_scikit_learns_with_ties():
    random = np.random.default_rng(0)
    truth, scores = random.random(200) < 0.3, random.integers(0, 5, 200)
    assert roc_auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores))


@pytest.mark.parametrize("sources", [[2], [0, 3, 4]])
def test_an_fca2vec_step_is_sgd_on_the_softmax_loss(sources):
    random = np.random.default_rng(0)
    arrays = random.normal(size=(6, 3)), random.normal(size=(3, 6))
    vectors, outputs = tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    torch.nn.functional.cross_entropy(vectors[sources].mean(0) @ outputs, torch.tensor(1)).backward()
    fca2vec.learn(*arrays, np.array(sources, np.int32), 1, 0.5)
    for array, tensor in zip(arrays, tensors, strict=True):
        np.testing.assert_allclose(array, (tensor - 0.5 * tensor.grad).detach())


@pytest.mark.parametrize("architecture", fca2vec.ARCHITECTURES)
def test_fca2vec_separates_two_blocks(architecture):
    random = np.random.default_rng(0)
    context = boaflow.Context(np.kron(np.eye(2), np.ones((6, 8))) * (random.random((12, 16)) < 0.7))
    text = fca2vec.sentences(context, of_objects=True)
    assert set(text.named(range(12))) == {extent for extent, _ in boaflow.concepts(context) if 1 < len(extent) < 12}
    vectors = fca2vec.fca2vec(text, 12, architecture, 50, random)
    blocks = np.arange(12) // 6
    assert LinearDiscriminantAnalysis().fit(vectors, blocks).score(vectors, blocks) == 1


def test_fca2vec_starts_again_if_it_diverges():
    text = fca2vec.sentences(boaflow.random_context(20, 10, 0.5), of_objects=False)
    assert np.abs(fca2vec.fca2vec(text, 10, "skip-gram", 5, np.random.default_rng(0), rate=1e3)).max() < 1e6


def test_fca2vec_trains_on_every_ordered_pair_or_on_every_member():
    starts = np.array([0, 2, 5])
    pairs = [[0, 0, 1], [0, 1, 0], *([1, *pair] for pair in itertools.permutations([2, 3, 4], 2))]
    assert fca2vec._examples(starts, True).tolist() == pairs
    assert fca2vec._examples(starts, False)[:, :2].tolist() == [[0, 0], [0, 1], [1, 2], [1, 3], [1, 4]]


def test_the_clustering_score_follows_its_definition():
    context = boaflow.random_context(15, 8, 0.5)
    clusters = np.array([0, 0, 0, 0, 0, 1, 1, 0])
    inside = [
        len(set(clusters[[*premise, *conclusion]])) == 1 for premise, conclusion in boaflow.canonical_basis(context)
    ]
    assert 0 < share_inside(ClusteringTask.of(context, [2], "").implications, clusters) == np.mean(inside)


def test_link_prediction_trains_on_nothing_from_after_the_cut(communities):
    papers, years_file = communities
    early = pd.read_csv(papers, names=["author", "paper"]).query("paper < 80")
    # Only a paper from after the cut joins this pair of authors to the others.
    papers.write_text(papers.read_text() + "new1,110\nnew2,110\nnew1,111\na0,111\n")
    years_file.write_text(json.dumps(json.loads(years_file.read_text()) | {"110": 2015, "111": 2016}))
    context = boaflow.read_context(papers)
    years = read_years(Location.of(years_file), context)
    task = LinkTask.of(context, years, 2015, "")
    authors = [name for name in context.objects if name in set(early["author"])]
    expected = pd.crosstab(early["author"], early["paper"]).loc[authors].to_numpy() > 0
    np.testing.assert_array_equal(task.context.to_array(), expected)
    np.testing.assert_array_equal(task.before, (expected @ expected.T) & ~np.eye(len(authors), dtype=bool))
    assert (task.ever > task.before).any()
    with pytest.raises(UserError, match="--cut-year"):
        LinkTask.of(context, years, 2016, "")
    communities[1].write_text('{"0": 2015}')
    with pytest.raises(UserError, match="no year for the attribute '1'"):
        read_years(Location.of(communities[1]), context)


@pytest.mark.usefixtures("private_ray")
@pytest.mark.slow
def test_evaluate_shows_baselines_and_controls(communities, tmp_path):
    boaflow.write_context(boaflow.random_context(30, 12, 0.4), tmp_path / "small.cxt")
    options = {"clustering": tmp_path / "small.cxt", "links": communities[0], "years": communities[1], "repeats": 2}
    result = boaflow.evaluate(out=tmp_path / "out", completion=tmp_path / "small.cxt", **options)
    links = pd.read_parquet(tmp_path / "out" / "links.parquet").groupby("method")[["f1", "auc"]].mean()
    assert links.loc["always yes"].tolist() == pytest.approx([2 / 3, 0.5])
    assert links.loc["common neighbours", "auc"] > 0.7
    assert min(links.loc[["model", "Katz's index"], "auc"]) > 0.75
    assert len(links) == 12
    assert result.tables["completion"].groupby("method").size().tolist() == [2] * 30
    assert result.tables["clustering"].groupby(["method", "clusters"]).size().tolist() == [2] * 7 * 3


@pytest.mark.usefixtures("private_ray")
@pytest.mark.slow
def test_ablate_measures_every_axis_beside_the_controls_and_resumes(tmp_path):
    options = {"size": [10, 300], "size_samples": 2, "density": [0.2, 0.6], "density_samples": 5, "concept_samples": 30}
    result = boaflow.ablate(out=tmp_path, **options)
    rows = pd.read_parquet(tmp_path / "ablation.parquet")
    assert rows.groupby(["axis", "method"]).size().tolist() == [30] * 5 + [10] * 5 + [4] * 5
    small = rows.query("axis == 'concepts'").groupby("method")["auc"].mean()
    assert small["random vectors"] == small["SVD of the context"] == pytest.approx(1)
    assert 0.6 < small["row and column means"] < small["model"]
    assert result.tables["counts"].query("axis == 'size'").groupby("value")["estimated"].all().to_dict() == {
        10: False,
        300: True,
    }
    assert result.tables["co_intent"].query("value == 300 and axis == 'size'")["pearson"].min() > 0.9
    assert "truth estimated" in Path(result.report).read_text()
    pd.testing.assert_frame_equal(boaflow.ablate(out=tmp_path, **options).tables["ablation"], result.tables["ablation"])
    assert json.loads((tmp_path / "run.json").read_text())["computed"] == {"jobs": 0}


def test_embed_writes_named_vectors_a_count_and_a_map(tmp_path):
    context = boaflow.Context(boaflow.random_context(3, 4, 0.6).to_array(), ["007", "<script>", "c"], "wxyz")
    boaflow.write_context(context, tmp_path / "a.cxt")
    assert main(["embed", str(tmp_path / "a.cxt"), "--out", str(tmp_path / "out")]) == 0
    model = boaflow.load_model()
    for kind, vectors in vars(model.embed(context)).items():
        table = pd.read_parquet(tmp_path / "out" / f"{kind}.parquet")
        assert table["name"].tolist() == getattr(context, kind)
        np.testing.assert_array_equal(np.stack(table["vector"]), vectors)
        assert np.isfinite(table[["x", "y"]]).all(axis=None)
    assert json.loads((tmp_path / "out" / "run.json").read_text())["predicted_concepts"] == model.predict_concept_count(
        context
    )
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert page.count("<script") == 2  # the map's data and its code
