"""A run's mapped stages: Ray started if there is work, the time recorded, and one progress bar."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa

from flowcore.mapping import map_jobs
from flowcore.progress import progress_bar
from flowcore.run_folder import RunFolder
from flowcore.shards import Shards, digest

Job = TypeVar("Job")


def map_stage(
    run: RunFolder, name: str, work: Callable[[Job], int], jobs: Sequence[Job], total: int, unit: str, **placement: Any
) -> None:
    """`work` stores its own results, and returns how many of the `total` units it did."""
    if jobs:
        run.start_ray()
        with run.stage(name.partition(" (")[0]), progress_bar(name, total, unit) as bar:
            for done in map_jobs(work, jobs, **placement):
                bar.update(done)


def _store(work: Callable[[Job], pa.Table], shards: Shards, size: Callable[[Job], int], job: Job) -> int:
    rows = work(job)
    shards.write(rows.append_column("key", pa.repeat(digest(job), len(rows))))
    return size(job)


def fill_shards(
    run: RunFolder,
    name: str,
    shards: Shards,
    work: Callable[[Job], pa.Table],
    jobs: Sequence[Job],
    unit: str,
    size: Callable[[Job], int] = lambda job: 1,
) -> Mapping[str, Job]:
    """Give each job a shard of its rows, unless it has one. Returns the jobs by their keys."""
    by_key = {digest(job): job for job in jobs}
    missing = [by_key[key] for key in shards.missing(by_key)]
    total = sum(map(size, missing))
    run.count(**{unit: total})
    map_stage(run, name, partial(_store, work, shards, size), missing, total, unit)
    return by_key
