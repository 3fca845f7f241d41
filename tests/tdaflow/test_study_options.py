"""Controls, fixed splits, numbers and a caller's estimators in whole runs, and the files that those write."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import tdaflow
from flowcore.errors import UserError
from tdaflow.corpus.labels import Label
from tdaflow.evaluation.estimators import Estimator
from tdaflow.pipeline.by_class import skips_by_class
from tdaflow.pipeline.task import SHARES_WITH_TEST
from tdaflow.report.answer import lopsided_lines


@pytest.fixture(scope="module")
def table(rings):
    table = rings(240, 0)
    numbers = table["id"].str[2:].astype(int)
    roundness = 1000 + 50 * table["ring"] + numbers % 7
    return table.assign(roundness=roundness, split=np.where(numbers < 140, "train", "Test"), site=numbers % 5)


@pytest.fixture(scope="module")
def study(private_ray, table, tmp_path_factory):
    return tdaflow.run(
        table.rename(columns={"ring": "=ring_&"}),
        tmp_path_factory.mktemp("fixed"),
        label=["=ring_&", "roundness:number"],
        control="site",
        test_on="split=test",
        classifier=["logistic", "ridge", RandomForestClassifier(20), LinearRegression()],
        no_controls=True,
        metric="euclidean",
        sigma=0.1,
        resolution=10,
    )


def test_the_verdict_is_in_the_record_the_summary_and_the_result(study):
    verdict = json.loads(Path(study.out, "run.json").read_text())["verdict"]
    assert verdict == study.verdict
    assert (verdict["answer"], verdict["measure"]) == ("yes", "Brier skill and R²")
    assert 0 < verdict["low"] < verdict["gain"] < verdict["high"] <= 1
    assert study.answer[0] == "Yes. Topology adds to the mean vector, the length, the spread and site."
    skills = study.ladder.groupby("rung", sort=False)["skill"].mean()
    assert list(skills.index) == ["baseline", "length", "spread", "controls", "topology", "topology alone"]
    assert skills["topology"] - skills["controls"] == pytest.approx(verdict["gain"])
    assert "the paper" not in Path(study.report).read_text()


def test_a_fixed_split_tests_only_its_documents_and_the_scores_follow_from_the_predictions(study, table):
    predictions = pd.read_parquet(f"{study.out}/predictions.parquet")
    assert set(predictions["id"]) == set(table.query("split == 'Test'")["id"])
    keys = ["classifier", "features", "label"]
    assert study.scores.groupby("classifier")["label"].agg(set).to_dict() == {
        "logistic": {"=ring_&", "roundness"},
        "ridge": {"=ring_&", "roundness"},
        "RandomForestClassifier": {"=ring_&"},
        "LinearRegression": {"roundness"},
    }
    for key, score in study.scores.set_index(keys).iterrows():
        rows = predictions.groupby(keys).get_group(key)
        if key[-1] == "roundness":
            assert score["r2"] == pytest.approx(r2_score(rows["value"], rows["score"]))
        else:
            assert score["accuracy"] == accuracy_score(rows["actual"], rows["predicted"])
            assert score["auc"] == pytest.approx(roc_auc_score(rows["actual"] == "True", rows["score"]))
    assert study.scores.query("classifier == 'RandomForestClassifier'")["accuracy"].diff().iloc[1] > 0.2


def test_a_number_is_predicted_in_its_own_unit(study, rings, tmp_path):
    rows = tdaflow.predict(study.out, rings(20, 1), tmp_path).predictions.query("label == 'roundness'")
    assert r2_score([1053, 1003] * 10, rows["value"]) > 0.6
    assert rows["class"].isna().all()


def test_each_figure_is_a_file_and_the_tables_keep_a_users_text_as_text(study):
    folder = Path(study.out)
    assert len(list(folder.glob("figure-*.svg"))) == Path(study.report).read_text().count("<img") == 6
    labels = pd.read_csv(folder / "table-labels.csv")
    assert labels["Label"].tolist() == ["'=ring_&", "roundness"]
    np.testing.assert_allclose(labels["Gain, points"], 100 * study.gains["gain"], atol=0.051)
    assert "\n=ring\\_\\& & " in (folder / "table-labels.tex").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_on": "split"}, "such as split=test"),
        ({"test_on": "split=dev"}, "no usable document has the value 'dev'; give --test-on one of 'train', 'Test'"),
        ({"test_on": "ring=true"}, "needs two values among the documents that --test-on leaves"),
        ({"test_on": "split=test", "group": "site"}, "every training document shares"),
        ({"control": "RING"}, "both a label and a --control"),
        ({"control": "cite"}, "did you mean 'site'"),
        ({"label": "coin:number"}, "is not a number"),
        ({"classifier": LinearRegression()}, "suits none of the labels"),
        ({"classifier": SVC}, "give an estimator such as"),
        ({"classifier": StandardScaler()}, "neither a classifier nor a regressor"),
        ({"classifier": {"svm": SVC()}}, "another name"),
        ({"predictor_block": "tfidf"}, "needs texts"),
    ],
)
def test_a_mistake_is_named_before_any_work(table, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        tdaflow.run(table.query("place < 5"), tmp_path / "out", **{"label": "ring"} | options)
    assert not (tmp_path / "out").exists()


def test_a_group_is_the_same_in_any_case_and_spacing(essays, read_documents):
    authors = ["Ann Lee", " ann  LEE", "Zoë", "Zoe\u0308", *map("author {}".format, range(36))]
    _, task = read_documents(essays.assign(author=authors), with_task=True, group="author")
    assert len(set(task.groups)) == 38


def test_a_training_copy_of_a_test_text_is_skipped(essays, read_documents):
    table = essays.assign(
        year=[2020.0] * 30 + [2021.0] * 10, text=[*essays["text"][:39], essays["text"][0].replace("the ", "the\n\n")]
    )
    corpus, task = read_documents(table, with_task=True, test_on="year=2021")
    assert {why: rows.tolist() for why, rows in corpus.documents.skipped().items()} == {SHARES_WITH_TEST: [0]}
    assert task.folds.tolist() == [-1] * 29 + [0] * 10


def test_skips_are_counted_by_class_and_lopsided_ones_are_named(essays, read_documents):
    short = pd.DataFrame({"id": list("abcdefghijklmn"), "text": "Short.", "label": " SEA", "coin": [0.01, 0.99] * 7})
    corpus, task = read_documents(pd.concat([essays, short]), with_task=True, label=["label", "coin:number"])
    topic, coin = skips_by_class(corpus, task.labels)
    assert (topic.classes, topic.used.tolist(), topic.skipped.tolist()) == (["law", "sea"], [20, 20], [0, 14])
    assert coin.skipped.tolist() == [7, 7]
    (line,) = lopsided_lines([topic, coin])
    assert "for label: sea lost 14 of 34 documents, and the rest 0 of 20" in line


@pytest.mark.parametrize(
    "model", [LogisticRegression(), RidgeClassifier(), KNeighborsClassifier(), SVC(decision_function_shape="ovo")]
)
@pytest.mark.parametrize("classes", [2, 4])
def test_an_estimator_gives_its_own_predictions(model, classes):
    table = np.random.default_rng(0).normal(size=(120, 4))
    codes = table[:, :classes].argmax(axis=1) + (classes > 2)  # so that one class is never seen
    label = Label("label", list("abcde")[: codes.max() + 1], codes)
    (found,) = Estimator.of("own", model, 0).predict(table, [label], np.arange(120) >= 80, np.arange(120))
    np.testing.assert_array_equal(found.codes, model.fit(table[:80], codes[:80]).predict(table[80:]))


def test_an_estimators_work_is_kept_only_for_the_same_parameters_code_and_seed():
    def identity(function=np.abs, trees=5, seed=0):
        return Estimator.of(
            "", make_pipeline(FunctionTransformer(function), RandomForestClassifier(trees)), seed
        ).identity

    others = [identity(trees=6), identity(seed=1), identity(lambda x: x + 1), identity(lambda x: x + 2)]
    assert len({identity(), identity(), *others}) == 5
