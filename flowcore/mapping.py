"""Map a function over jobs with Ray Data."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import pyarrow as pa
from threadpoolctl import threadpool_limits

from flowcore.errors import RunError, UserError, first_line

Job = TypeVar("Job")
Result = TypeVar("Result")

# Ray Data would retry for ever a job that kills its worker.
_RETRIES = 3


def _one_value(value: object) -> pa.Table:
    return pa.table({"value": pa.array([pickle.dumps(value)], pa.large_binary())})


class _Worker:
    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.work = work

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        for job in block["value"].to_pylist():
            try:
                with threadpool_limits(1):
                    result = self.work(pickle.loads(job))
            except UserError as error:
                result = error
            yield _one_value(result)


@contextmanager
def worker_failures() -> Iterator[None]:
    """Report a worker's failure in one line."""
    from ray.exceptions import RayError

    try:
        yield
    except RayError as error:
        cause: BaseException = error
        while deeper := getattr(cause, "cause", None) or cause.__cause__:
            cause = deeper
        raise RunError(f"a worker failed: {type(cause).__name__}: {first_line(cause)}") from error


def map_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], gpus: int | None = 0, retries: int = _RETRIES
) -> Iterator[Result]:
    """Yield `work(job)` for every job, in the order of finishing. Jobs start in the order given.

    A job has one core and one thread, or one of `gpus` GPUs; None takes all that there are or come.
    CPU jobs are tasks, not actors, so that
    other work can share the cores; what is costly to load belongs in a per-process cache.
    """
    import ray.data

    if not jobs:
        return
    dataset = ray.data.from_arrow([_one_value(job) for job in jobs])
    dataset.context.enable_progress_bars = False
    dataset.context.print_on_execution_start = False
    # Results are small, so there is nothing to hold back; and with backpressure, one of two cores stood idle.
    dataset.context.set_config("backpressure_policies.enabled", [])
    blocks = {"batch_size": 1, "batch_format": "pyarrow"}
    if gpus != 0:
        pool = ray.data.ActorPoolStrategy(min_size=1, max_size=gpus)
        placement = {"num_gpus": 1, "num_cpus": 0, "max_restarts": -1, "max_task_retries": retries}
        mapped = dataset.map_batches(_Worker, fn_constructor_args=(work,), compute=pool, **blocks, **placement)
    else:
        worker = _Worker(work)
        mapped = dataset.map_batches(
            lambda block: (yield from worker(block)), num_cpus=1, max_retries=retries, **blocks
        )
    with worker_failures():
        for block in mapped.iter_batches(prefetch_batches=0, **blocks):
            for result in map(pickle.loads, block["value"].to_pylist()):
                if isinstance(result, UserError):
                    raise result
                yield result
