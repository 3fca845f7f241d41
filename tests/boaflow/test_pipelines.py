"""Ray Data's stages, inside a Ray that the caller started."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import boaflow
from boaflow.cli import main
from boaflow.pipeline import generation
from boaflow.pipeline.training_data import read_splits
from boaflow.settings import GenerateSettings
from flowcore.location import Location

pytestmark = pytest.mark.usefixtures("private_ray")


def computed(folder):
    return json.loads(Path(folder, "run.json").read_text())["computed"]


def test_counting_on_ray_equals_one_core_and_resumes(tmp_path):
    context = boaflow.random_context(110, 100)
    count, matrix = boaflow.count_concepts(context), boaflow.co_intent(context)
    assert boaflow.count_on_ray(context).concepts == count
    boaflow.count_on_ray(context, co_intent=True, work=tmp_path)
    first, second, *_ = tmp_path.glob("shards/*/*.parquet")
    first.unlink()
    second.write_bytes(second.read_bytes()[:50])
    resumed = boaflow.count_on_ray(context, co_intent=True, work=tmp_path)
    assert computed(tmp_path) == {"subtrees": 2}
    assert resumed.concepts == count
    np.testing.assert_array_equal(resumed.co_intent, matrix)

    changed = context.to_array()
    changed[0, 0] ^= True
    assert boaflow.count_on_ray(changed, co_intent=True, work=tmp_path).concepts == boaflow.count_concepts(changed)


def test_listing_through_a_work_folder_gives_the_same_file(tmp_path):
    boaflow.write_context(boaflow.random_context(300, 290), tmp_path / "a.cxt")
    command = ["concepts", str(tmp_path / "a.cxt"), "--min-support", "12", "--out"]
    assert main([*command, str(tmp_path / "alone.txt")]) == 0
    assert main([*command, str(tmp_path / "spread.txt"), "--work", str(tmp_path / "work")]) == 0
    assert computed(tmp_path / "work")["subtrees"] > 1
    assert (tmp_path / "spread.txt").read_bytes() == (tmp_path / "alone.txt").read_bytes()


def test_rules_through_a_work_folder_are_the_same_and_resume(tmp_path):
    boaflow.write_context(boaflow.random_context(300, 290), tmp_path / "a.cxt")
    rules = partial(boaflow.rules, tmp_path / "a.cxt", min_support=12, min_confidence=0.55)
    rules(tmp_path / "alone.txt")
    rules(tmp_path / "spread.txt", work=tmp_path / "work")
    next(tmp_path.glob("work/shards/*/*.parquet")).unlink()
    rules(tmp_path / "resumed.txt", work=tmp_path / "work")
    assert computed(tmp_path / "work") == {"subtrees": 1}
    assert len({(tmp_path / f"{name}.txt").read_bytes() for name in ("alone", "spread", "resumed")}) == 1
    assert (tmp_path / "alone.txt").stat().st_size > 10_000


@pytest.mark.slow
def test_a_large_lattice_is_ordered_and_measured_on_ray_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr("boaflow.pipeline.ordering._WORTH_RAY_CONCEPTS", 0)
    monkeypatch.setattr("boaflow.pipeline.lattice_run._SECONDS_BEFORE_RAY", 0)
    boaflow.write_context(context := boaflow.random_context(300, 290), tmp_path / "a.cxt")
    expected = boaflow.concept_lattice(context, 12)
    for is_first in (True, False):
        run = boaflow.draw_lattice(tmp_path / "a.cxt", tmp_path / "out", min_support=12)
        np.testing.assert_array_equal(run.edges, expected.edges)
        np.testing.assert_array_equal(run.concepts["stability"], expected.stability)
        assert [count > 0 for count in computed(tmp_path / "out").values()] == [is_first] * 2


def test_the_default_set_is_the_papers_and_its_labels_follow_the_definition(tmp_path, definition):
    job = Path(__file__).parents[2] / "jobs" / "generate-contexts.yaml"
    assert GenerateSettings.load(job, out="a") == GenerateSettings.load(out="a")
    made = boaflow.generate(tmp_path)
    contexts = pd.read_parquet(tmp_path / "contexts.parquet")
    sizes = contexts.groupby(["split", "objects", "attributes"]).size().groupby("split").agg(list)
    assert sizes.to_dict() == {"train": [900] * 5, "dev": [100] * 5, "test": [200] * 5}
    assert contexts["density"].mean() == pytest.approx(0.3, abs=0.003)
    assert not contexts.query("objects > 5")["table"].map(bytes).duplicated().any()
    assert "6,000 contexts (4,500 train, 500 dev, 1,000 test)" in Path(made.report).read_text()
    for row in contexts.iloc[::47].itertuples():
        truth = definition(row.table.reshape(row.objects, row.attributes))
        assert (row.concepts, row.estimated) == (len(truth.concepts), False)
        assert sorted(map(tuple, row.intents)) == sorted(intent for _, intent in truth.concepts)
        np.testing.assert_allclose(row.co_intent, truth.co_intent.ravel(), rtol=1e-6)

    more = pd.read_parquet(f"{boaflow.generate(tmp_path, test=1010).out}/contexts.parquet")
    assert computed(tmp_path) == {"contexts": 10}
    pd.testing.assert_frame_equal(more[:6000].drop(columns="intents"), contexts.drop(columns="intents"))


def test_large_lattices_lose_their_intents_and_then_say_that_they_are_estimated(tmp_path):
    made = boaflow.generate(tmp_path, train=0, test=3, size=["30x30", "120x120", "500x500"])
    contexts = pd.read_parquet(tmp_path / "contexts.parquet")
    assert contexts["intents"].isna().tolist() == [False, True, True]
    assert (
        contexts["estimated"].tolist() == (contexts["concepts_low"] < contexts["concepts_high"]).tolist() == [0, 0, 1]
    )
    middle = contexts["table"][1].reshape(120, 120)
    assert contexts["concepts"][1] == boaflow.count_concepts(middle)
    np.testing.assert_allclose(contexts["co_intent"][1], boaflow.co_intent(middle).ravel(), rtol=1e-6)
    assert "The labels of 1 are estimated" in repr(made)


def test_a_large_set_is_a_folder_of_parts_with_the_same_rows(tmp_path, monkeypatch):
    options = {"train": 1200, "test": 0, "size": "6x6"}
    whole = pd.read_parquet(f"{boaflow.generate(tmp_path, **options).out}/contexts.parquet")
    monkeypatch.setattr(generation, "_BYTES_PER_PART", 1)
    boaflow.generate(tmp_path, **options)
    assert len(list((tmp_path / "contexts.parquet").iterdir())) == 4
    in_parts = pd.read_parquet(tmp_path / "contexts.parquet")
    pd.testing.assert_frame_equal(*(table.drop(columns="intents") for table in (in_parts, whole)))
    assert len(read_splits([Location.of(tmp_path)])[0][0].tables) == 1080


def test_a_job_of_wide_contexts_holds_few_of_their_matrices_at_once():
    settings = GenerateSettings(out="", size="5x2000")
    job = generation._jobs(settings).values[0]
    assert (job.stop - job.start) * 4 * 2000**2 < 2**30
    assert next(generation._make(settings, job)).nbytes < 2**26
