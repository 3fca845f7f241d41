"""Run a grid of trials with Ray Tune."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from flowcore.cluster import node_name
from flowcore.errors import RunError
from flowcore.location import Location
from flowcore.mapping import worker_failures
from flowcore.ray_session import environment

Trial = TypeVar("Trial")
Shared = TypeVar("Shared")


def run_trials(
    work: Callable[[Trial, Shared], dict[str, float]],
    trials: Sequence[Trial],
    shared: Shared,
    scratch: Location,
    on_finish: Callable[[str], object],
    rounds: int = 3,
) -> None:
    """Call `work(trial, shared)` on one core each; it stores its results and returns its metrics.

    `on_finish` is given each trial's node.
    Tune's own records are pickles, so they go to `scratch` and are removed: resuming is the caller's job.
    """
    from ray import tune
    from ray.exceptions import RayTaskError

    finished: set[int] = set()

    def trainable(config: dict[str, int], trials: Sequence[Trial], shared: Shared) -> dict[str, Any]:
        with threadpool_limits(1):
            return work(trials[config["trial"]], shared) | {"node": node_name()}

    class Progress(tune.Callback):
        def on_trial_complete(self, iteration: int, trials: object, trial: Any, **info: Any) -> None:
            finished.add(trial.config["trial"])
            on_finish(trial.last_result["node"])

        def __reduce__(self) -> tuple[type, tuple[()]]:
            return tune.Callback, ()  # Tune pickles its callbacks, and a progress bar does not pickle

    name = uuid.uuid4().hex
    tuner = tune.Tuner(
        tune.with_parameters(trainable, trials=trials, shared=shared),
        param_space={"trial": tune.grid_search(list(range(len(trials))))},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=tune.RunConfig(
            name=name,
            storage_path=scratch.path,
            storage_filesystem=scratch.filesystem,
            verbose=0,
            callbacks=[Progress()],
            failure_config=tune.FailureConfig(max_failures=3),
        ),
    )
    try:
        # With its own handler, Tune would turn Ctrl-C into an early, successful return.
        with environment(
            TUNE_DISABLE_SIGINT_HANDLER="1", TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", RAY_AIR_NEW_OUTPUT="0"
        ):
            results = tuner.fit()
    finally:
        scratch.delete()
    left = [trial for number, trial in enumerate(trials) if number not in finished]
    if left and rounds > 1 and not any(isinstance(error, RayTaskError) for error in results.errors):
        # Tune does not always try a trial again whose worker died.
        run_trials(work, left, shared, scratch, on_finish, rounds - 1)
    elif left and results.errors:
        with worker_failures():
            raise results.errors[0]
    elif left:
        raise RunError(f"{len(left)} trials did not finish; run the command again")
