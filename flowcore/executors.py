"""Run each of some jobs once, with Ray Data or Ray Tune. Neither retries: a job whose worker dies has no result."""

import pickle
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from flowcore.overrides import environment

Work = Callable[[Any], Any]
OnResult = Callable[[Any], object]
"""Is given each result as it arrives."""


def _one_value(value: object) -> pa.Table:
    return pa.table({"value": pa.array([pickle.dumps(value)], pa.large_binary())})


def _values_in(block_reference: Any) -> list[Any]:
    import ray

    with suppress(ray.exceptions.ObjectLostError):  # with its node, so its job counts as not done
        block = ray.get(block_reference)
        return list(map(pickle.loads, block["value"].to_pylist())) if len(block) else []
    return []


class _Mapper:
    def __init__(self, work: Work) -> None:
        self.work = work

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        for job in block["value"].to_pylist():
            yield _one_value(self.work(pickle.loads(job)))


@dataclass(frozen=True)
class RayData:
    """A job has one core, or one of `gpus` GPUs; None takes all that there are or come.

    CPU jobs are tasks, not actors, so that other work can share the cores. What is costly to load belongs in a
    per-process cache.
    """

    gpus: int | None = 0

    @property
    def resource(self) -> str:
        return "CPU" if self.gpus == 0 else "GPU"

    def run(self, work: Work, jobs: Sequence[Any], memory: int, on_result: OnResult) -> Generator[Any]:
        import ray.data

        dataset = ray.data.from_arrow([_one_value(job) for job in jobs])
        dataset.context.enable_progress_bars = False
        dataset.context.print_on_execution_start = False
        dataset.context.max_errored_blocks = -1  # each job is a block, so a dead worker loses no other
        # Results are small, so there is nothing to hold back; and with backpressure, one of two cores stood idle.
        # Without it, an autoscaler also sees every job that waits.
        dataset.context.set_config("backpressure_policies.enabled", [])
        blocks: dict[str, Any] = {"batch_size": 1, "batch_format": "pyarrow"}
        if self.gpus == 0:
            mapper, placement = _Mapper(work), {"num_cpus": 1, "max_retries": 0}
            mapped = dataset.map_batches(
                lambda block: (yield from mapper(block)), memory=memory or None, **blocks, **placement
            )
        else:
            pool = ray.data.ActorPoolStrategy(min_size=1, max_size=self.gpus, max_tasks_in_flight_per_actor=1)
            placement = {"num_gpus": 1, "num_cpus": 0, "max_restarts": -1, "max_task_retries": 0}
            mapped = dataset.map_batches(
                _Mapper, fn_constructor_args=(work,), compute=pool, memory=memory or None, **blocks, **placement
            )
        # Unlike iter_batches, this waits by polling, which a watchdog can end. The jobs stop when the iterator is
        # dropped, so it must have no name here.
        for bundle in mapped.iter_internal_ref_bundles():
            for result in chain.from_iterable(map(_values_in, bundle.block_refs)):
                on_result(result)
                yield result


@dataclass(frozen=True)
class RayTune:
    """Each job is a trial on one core.

    Tune's own records are pickles, and would hold a store's credentials. They stay on the driver, and are removed.
    """

    resource = "CPU"

    def run(self, work: Work, jobs: Sequence[Any], memory: int, on_result: OnResult) -> Generator[Any]:
        from ray import tune

        results = []

        def trainable(config: dict[str, int], work: Work, jobs: Sequence[Any]) -> dict[str, str]:
            return {"result": pickle.dumps(work(jobs[config["job"]])).hex()}

        class Collector(tune.Callback):
            def on_trial_complete(self, iteration: int, trials: object, trial: Any, **info: Any) -> None:
                results.append(pickle.loads(bytes.fromhex(trial.last_result["result"])))
                on_result(results[-1])

            def __reduce__(self) -> tuple[type, tuple[()]]:
                return tune.Callback, ()  # Tune pickles its callbacks, and a progress bar does not pickle

        # With its own handler, Tune would turn Ctrl-C into an early, successful return.
        options = {
            "TUNE_DISABLE_SIGINT_HANDLER": "1",
            "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
            "RAY_AIR_NEW_OUTPUT": "0",
        }
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as records, environment(**options):
            tune.Tuner(
                tune.with_resources(
                    tune.with_parameters(trainable, work=work, jobs=jobs), {"cpu": 1, "memory": memory}
                ),
                param_space={"job": tune.grid_search(list(range(len(jobs))))},
                tune_config=tune.TuneConfig(reuse_actors=True),
                run_config=tune.RunConfig(
                    name=Path(records).name, storage_path=records, verbose=0, callbacks=[Collector()]
                ),
            ).fit()
        yield from results


Executor = RayData | RayTune
