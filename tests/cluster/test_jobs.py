"""Jobs on a real cluster of two one-CPU nodes, on loopback."""

import os
import re
import subprocess
from pathlib import Path

import psutil
import pytest

import boaflow

ROOT = Path(__file__).parents[2]
README = dict(re.findall(r"^(?=ray job submit .* -- (\w+))(.*)$", (ROOT / "README.md").read_text(), re.MULTILINE))


@pytest.fixture
def submit(cluster):
    def run(line, status=0, **variables):
        env = os.environ | cluster.variables | {name: str(value) for name, value in variables.items()}
        done = subprocess.run(line, shell=True, cwd=ROOT, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.mark.slow
def test_a_submitted_study_works_on_both_nodes_and_equals_the_local_one(
    submit, commands, corpus, tmp_path, record, assert_same_results
):
    output = submit(README["tdaflow"] + " --folds 3", CORPUS=corpus, OUT=tmp_path)
    assert "Skill, from 0 for a guess to 100: words" in output
    assert_same_results(tmp_path / "study", commands("study")[1])
    nodes = record(tmp_path / "study")["nodes"]
    assert len(nodes["embed"]) == len(nodes["classify"]) == 2


@pytest.mark.slow
def test_submitted_training_has_a_worker_on_each_node_and_gives_the_local_weights(
    submit, commands, tmp_path, record, assert_same_results
):
    words, expected = commands("train")
    submit(" ".join([README["boaflow"], *words[2:]]), OUT=tmp_path)
    assert_same_results(tmp_path / "model", expected)
    assert list(record(tmp_path / "model")["nodes"]["train"].values()) == [1, 1]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["generate", "ablate"])
def test_boaflows_mapped_jobs_equal_the_local_ones(submit, commands, tmp_path, record, assert_same_results, name):
    words, expected = commands(name)
    submit(f"ray job submit -- {' '.join(words)} --out {tmp_path}")
    assert_same_results(tmp_path, expected)
    assert len(record(tmp_path)["nodes"][name]) == 2


@pytest.mark.slow
def test_a_submitted_count_is_exact(submit, tmp_path, record):
    boaflow.write_context(context := boaflow.random_context(300, 300), tmp_path / "big.cxt")
    line = f"boaflow concepts {tmp_path}/big.cxt --work {tmp_path}/work --config count-concepts.yaml"
    assert str(boaflow.count_concepts(context)) in submit(f"ray job submit --working-dir jobs -- {line}").split()
    assert len(record(tmp_path / "work")["nodes"]["enumerate"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("out", ["runs/contexts", "$PWD/contexts"])
def test_a_folder_that_would_be_lost_with_the_job_is_refused(submit, out):
    output = submit('ray job submit --working-dir jobs -- sh -c "$LINE"', 1, LINE=f"boaflow generate --out {out}")
    assert "a submitted job's own folder is lost when it ends" in output


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path that differs between processes")
def test_a_folder_that_another_node_cannot_see_is_refused_before_any_work(launch, cluster):
    run = launch("boaflow", "generate", "--out", "/proc/self/cwd/out", cluster=cluster)
    assert re.fullmatch(r"boaflow: /proc/self/cwd/out: node \w+ cannot see it; .*\n", run.ends_with(2))
    assert not list(run.log.parent.rglob("*.parquet"))


@pytest.mark.slow
def test_a_need_that_the_cluster_can_never_meet_is_refused_before_any_work(launch, cluster, corpus, tmp_path):
    assert "2 CPUs at most" in launch(
        "boaflow", "train", "--workers", 3, "--out", tmp_path / "a", cluster=cluster
    ).ends_with(2)
    assert "0 GPUs at most" in launch(
        "tdaflow", "run", corpus, "--gpus", 1, "--out", tmp_path / "b", cluster=cluster
    ).ends_with(2)
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "stage", "shards"), [("long set", "generate", "contexts"), ("study", "classify", "scores")]
)
def test_a_node_that_joins_is_used_and_may_vanish_again(
    launch, cluster, commands, tmp_path, record, assert_same_results, name, stage, shards
):
    words, expected = commands(name)
    run = launch(*words, "--out", tmp_path, cluster=cluster)
    run.until_file(tmp_path, "shards/*/*.parquet")
    node = cluster.add_node()
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    run.worker("ray::ImplicitFunc" if name == "study" else "ray::MapBatches", raylet)
    done = len(run.until_file(tmp_path, pattern := f"shards/{shards}-*/*.parquet"))
    run.until(lambda: len(list(tmp_path.glob(pattern))) > done + (25 if name == "study" else 12))
    cluster.remove_node(node)
    run.ends_with(0)
    assert_same_results(tmp_path, expected)
    assert node.node_id[-8:] in record(tmp_path)["nodes"][stage]


@pytest.mark.slow
def test_the_dashboards_port_in_ray_address_is_named(launch, cluster, tmp_path):
    address = cluster.variables["RAY_API_SERVER_ADDRESS"].removeprefix("http://")
    run = launch("boaflow", "generate", "--out", tmp_path, cluster=cluster, RAY_ADDRESS=address)
    assert "a web server answers there" in run.ends_with(2)
