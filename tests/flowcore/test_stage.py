"""Stages, on a real Ray. Its GPU is only a logical one."""

import json
import os
import threading
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import ray
import torch

import boaflow
import tdaflow
from flowcore.cluster import cancel_unfinished, free_memory
from flowcore.demand import require
from flowcore.devices import best_device
from flowcore.digests import digest
from flowcore.errors import RunError, UserError
from flowcore.items import ListedItems, StoredItems
from flowcore.location import Location
from flowcore.ray_session import ray_session
from flowcore.run_folder import open_run
from flowcore.settings import Settings
from flowcore.shards import ABSENT, KEY, Shards
from flowcore.stage import ON_DRIVER, Resources, Stage
from flowcore.worker_group import run_worker_group

TUNE = Resources(tune=True)


@pytest.fixture(scope="module", autouse=True)
def ray_with_a_logical_gpu():
    with ray_session(cpus=2, gpus=1):
        yield


def keys_of(values):
    return np.array(list(map(digest, values)), KEY)


@pytest.fixture
def each(tmp_path):
    """Apply a function to listed values in one run. Returns its results, and how many were computed."""

    def apply(function, values, resources=None, version="1", settings=None, **sizes):
        def rows(value):
            return pa.table({"result": [function(value)]})

        stage = Stage("test", "test", version, settings, rows, resources or Resources(), counted_as="done")
        with open_run(tmp_path / "out", "test", Settings(), []) as run:
            results = [table[0][0].as_py() for table in stage.run(run, ListedItems(values, **sizes)).tables()]
        return results, json.loads((tmp_path / "out" / "run.json").read_text())["computed"]["done"]

    return apply


@pytest.fixture
def in_batches(tmp_path):
    """Apply a function to batches of stored numbers. Returns its results, the failures, and how many were computed."""

    def apply(function, numbers, per_job=10, **options):
        keys, source = keys_of(numbers), Shards(Location.of(tmp_path / "numbers"))
        source.write(keys, pa.table({"number": numbers}))
        items = StoredItems(keys, source.locate(keys), ["number"], np.ones(len(keys), int), (per_job, per_job))

        def rows(batch):
            return pa.table({"result": function(batch["number"].to_pylist())})

        stage = Stage("test", "test", "1", None, rows, counted_as="done", skips_failures=True)
        with open_run(tmp_path / "out", "test", Settings(), []) as run:
            rows, failures = replace(stage, **options).run(run, items)
            results = rows[np.flatnonzero(rows.group_of != ABSENT)].read()[0].to_pylist()
        return results, failures, json.loads((tmp_path / "out" / "run.json").read_text())["computed"]["done"]

    return apply


def reserved_memory():
    return ray.get_runtime_context().get_assigned_resources().get("memory", 0)


def test_a_result_is_used_again_only_for_the_same_key_version_and_settings(each):
    assert each(abs, [-1, -2, -1], ON_DRIVER) == ([1, 2, 1], 2)
    assert each(abs, [-3, -2], ON_DRIVER) == ([3, 2], 1)
    assert each(str, [-3, -2], ON_DRIVER, version="2") == (["-3", "-2"], 2)
    assert each(float, [-3], ON_DRIVER, settings={"kind": "float"}) == ([-3.0], 1)


def test_work_is_found_by_key_however_it_was_batched(in_batches):
    assert in_batches(list, [5, 1, 2, 5, 3], per_job=2) == ([5, 1, 2, 5, 3], {}, 4)
    assert in_batches(list, [3, 9, 5, 1], per_job=3) == ([3, 9, 5, 1], {}, 1)


@pytest.mark.parametrize("kept", [0, 10, -10])
def test_a_truncated_shard_counts_as_absent(each, tmp_path, kept):
    each(abs, [-1], ON_DRIVER)
    (file,) = tmp_path.glob("out/shards/*/*.parquet")
    file.write_bytes(file.read_bytes()[:kept])
    assert each(abs, [-1], ON_DRIVER) == ([1], 1)


