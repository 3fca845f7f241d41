"""A corpus that is a Python object reads as the same corpus in a file does."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

import tdaflow
from flowcore.errors import UserError

CLOUDS = [np.random.default_rng(size).normal(size=(size, 3)) for size in (9, 12, 15, 10)]


def contents(described, task):
    return (
        described.used.ids.to_pylist(),
        described.used.keys("text_key").tolist(),
        task.labels[0].classes,
        task.identity,
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.assign(odd=[object(), 1] * 20, when=pd.period_range("2020", periods=40)),
        lambda frame: frame.set_index("id").astype({"label": "category", "text": object}),
        lambda frame: frame.set_index("id").rename_axis(None),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_dict("list"),
        pa.Table.from_pandas,
        lambda frame: pl.DataFrame(frame).cast({"label": pl.Categorical}),
    ],
)
def test_a_table_in_memory_equals_its_file(essays, tmp_path, read_documents, convert):
    essays.to_csv(tmp_path / "a.csv", index=False)
    assert contents(*read_documents(convert(essays), True)) == contents(*read_documents(tmp_path / "a.csv", True))


@pytest.mark.parametrize("convert", [list, tuple, np.array, iter, pd.Series, pa.array])
def test_a_list_of_texts_takes_its_labels_apart(essays, tmp_path, read_documents, convert):
    essays[["text", "label"]].to_csv(tmp_path / "a.csv", index=False)
    found = read_documents(convert(essays["text"].tolist()), True, labels=convert(essays["label"].tolist()))
    assert contents(*found) == contents(*read_documents(tmp_path / "a.csv", True))


def test_a_hugging_face_dataset_keeps_its_order_and_its_class_names(essays, read_documents):
    import datasets  # which takes a second

    dataset = datasets.Dataset.from_pandas(essays).class_encode_column("label").shuffle(seed=0).select(range(30))
    same = essays.set_index("id").loc[list(dataset["id"])]
    assert contents(*read_documents(dataset, True)) == contents(*read_documents(same, True))
    with pytest.raises(UserError, match="has the splits train, test; give one"):
        read_documents(dataset.train_test_split())


@pytest.mark.parametrize(
    "corpus", [CLOUDS, [cloud.tolist() for cloud in CLOUDS], pd.DataFrame({"vector": CLOUDS}), pd.Series(CLOUDS)]
)
def test_a_list_of_clouds_is_a_corpus_of_vectors(read_documents, corpus):
    documents = read_documents(corpus).used
    assert documents.ids.to_pylist() == ["row 1", "row 2", "row 3", "row 4"]
    assert documents.points.tolist() == list(map(len, CLOUDS))
    stored = np.concatenate(documents.rows.read(["cloud"])[0].to_pylist())
    np.testing.assert_allclose(stored, np.concatenate(CLOUDS).ravel(), rtol=1e-6)


def test_labels_with_an_index_follow_the_corpuss(essays, read_documents):
    shuffled, by_id = essays.sample(frac=1, random_state=0), essays.set_index("id")
    for corpus, labels in [
        (shuffled["text"], essays["label"]),
        (dict(by_id["text"][shuffled["id"]]), dict(by_id["label"])),
    ]:
        (label,) = read_documents(corpus, True, labels=labels)[1].labels
        assert [label.classes[code] for code in label.codes] == shuffled["label"].tolist()


def test_what_is_missing_from_a_list_is_accounted_for(read_documents):
    for corpus, reason in [(["A. B! C? So on. Go.", None], "no text"), ([CLOUDS[0], []], "no vectors")]:
        assert read_documents(corpus, min_sentences=2).documents.table()["reason"].to_pylist() == ["", reason]


@pytest.mark.parametrize(
    ("corpus", "labels", "message"),
    [
        ([], None, "the given list: holds no documents"),
        (["One.", "Two."], [1], "has 2 rows and 1 values of 'label'"),
        ([Path("a.csv")], None, "give files as a folder or a glob"),
        (CLOUDS[0], None, "neither a text nor a cloud"),
        ([CLOUDS[0], CLOUDS[1][:, :2]], None, "has 2 numbers, and the first 3"),
        (pd.DataFrame({"body": ["One."]}), None, "^the given DataFrame: no column 'text'"),
        ([("One.", "a")], None, "any labels as `labels`"),
        (pd.Series(["One.", "Two."], [5, 7]), pd.Series(["a", "b"]), "index of `labels` does not fit"),
        ([{"text": {"body": "One."}}], None, "column 'text' holds objects"),
        (7, None, "is no corpus"),
        ("a.csv", "stars", "to name a column, give `label`"),
    ],
)
def test_a_mistaken_corpus_is_named(read_documents, corpus, labels, message):
    with pytest.raises(UserError, match=message):
        read_documents(corpus, labels=labels)


@pytest.mark.parametrize(
    "vectoriser",
    [
        tdaflow.PersistenceImage(4),
        tdaflow.PersistenceLandscape(5, 2),
        tdaflow.BettiCurve(),
        tdaflow.PersistenceEntropy(),
    ],
)
def test_transformers_give_data_frames_that_keep_the_index(vectoriser):
    frame = pd.DataFrame({"cloud": CLOUDS, "size": list(map(len, CLOUDS))}, list("dcba"))
    shapes = make_pipeline(tdaflow.RipsPersistence("euclidean", degree=0), vectoriser)
    plain = clone(shapes).fit_transform(frame["cloud"])
    both = ColumnTransformer([("shape", clone(shapes), "cloud")], remainder="passthrough").set_output(
        transform="pandas"
    )
    found = clone(both).fit_transform(frame)
    assert found.index.tolist() == list("dcba")
    assert found.columns[0] == f"shape__{type(vectoriser).__name__.lower()}0"
    np.testing.assert_array_equal(found, np.column_stack([plain, frame["size"]]))
    np.testing.assert_array_equal(clone(shapes).set_output(transform="pandas").fit_transform(CLOUDS), plain)
