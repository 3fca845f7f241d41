"""A stage: find which items have no stored result, compute and store those, and say where all results are."""

import math
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from flowcore.cluster import cancel_unfinished, check_visible
from flowcore.demand import Need, require, require_a_core
from flowcore.devices import CPU
from flowcore.digests import digest
from flowcore.errors import UserError
from flowcore.executors import Executor, RayData, RayTune
from flowcore.items import Items, Job, ListedItems
from flowcore.location import Location
from flowcore.parquet import read_parquet
from flowcore.progress import SILENT_SECONDS, progress_bar
from flowcore.run_folder import RunFolder
from flowcore.scheduler import UNRESERVED_BYTES, Attempt, Scheduler, attempt
from flowcore.shards import ABSENT, Rows, Shards

_MOST_FAILED_SHARE, _FAILURES_ALWAYS_ALLOWED = 0.1, 10


class Resources(NamedTuple):
    """Where a stage's jobs run. By default, with Ray Data on one core each."""

    gpus: int | None = 0
    """Use this many GPUs instead. None means all. If torch can use none, the cores do the work."""
    tune: bool = False
    """Run the jobs as Ray Tune trials."""
    driver_seconds: float = 0
    """The driver works for this long before it starts Ray, which a small stage then never needs."""


ON_CORES, ON_DRIVER = Resources(), Resources(driver_seconds=math.inf)


class StageResult(NamedTuple):
    rows: Rows
    """Where each item's result is."""
    failures: dict[int, str]
    """Why some items have none, by their positions."""

    def tables(self) -> Iterator[pa.Table]:
        """Of listed items, each one's rows."""
        return map(read_parquet, self.rows.files())


@dataclass(frozen=True)
class Stage:
    """A stored result is used again only if its item's key and the stage's name, version and settings are the same."""

    name: str
    title: str
    """For the progress bar. Without any ending in brackets, it also names the stage in `run.json`."""
    version: str
    """From `code_version`."""
    settings: object
    """Everything else that shapes a result, as `digest` takes it. That includes the `identity` of earlier stages."""
    function: Callable[[Any], pa.Table | Iterable[pa.Table]]
    """Takes a listed item's value and gives its rows, or takes a table of stored items and gives a row for each."""
    resources: Resources = ON_CORES
    unit: str = "jobs"
    counted_as: str | None = None
    """The entry of `computed` in `run.json` that counts the items done."""
    skips_failures: bool = False
    """Whether a few stored items may fail without failing the run.

    One for which the function raises a `UserError` is refused for good. Any other is tried again by the next run.
    """
    prepare: Callable[[], object] = lambda: None
    """Called before each job. Its `UserError` is no item's fault, and ends the run."""
    is_kept: bool = True

    @classmethod
    def temporary(cls, title: str, function: Callable[[Any], Any], resources: Resources, unit: str) -> Stage:
        """A stage that each run does afresh, and whose results go when the run ends."""
        return cls(uuid.uuid4().hex, title, "", None, function, resources, unit, is_kept=False)

    @cached_property
    def identity(self) -> str:
        return digest(self.name, self.version, self.settings)

    def run(self, run: RunFolder, items: Items) -> StageResult:
        shards = self._shards(run)
        with run.timed(self._heading):
            stored, refusals = _look_up(shards, items.keys)
            missing = _missing(items.keys, stored, refusals)
            if self.counted_as:
                run.count(self.counted_as, items.count(missing))
            if not len(missing):
                return StageResult(stored, refusals)
            given_up = self._compute(run, items, missing, has_results=bool((stored.group_of != ABSENT).any()))
            stored, failures = _look_up(shards, items.keys)
            absent = np.flatnonzero(stored.group_of == ABSENT).tolist()
            return StageResult(stored, {place: failures.get(place) or given_up[items.keys[place]] for place in absent})

    @contextmanager
    def in_background(
        self, run: RunFolder, items: ListedItems, progress_file: Location | None = None
    ) -> Iterator[None]:
        """Start a stage of one long job, so that it takes one core while the block's stages have the others.

        A later `run` finds the result, or tries again if the job failed. The job may show its progress by
        keeping a byte in `progress_file` for each unit that it has done.
        """
        if not len(missing := _missing(items.keys, *_look_up(self._shards(run), items.keys))):
            yield
            return
        run.start_ray()
        require_a_core()
        import ray

        task = ray.remote(num_cpus=1, max_retries=0)(attempt).remote(self._work(run), (0, items.job(missing)))
        try:
            yield
            total, need = int(items.sizes.sum()), Need("CPU")
            with run.timed(self._heading), progress_bar(self.title, total, self.unit, SILENT_SECONDS) as bar:
                while not ray.wait([task], timeout=1)[0]:
                    run.folder.check_lease()
                    need.check()
                    bar.update((progress_file.size() or 0) - bar.n if progress_file else 0)
                bar.update(total - bar.n)
            with suppress(ray.exceptions.RayError):
                if (result := ray.get(task)).error is None:
                    run.note_job(self._heading, result.node, result.cpu_seconds)
        finally:
            cancel_unfinished([task], force=True)

    @property
    def _heading(self) -> str:
        return self.title.partition(" (")[0]

    def _shards(self, run: RunFolder) -> Shards:
        return Shards(run.stage_folder(self.name, self.identity) if self.is_kept else run.scratch / self.name)

    def _work(self, run: RunFolder) -> Callable[[Job], None]:
        return partial(_do_on_worker, self, self._shards(run), run.probe_file)

    def _executor(self, run: RunFolder) -> Executor:
        if self.resources.tune:
            return RayTune()
        if (gpus := self.resources.gpus) == 0:
            return RayData()
        require("GPU", gpus or 0, "--gpus")
        run.note_device(self._heading, min(run.gpus, default=CPU))
        return RayData(gpus if run.gpus else 0)

    def _compute_on_driver(self, run: RunFolder, items: Items, missing: np.ndarray) -> np.ndarray:
        """Returns what is left for Ray, which takes any item that needs much memory."""
        deadline = time.monotonic() + self.resources.driver_seconds
        with (
            progress_bar(self.title, int(items.sizes[missing].sum()), self.unit, SILENT_SECONDS) as bar,
            suppress(MemoryError),
        ):
            while len(missing) and time.monotonic() < deadline and items.memory_needed(missing[:1]) <= UNRESERVED_BYTES:
                _do(self, self._shards(run), items.job(missing[:1]))
                bar.update(int(items.sizes[missing[0]]))
                missing = missing[1:]
        return missing

    def _compute_in_processes(self, run: RunFolder, items: Items, missing: np.ndarray) -> None:
        from joblib import Parallel, delayed

        jobs = (delayed(_do)(self, self._shards(run), items.job(one)) for one in missing[:, None])
        done = Parallel(n_jobs=-1, batch_size=1, pre_dispatch="all", return_as="generator")(jobs)
        with progress_bar(self.title, int(items.sizes[missing].sum()), self.unit) as bar:
            for _, size in zip(done, items.sizes[missing].tolist(), strict=True):
                bar.update(size)

    def _compute(self, run: RunFolder, items: Items, missing: np.ndarray, has_results: bool) -> dict[bytes, str]:
        """Returns the reasons of the items that were given up, by key."""
        kept = int(items.sizes.sum() - items.sizes[missing].sum()) if has_results else 0
        missing = self._compute_on_driver(run, items, missing)
        if not len(missing):
            return {}
        if not run.uses_ray:
            self._compute_in_processes(run, items, missing)
            return {}
        run.start_ray()
        executor = self._executor(run)
        most_given_up = max(_FAILURES_ALWAYS_ALLOWED, int(_MOST_FAILED_SHARE * len(items.keys))) * self.skips_failures
        with progress_bar(self.title, int(items.sizes[missing].sum()), self.unit) as bar:

            def on_success(positions: np.ndarray, result: Attempt) -> None:
                run.folder.check_lease()
                run.note_job(self._heading, result.node, result.cpu_seconds)
                bar.update(int(items.sizes[positions].sum()))

            if kept:
                bar.set_postfix_str(f"{kept:,} kept")
            scheduler = Scheduler(
                self._work(run), items, executor, most_given_up, on_success, has_results, run.folder.check_lease
            )
            for _ in scheduler.run(missing):
                pass
        return {items.keys[position]: reason for position, reason in scheduler.given_up.items()}


