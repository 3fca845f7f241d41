import os
import time
from functools import partial

import pyarrow as pa
import pytest
import ray

from flowcore.cluster import check_demand
from flowcore.errors import RunError, UserError
from flowcore.isolation import RETRIES, Isolated
from flowcore.location import Location
from flowcore.mapping import map_jobs
from flowcore.ray_session import ray_session
from flowcore.run_folder import open_run
from flowcore.settings import Settings
from flowcore.shards import Shards
from flowcore.team import train_together
from flowcore.tuning import run_trials
from tdaflow.corpus.documents import as_document
from tdaflow.corpus.records import Record
from tdaflow.encoders import find_encoder
from tdaflow.pipeline.clouds import embed_documents


@pytest.fixture(scope="module", autouse=True)
def ray_with_a_logical_gpu():
    with ray_session(cpus=2, gpus=1):
        yield


def test_gpu_jobs_are_each_given_a_gpu():
    assert sorted(map_jobs(lambda job: (job, len(ray.get_gpu_ids())), range(3), gpus=1)) == [(0, 1), (1, 1), (2, 1)]


def test_every_job_is_done_once_and_both_cores_work_at_once(tmp_path):
    def work(number):
        """Jobs 2k and 2k + 1 can only finish if they run at the same time."""
        (tmp_path / str(number)).touch()
        deadline = time.monotonic() + 60
        while not (tmp_path / str(number ^ 1)).exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return number

    assert sorted(map_jobs(work, range(2))) == [0, 1]
    for file in tmp_path.iterdir():
        file.unlink()
    assert sorted(map_jobs(work, [3, 2])) == [2, 3]


def test_a_users_mistake_found_by_a_worker_keeps_its_message():
    def work(job):
        raise UserError("mend this")

    with pytest.raises(UserError, match=r"^mend this$"):
        list(map_jobs(work, [1]))


def test_a_failed_job_fails_the_map():
    with pytest.raises(RunError, match="ZeroDivisionError"):
        list(map_jobs(lambda number: 1 / number, [1, 0]))


def test_a_failed_trial_fails_the_grid_and_leaves_no_pickles(tmp_path):
    with pytest.raises(RunError, match="ZeroDivisionError"):
        run_trials(lambda trial, shared: {"ratio": shared / trial}, [1, 0], 4, Location.of(tmp_path / "tune"), print)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_trial_that_tune_gives_up_on_after_its_workers_died_is_run_again(tmp_path):
    def work(trial, deaths):
        if trial == "unlucky" and len(list(tmp_path.glob("death*"))) < deaths:
            (tmp_path / f"death {os.getpid()}").touch()
            os._exit(1)
        return {"done": 1}

    nodes = []
    run_trials(work, ["lucky", "unlucky"], 4, Location.of(tmp_path / "tune"), nodes.append)
    assert len(nodes) == 2


def test_items_that_raise_or_kill_are_recorded_and_the_rest_of_their_batch_is_done(tmp_path):
    def inverses(items):
        if "kills" in items:
            os._exit(1)
        return pa.table({"key": list(items), "inverse": [1 / number for number in items.values()]})

    store = Isolated(Shards(Location.of(tmp_path / "results")), Location.of(tmp_path / "marks"))
    batches = [{"a": 1, "raises": 0, "b": 2}, {"c": 4, "kills": 1, "d": 8}]
    list(map_jobs(partial(store.do, inverses), batches, retries=RETRIES))
    assert store.results.in_order(list("abcd"))["inverse"].to_pylist() == [1, 0.5, 0.25, 0.125]
    assert store.reasons(["a", "raises", "kills"]) == {
        "raises": "ZeroDivisionError: division by zero",
        "kills": "it killed its worker twice",
    }
    with pytest.raises(ZeroDivisionError):  # when all fail, none is to blame
        store.do(inverses, {"e": 0, "f": 0})
    assert store.missing(["a", "kills", "e"]) == ["e"]


@pytest.mark.slow
def test_embedding_asks_for_the_clusters_gpus(tmp_path):
    """The GPU is only a logical one, so the encoder that is placed on it computes on the processor."""
    minilm = find_encoder("minilm")

    class Source:
        fingerprint = "placed"

        def load(self, device):
            (tmp_path / "placement").write_text(f"{device} {len(ray.get_gpu_ids())}")
            return minilm.load("cpu")

    document = as_document(Record("a", "One. Two. Three. Four."), 4, None)
    with open_run(tmp_path / "out", "test", Settings(), []) as run:
        assert embed_documents(run, "placed", Source(), {document.key: document}, None).missing([document.key]) == []
    assert (tmp_path / "placement").read_text() == "cuda 1"


@pytest.mark.slow
def test_a_training_worker_is_given_a_gpu(tmp_path):
    def work(member):
        (tmp_path / "placement").write_text(f"{member.device} {len(ray.get_gpu_ids())}")

    train_together(work, 1, True, Location.of(tmp_path / "scratch"), lambda: None)
    assert (tmp_path / "placement").read_text() == "cuda 1"


def test_an_autoscalers_limit_counts_as_capacity(monkeypatch):
    check_demand("GPU", 1, "--gpus")
    with pytest.raises(UserError, match="--gpus is 4, but the cluster has 1 GPUs at most"):
        check_demand("GPU", 4, "--gpus")
    monkeypatch.setattr(ray._private.state.state, "get_max_resources_from_cluster_config", lambda: {"GPU": 4})
    check_demand("GPU", 4, "--gpus")
