import time

import pytest
import ray

from flowcore.errors import RunError, UserError
from flowcore.location import Location
from flowcore.mapping import map_jobs
from flowcore.ray_session import ray_session
from flowcore.tuning import run_trials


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
