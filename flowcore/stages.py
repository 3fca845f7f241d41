"""A run's mapped stages: Ray started if there is work, the time and the nodes recorded, and one progress bar."""

import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa

from flowcore.cluster import check_visible, node_name
from flowcore.digests import digest
from flowcore.location import Location
from flowcore.mapping import map_jobs
from flowcore.progress import progress_bar
from flowcore.ray_session import has_cluster
from flowcore.run_folder import RunFolder
from flowcore.shards import Shards

Job = TypeVar("Job")
_SECONDS_HERE = 2


def _on_a_node(work: Callable[[Job], int], witness: Location, job: Job) -> tuple[str, int]:
    check_visible([witness])  # the node may have joined since the run checked
    return node_name(), work(job)


def map_stage(
    run: RunFolder,
    name: str,
    work: Callable[[Job], int],
    jobs: Sequence[Job],
    total: int,
    unit: str,
    kept: int = 0,
    **placement: Any,
) -> None:
    """`work` stores its own results, and returns how many of the `total` units it did. Earlier runs did `kept` more."""
    if not jobs:
        return
    run.start_ray()
    stage = name.partition(" (")[0]
    with run.stage(stage), progress_bar(name, total, unit) as bar:
        if kept:
            bar.set_postfix_str(f"{kept:,} kept")
        for node, done in map_jobs(partial(_on_a_node, work, run.witness), jobs, **placement):
            run.place(stage, node)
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
    tries_here: bool = False,
) -> Collection[str]:
    """Give each job a shard of its rows, unless it has one. Returns the jobs' keys.

    With `tries_here`, a private Ray is started only for what this process has not done in a moment.
    """
    by_key = {digest(job): job for job in jobs}
    missing = [by_key[key] for key in shards.missing(by_key)]
    total = sum(map(size, missing))
    run.count(**{unit: total})
    store, kept = partial(_store, work, shards, size), sum(map(size, jobs)) - total
    if tries_here and missing and not has_cluster():
        deadline = time.monotonic() + _SECONDS_HERE
        with run.stage(name):
            while missing and time.monotonic() < deadline:
                total -= store(missing.pop(0))
    map_stage(run, name, store, missing, total, unit, kept)
    return by_key.keys()