def _refusals(shards: Shards) -> Shards:
    return Shards(shards.folder / "refused")


def _look_up(shards: Shards, keys: np.ndarray) -> tuple[Rows, dict[int, str]]:
    """The stored results, and by position the reasons of the items that were refused."""
    stored = shards.locate(keys)
    if not _refusals(shards).folder.files():
        return stored, {}
    refusals = _refusals(shards).locate(keys)
    positions = np.flatnonzero((refusals.group_of != ABSENT) & (stored.group_of == ABSENT))
    reasons = refusals[positions].read(["reason"])["reason"].to_pylist() if len(positions) else []
    return stored, dict(zip(positions.tolist(), reasons, strict=True))


def _missing(keys: np.ndarray, stored: Rows, refusals: dict[int, str]) -> np.ndarray:
    """The first position of each key that is still to do."""
    is_missing = stored.group_of == ABSENT
    is_missing[list(refusals)] = False
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    is_missing[order[1:][ordered[1:] == ordered[:-1]]] = False
    return np.flatnonzero(is_missing)


def _do_one_by_one(stage: Stage, shards: Shards, keys: np.ndarray, inputs: pa.Table) -> None:
    results, reasons = {}, {}
    for row in range(len(inputs)):
        try:
            results[row] = stage.function(inputs.slice(row, 1))
        except UserError as error:
            reasons[row] = str(error).partition(";")[0]  # the rest is advice for a caller of the library
    if results:
        shards.write(keys[list(results)], pa.concat_tables(results.values()))
    if reasons:
        _refusals(shards).write(keys[list(reasons)], pa.table({"reason": list(reasons.values())}))


def _do(stage: Stage, shards: Shards, job: Job) -> None:
    stage.prepare()
    inputs = job.load()
    try:
        shards.write(job.keys, stage.function(inputs))
    except UserError:
        if not stage.skips_failures:
            raise
        _do_one_by_one(stage, shards, job.keys, inputs)


def _do_on_worker(stage: Stage, shards: Shards, probe_file: Location, job: Job) -> None:
    check_visible([probe_file])  # the node may have joined since the run checked
    _do(stage, shards, job)
