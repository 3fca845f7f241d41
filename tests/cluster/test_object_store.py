"""Inputs and results on s3://, against a server that the tests start on loopback."""

import signal
from pathlib import Path

import pytest
from moto.server import ThreadedMotoServer
from pyarrow import fs

from flowcore import locks
from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.overrides import environment


@pytest.fixture(scope="module", autouse=True)
def server():
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    address = f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_DEFAULT_REGION": "us-east-1"}
    with environment(AWS_ENDPOINT_URL=address, **keys):
        fs.S3FileSystem(endpoint_override=address, allow_bucket_creation=True).create_dir("bucket")
        yield
    moto.stop()


def fetched(uri, folder):
    source = Location.of(uri)
    for name in source.files():
        Path(folder, name).write_bytes((source / name).read_bytes())
    return folder


def test_a_second_run_is_refused_and_a_dead_runs_lease_lapses(monkeypatch):
    monkeypatch.setattr(locks, "_RENEWAL_SECONDS", 0.1)
    folder = Location.of("s3://bucket/locked")
    with locks.locked(folder), pytest.raises(UserError, match="another run"), locks.locked(folder):
        pass
    monkeypatch.setattr(locks, "_LAPSE_SECONDS", 1)
    (folder / ".leases" / "dead").write_bytes(b"never renewed")
    with locks.locked(folder):
        assert len((folder / ".leases").files()) == 1
    assert (folder / ".leases").files() == []


def test_a_bucket_that_does_not_exist_is_named(launch):
    assert (
        launch("boaflow", "generate", "--out", "s3://absent/run").ends_with(2).startswith("boaflow: s3://absent/run: ")
    )


@pytest.mark.slow
def test_a_study_reads_and_writes_there_from_two_nodes_and_resumes_after_a_kill(
    launch, cluster, commands, corpus, tmp_path, assert_same_results
):
    words, expected = commands("study")
    Location.of("s3://bucket/essays.csv").write_bytes(corpus.read_bytes())
    command = [*words[:2], "s3://bucket/essays.csv", *words[3:], "--out", "s3://bucket/study"]
    run, shards = launch(*command, cluster=cluster), Location.of("s3://bucket/study/shards")
    run.until(lambda: any(name.startswith("diagrams") for name in shards.files(recursive=True)))
    assert "another run" in launch(*command, cluster=cluster).ends_with(2)
    run.process.kill()
    run.ends_with(-signal.SIGKILL)
    launch(*command, cluster=cluster).ends_with(0)
    assert_same_results(fetched("s3://bucket/study", tmp_path), expected)
    launch(
        "tdaflow", "predict", "s3://bucket/study", corpus, "--limit", 3, "--out", "s3://bucket/new", cluster=cluster
    ).ends_with(0)
    assert "predictions.parquet" in Location.of("s3://bucket/new").files()


@pytest.mark.slow
def test_generating_and_training_there_give_the_local_weights(launch, cluster, commands, tmp_path, assert_same_results):
    launch(*commands("small set")[0], "--out", "s3://bucket/set", cluster=cluster).ends_with(0)
    words, expected = commands("train")
    launch(*words[:3], "s3://bucket/set", *words[4:], "--out", "s3://bucket/model", cluster=cluster).ends_with(0)
    assert_same_results(fetched("s3://bucket/model", tmp_path), expected)
