"""Each fault ends with an undisturbed run's result."""

import os
import shutil
import signal
import subprocess
from dataclasses import dataclass

import pandas as pd
import pytest

import tdaflow
from flowcore.ray_session import ray_session
from tdaflow.encoders import find_encoder, registry
from tdaflow.encoders.base import Encoder

slow = pytest.mark.slow
STAGES = {
    "generate": ["shards/contexts-*/*.parquet", ".*.running", "shards/scratch/*/*/*.parquet*"],
    "study": [f"shards/{stage}-*/*.parquet" for stage in ("clouds", "diagrams", "tfidf", "scores")]
    + ["shards/scratch/*/drafts/predictor.safetensors"],
    "train": ["model.json"],
    "ablate": ["shards/*/*.parquet"],
}


@slow
@pytest.mark.parametrize("name", STAGES)
def test_the_driver_is_killed_in_each_stage(launch, commands, tmp_path, assert_same_results, record, name):
    words, expected = commands(name)
    killed = []
    for pattern in STAGES[name]:
        killed.append(run := launch(*words, "--out", tmp_path))
        run.until_file(tmp_path, pattern)
        run.process.kill()
        run.ends_with(-signal.SIGKILL)
        assert record(tmp_path)["status"] == "unfinished"
    launch(*words, "--out", tmp_path).ends_with(0)
    assert_same_results(tmp_path, expected)
    assert sum(record(tmp_path)["computed"].values()) < sum(record(expected)["computed"].values())
    if name == "study":  # Ray's two agents spend a minute trying to tell the dead head, so one case waits for that
        assert [one for run in killed for one in run.survivors(90)] == []


@slow
@pytest.mark.parametrize(
    ("name", "pattern", "title"),
    [
        ("generate", "shards/*/*.parquet", "MapBatches"),
        ("study", "shards/clouds-*/*.parquet", "MapBatches"),
        ("study", "shards/scores-*/*.parquet", "ImplicitFunc"),
        ("train", "model.json", "RayTrainWorker"),
    ],
)
def test_a_worker_is_killed(launch, commands, tmp_path, assert_same_results, name, pattern, title):
    words, expected = commands(name)
    run = launch(*words, "--out", tmp_path)
    run.until_file(tmp_path, pattern)
    run.worker(f"ray::{title}").kill()
    run.ends_with(0)
    assert_same_results(tmp_path, expected)


@slow
@pytest.mark.parametrize("name", ["study", "train"])
def test_shards_and_checkpoints_are_truncated(launch, commands, tmp_path, assert_same_results, name):
    words, expected = commands(name)
    shutil.copytree(expected, out := tmp_path / "out")
    for folder in out.glob("shards/*-*"):
        file = min(folder.glob("*.*"))
        os.truncate(file, file.stat().st_size // 2)
    launch(*words, "--out", out).ends_with(0)
    assert_same_results(out, expected)


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@slow
@pytest.mark.parametrize("name", ["generate", "study"])
def test_the_disk_is_full(launch, commands, small_disk, assert_same_results, name):
    words, expected = commands(name)
    assert "No space left" in launch(*words, "--out", small_disk / "out").ends_with(1).splitlines()[-1]
    subprocess.run(["mount", "-o", "remount,size=500m", small_disk], check=True)
    launch(*words, "--out", small_disk / "out").ends_with(0)
    assert_same_results(small_disk / "out", expected)


@slow
def test_a_second_run_on_the_folder_is_refused_and_harms_nothing(launch, commands, tmp_path, assert_same_results):
    words, expected = commands("generate")
    first = launch(*words, "--out", tmp_path)
    first.until_file(tmp_path, "run.json")
    assert "another run is using it" in launch(*words, "--out", tmp_path).ends_with(2)
    first.ends_with(0)
    assert_same_results(tmp_path, expected)


@slow
@pytest.mark.parametrize(
    ("name", "pattern"), [("study", "shards/clouds-*/*"), ("study", "shards/scores-*/*"), ("train", "model.json")]
)
def test_ctrl_c_stops_within_seconds_and_leaves_no_process(
    launch, commands, tmp_path, assert_same_results, name, pattern
):
    words, expected = commands(name)
    run = launch(*words, "--out", tmp_path)
    run.until_file(tmp_path, pattern)
    run.process.send_signal(signal.SIGINT)
    run.process.wait(15)
    assert "interrupted" in run.ends_with(130)
    assert run.survivors() == []
    launch(*words, "--out", tmp_path).ends_with(0)
    assert_same_results(tmp_path, expected)


@slow
def test_a_finished_run_starts_no_ray_and_ten_new_documents_embed_ten(launch, commands, make_essays, tmp_path, record):
    words, expected = commands("study")
    shutil.copytree(expected, out := tmp_path / "out")
    launch(*words, "--out", out).ends_with(0)
    assert "start Ray" not in record(out)["seconds"]
    make_essays(220).to_csv(tmp_path / "more.csv", index=False)
    launch(*words[:2], tmp_path / "more.csv", *words[3:], "--out", out).ends_with(0)
    assert record(out)["computed"]["embedded"] == 10


@slow
def test_a_document_that_raises_and_one_that_kills_its_worker_are_skipped_and_tried_again(
    make_essays, tmp_path, monkeypatch, record
):
    minilm = find_encoder("minilm")

    class Fragile(Encoder):
        def __init__(self):
            self.real = minilm.load("cpu")

        def _encode_distinct(self, sentences):
            if (tmp_path / "mended").exists():
                return self.real.encode_and_flag(sentences)
            if "Kill." in sentences:
                os.kill(os.getpid(), signal.SIGKILL)
            if "Raise." in sentences:
                raise ValueError("bad luck")
            return self.real.encode_and_flag(sentences)

    @dataclass(frozen=True)
    class Source:
        fingerprint: str = "fragile"

        def load(self, device):
            return Fragile()

    monkeypatch.setitem(registry.FAMILIES, "fragile", lambda detail: Source())
    table = make_essays(30)
    table.drop([3, 5]).to_csv(tmp_path / "clean.csv", index=False)
    table.loc[[3, 5], "text"] += [" Raise.", " Kill."]
    table.to_csv(tmp_path / "all.csv", index=False)
    with ray_session(cpus=2, gpus=0):
        clean, hit = (
            tdaflow.features(tmp_path / f"{name}.csv", tmp_path / name, encoder="fragile") for name in ("clean", "all")
        )
    assert hit.documents.query("status == 'skipped'").set_index("id")["reason"].to_dict() == {
        "003": "fragile: ValueError: bad luck",
        "005": "fragile: it killed its worker twice",
    }
    assert "28 were used and 2 skipped" in hit.summary
    pd.testing.assert_frame_equal(*(pd.read_parquet(f"{one.out}/diagrams.parquet") for one in (clean, hit)), atol=1e-6)
    (tmp_path / "mended").touch()
    assert "30 were used and 0 skipped" in tdaflow.features(tmp_path / "all.csv", hit.out, encoder="fragile").summary
    assert record(hit.out)["computed"] == {"embedded": 2}