@pytest.fixture
def usable_gpu(monkeypatch):
    """Have the driver believe that torch can use the logical GPU."""
    monkeypatch.setattr("flowcore.run_folder.usable_gpus", lambda: {"cuda"})


@pytest.mark.usefixtures("usable_gpu")
def test_gpu_jobs_are_each_given_a_gpu(each):
    assert each(lambda job: len(ray.get_gpu_ids()), range(3), Resources(gpus=1))[0] == [1, 1, 1]


def test_both_cores_work_at_once(each, tmp_path):
    def work(number):
        """Jobs 2k and 2k + 1 can only finish if they run at the same time."""
        (tmp_path / str(number)).touch()
        deadline = time.monotonic() + 60
        while not (tmp_path / str(number ^ 1)).exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return number

    assert each(work, [0, 1])[0] == [0, 1]
    assert each(work, [3, 2])[0] == [3, 2]


def test_a_users_mistake_found_by_a_worker_keeps_its_message(each, in_batches):
    def refuse(*job):
        raise UserError("mend this")

    with pytest.raises(UserError, match=r"^mend this$"):
        each(refuse, [1])
    with pytest.raises(UserError, match=r"^mend this$"):
        in_batches(list, [1], prepare=refuse)


@pytest.mark.parametrize("resources", [Resources(), TUNE])
def test_a_failed_job_fails_the_run_with_its_traceback_in_the_log_and_leaves_no_pickles(each, tmp_path, resources):
    with pytest.raises(RunError, match="ZeroDivisionError"):
        each(lambda number: 1 / number, [1, 0], resources)
    assert "1 / number" in (tmp_path / "out" / "ray.log").read_text()
    assert {file.suffix for file in tmp_path.glob("out/shards/**/*.*")} <= {".parquet"}


@pytest.mark.slow
@pytest.mark.parametrize("resources", [Resources(), Resources(gpus=1), TUNE])
@pytest.mark.usefixtures("usable_gpu")
def test_a_job_whose_workers_die_four_times_is_still_done(each, tmp_path, resources):
    def work(job):
        if job == "unlucky" and len(list(tmp_path.glob("death*"))) < 4:
            (tmp_path / f"death {os.getpid()}").touch()
            os._exit(1)
        return job

    assert each(work, ["unlucky", "lucky"], resources)[0] == ["unlucky", "lucky"]


def test_a_failed_run_leaves_no_jobs_running_while_its_error_is_kept(each):
    with pytest.raises(RunError) as kept:
        each(lambda number: time.sleep(0.2) or 1 / (number - 2), range(100))
    assert "ZeroDivisionError" in str(kept.value)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("StreamingExecutor")]


def test_failing_items_are_skipped_alone_and_only_a_refused_one_stays_skipped(in_batches):
    def fragile(numbers):
        if 3 in numbers:
            os._exit(1)
        if 5 in numbers:
            raise UserError("five is refused; give another")
        if 7 in numbers:
            np.empty(2**50)
        return [10 // number for number in numbers]

    reasons = {0: "ZeroDivisionError: division by zero", 3: "it killed its worker twice"}
    reasons |= {5: "five is refused", 7: "out of memory"}
    assert in_batches(fragile, range(8), per_job=2) == ([10, 5, 2, 1], reasons, 8)
    assert in_batches(list, range(8)) == ([0, 10, 5, 3, 2, 1, 7], {5: "five is refused"}, 3)


def test_a_job_that_runs_out_of_memory_is_cut_up_and_its_largest_item_gets_a_whole_node(in_batches):
    def hungry(numbers):
        if len(numbers) > 2 or (19 in numbers and not reserved_memory()):
            raise MemoryError
        return [reserved_memory() / 1] * len(numbers)

    assert in_batches(hungry, range(20), per_job=20)[:2] == ([0] * 19 + [free_memory("CPU")], {})


def test_many_jobs_may_run_out_of_memory_at_first(in_batches):
    def hungry(numbers):
        if len(numbers) > 1:
            raise MemoryError
        return numbers

    assert in_batches(hungry, range(24), per_job=2)[:2] == (list(range(24)), {})


def test_the_driver_leaves_to_ray_what_it_has_no_memory_for(each):
    driver = os.getpid()

    def is_on_driver(job):
        if job == "hungry" and os.getpid() == driver:
            raise MemoryError
        return os.getpid() == driver

    assert each(is_on_driver, ["small", "hungry"], ON_DRIVER)[0] == [True, False]
    assert each(is_on_driver, ["large"], ON_DRIVER, memory=[2**30])[0] == [False]


@pytest.mark.timeout(90)
def test_a_job_does_not_wait_for_memory_that_somebody_else_holds(each):
    class Holder:
        def ready(self):
            time.sleep(0.5)

    whole, holder = free_memory("CPU"), ray.remote(num_cpus=0, memory=10**7)(Holder).remote()
    try:
        ray.get(holder.ready.remote())
        assert each(lambda job: reserved_memory() / 1, [0], memory=[1e15])[0] == [whole - 10**7]
    finally:
        ray.kill(holder)


def test_memory_is_reserved_for_large_items_up_to_a_whole_node(each):
    reserved, _ = each(lambda job: reserved_memory() / 1, range(3), memory=[1e6, 0.7 * 2**30, 1e15])
    assert reserved == [0, min(2**30, free_memory("CPU")), free_memory("CPU")]


@pytest.mark.parametrize(("good", "message"), [(0, "failed 2 times: Zero"), (9, "over 10 items failed: Zero")])
def test_when_many_items_fail_the_fault_is_not_theirs(in_batches, good, message):
    with pytest.raises(RunError, match=message):
        in_batches(lambda numbers: [1 / (number < good) for number in numbers], range(20 if good else 2))


@pytest.mark.slow
def test_a_gpu_that_torch_cannot_use_leaves_embedding_and_training_to_the_cores(tmp_path):
    pd.DataFrame({"text": ["One. Two. Three. Four."]}).to_csv(tmp_path / "a.csv")
    assert "1 were used" in tdaflow.features(tmp_path / "a.csv", tmp_path / "features", prefix="say: ").summary
    assert json.loads((tmp_path / "features" / "run.json").read_text())["prefixes"] == {"minilm": "say: "}
    boaflow.generate(tmp_path / "set", train=40, test=0, size="6x6")
    boaflow.train(tmp_path / "model", model="paper", data=tmp_path / "set", epochs=1, workers=1)
    devices = [json.loads((tmp_path / out / "run.json").read_text())["devices"] for out in ("features", "model")]
    assert devices == [{"embed": best_device()}, {"train": "cuda" if best_device() == "cuda" else "cpu"}]


@pytest.mark.slow
def test_a_training_worker_holds_its_gpu_and_uses_it_only_if_torch_can(tmp_path):
    def work(worker):
        (tmp_path / "placement").write_text(f"{torch.ones(1, device=worker.device).item()} {len(ray.get_gpu_ids())}")

    run_worker_group(work, 1, True, Location.of(tmp_path / "scratch"), lambda: None)
    assert (tmp_path / "placement").read_text() == "1.0 1"


def test_a_private_ray_refuses_at_once_what_it_lacks():
    require("GPU", 1, "--gpus")
    with pytest.raises(UserError, match="--gpus is 4, but the cluster has 1 GPU at most"):
        require("GPU", 4, "--gpus")


def test_a_task_that_has_just_finished_can_be_cancelled_and_a_running_one_stops():
    sleep = ray.remote(num_cpus=1, max_retries=0)(lambda seconds: time.sleep(seconds))
    for _ in range(200):  # `ray.cancel` itself ends the process within some dozens
        ray.wait([task := sleep.remote(0.002)])
        cancel_unfinished([task], force=True)
        assert ray.get(task) is None
    cancel_unfinished([task := sleep.remote(300)], force=True)
    with pytest.raises((ray.exceptions.TaskCancelledError, ray.exceptions.WorkerCrashedError)):
        ray.get(task, timeout=60)
