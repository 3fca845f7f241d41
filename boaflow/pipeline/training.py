"""Train a model with Ray Train, or in this process. Workers write checkpoints, and the driver publishes a model."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from safetensors import SafetensorError

from boaflow.models.equivariant import Equivariant
from boaflow.models.storage import SETTINGS, WEIGHTS, StoredModel, find_model, settings_bytes
from boaflow.pipeline.generation import CONTEXTS, generate_into
from boaflow.pipeline.training_data import Examples, TrainingData, read_splits
from boaflow.report.training import training_page
from boaflow.settings import GenerateSettings, TrainSettings
from boaflow.training.datasets import default_data
from boaflow.training.examples import example_jobs, example_share
from boaflow.training.objectives import OBJECTIVES
from boaflow.training.schedule import Schedule
from boaflow.training.trainer import History, Trainer, weights_and_history
from flowcore.cluster import check_visible_everywhere, cluster_size
from flowcore.demand import require, require_a_core
from flowcore.devices import CPU, CUDA, best_device
from flowcore.digests import code_version, digest
from flowcore.errors import RunError, UserError
from flowcore.location import Location, PathLike
from flowcore.outcome import Outcome
from flowcore.progress import progress_bar
from flowcore.record import REPORT
from flowcore.run_folder import RunFolder, open_run
from flowcore.worker_group import GroupWorker, run_worker_group

LOSSES_FILE = "losses.parquet"
_SECONDS_BETWEEN_SAVES = 3
_FEWEST_PER_WORKER = 16


def _schedule(settings: TrainSettings) -> Schedule:
    return Schedule(*settings.phases, settings.recipe["learning_rate"])


@dataclass(frozen=True)
class _Training:
    settings: TrainSettings
    data: TrainingData
    examples: Examples
    base: StoredModel | None
    checkpoint: Location
    diverged_file: Location
    """Holds the epoch in which the numbers stopped being finite, if they did."""

    @property
    def epochs(self) -> int:
        return sum(self.settings.phases)

    @property
    def network(self) -> dict[str, int]:
        sizes = self.base.settings["network"] if self.base else {"hidden": self.settings.recipe["hidden"]}
        return sizes | ({"predicts": True} if self.examples.jobs else {})

    @property
    def recipe(self) -> dict[str, Any]:
        """For the model's settings. `base` is the recipe of the weights that were kept."""
        examples = sum(job.stop - job.start for job in self.examples.jobs if not job.is_dev)
        recipe = self.settings.recipe | {"contexts": self.data.contexts, "examples": examples}
        if not self.base:
            return recipe
        earlier = self.base.settings["training"]
        return recipe | {"base": earlier.get("base", earlier)}

    def stored(self) -> tuple[bytes, History]:
        """A damaged checkpoint counts as none: training again gives the same weights."""
        if self.checkpoint.is_file():
            with suppress(SafetensorError):
                return weights_and_history(self.checkpoint.read_bytes())
        return b"", []


def _train_on_worker(training: _Training, worker: GroupWorker, after_saving: Callable[[], None] = lambda: None) -> None:
    settings, place = training.settings, (worker.device, worker.rank, worker.workers, worker.add_up)
    trainer = Trainer(
        settings.model, training.network, _schedule(settings), settings.recipe["batch_size"], settings.seed, *place
    )
    if training.base:  # no loss reaches these weights, so Adam leaves them as they are
        trainer.network.adopt(training.base.load().network)
    if training.stored()[1]:
        trainer.restore(training.checkpoint.read_bytes())
    splits = zip(read_splits(training.data.folders), training.examples.read_splits(), strict=True)
    train, dev = ([*map(trainer.objective.prepared, labelled), *examples] for labelled, examples in splits)
    saved = -float("inf")
    while len(trainer.history) < training.epochs and worker.driver_is_waiting():
        trainer.run_epoch(train, dev)
        if trainer.has_diverged():  # every worker has the same weights, so all stop together
            training.diverged_file.write_bytes(b"%d" % len(trainer.history))
            return
        is_due = len(trainer.history) == training.epochs or time.monotonic() - saved > _SECONDS_BETWEEN_SAVES
        if worker.rank == 0 and is_due and worker.running_file.is_file():
            training.checkpoint.write_bytes(trainer.checkpoint())
            after_saving()
            saved = time.monotonic()


def _worker_group(run: RunFolder, settings: TrainSettings) -> tuple[int, bool]:
    """How many workers, and whether on GPUs."""
    run.start_ray()
    resource = "GPU" if not settings.no_gpu and CUDA in run.gpus else "CPU"
    if settings.workers:
        require(resource, settings.workers, "--workers")
    elif resource == "CPU":
        require_a_core()
    check_visible_everywhere([Location.of(folder) / CONTEXTS for folder in settings.data])
    most = settings.recipe["batch_size"] // _FEWEST_PER_WORKER
    return settings.workers or max(min(cluster_size(resource), most), 1), resource == "GPU"


def _generate_default_data(run: RunFolder, settings: TrainSettings) -> list[Location]:
    parts = default_data(settings.model, settings.preset, settings.seed)
    if run.uses_ray and not all((run.folder / name / CONTEXTS).exists() for name in parts):
        _worker_group(run, settings)  # one that the cluster cannot give is refused before the data is made
    with run.timed("generate"):
        for name, options in parts.items():
            generate_into(run.folder / name, GenerateSettings.load(out=name, **options), run.uses_ray)
    return [run.folder / name for name in parts]


def _write_model(run: RunFolder, training: _Training, weights: bytes, history: History) -> None:
    about = {
        "model": training.settings.model,
        "network": training.network,
        "training": training.recipe,
        "epochs_done": len(history),
        "seconds": round(sum(epoch["seconds"] for epoch in history)),
    }
    run.draft(WEIGHTS).write_bytes(weights)
    run.draft(SETTINGS).write_bytes(settings_bytes(about))


def _has_finished_model(folder: Location) -> bool:
    with suppress(UserError):
        return find_model(folder).is_finished
    return False


def _train_on_ray(workers: int, gpus: bool, run: RunFolder, training: _Training, watch: Callable[[], None]) -> None:
    run.note(workers=workers, device="GPU" if gpus else "CPU")
    for node, device in run_worker_group(
        partial(_train_on_worker, training), workers, gpus, run.scratch / "train", watch
    ):
        run.note_job("train", node)
        run.note_device("train", device)


def _train_in_this_process(run: RunFolder, training: _Training, watch: Callable[[], None]) -> None:
    device = CUDA if not training.settings.no_gpu and best_device() == CUDA else CPU
    run.note_device("train", device)
    run.note(workers=1, device="GPU" if device == CUDA else "CPU")
    (running_file := run.scratch / "running").write_bytes(b"")
    _train_on_worker(training, GroupWorker(0, 1, device, running_file), watch)


def _train_and_publish(run: RunFolder, training: _Training, done: int) -> None:
    """Each checkpoint's model is published at once, unless it would replace a finished one."""
    fit = partial(_train_on_ray, *_worker_group(run, training.settings)) if run.uses_ray else _train_in_this_process
    publishes, seen = not _has_finished_model(run.folder), None
    with run.timed("train"), progress_bar("train", training.epochs - done, "epochs") as bar:

        def watch() -> None:
            nonlocal seen
            if (modified := training.checkpoint.modified()) == seen:
                return
            seen, (weights, history) = modified, training.stored()
            if publishes and history:
                _write_model(run, training, weights, history)
                run.publish()
            bar.update(max(len(history) - done - bar.n, 0))

        fit(run, training, watch)
        watch()


def _fit(run: RunFolder, training: _Training) -> History:
    done = len(training.stored()[1])
    run.count("epochs", training.epochs - done)
    if done < training.epochs:
        _train_and_publish(run, training, done)
    if training.diverged_file.is_file():
        raise UserError(
            f"training diverged in epoch {training.diverged_file.read_bytes().decode()}: "
            "its numbers are no longer finite; "
            f"lower --learning-rate from {training.settings.recipe['learning_rate']:g}"
        )
    weights, history = training.stored()
    if len(history) < training.epochs:
        raise RunError("training stopped early; run the command again")
    _write_model(run, training, weights, history)
    return history


def _base_model(name: str) -> StoredModel:
    if not isinstance((stored := find_model(name)).load().network, Equivariant):
        raise UserError(f"{name}: is not an equivariant model; give --base one that is")
    return stored


def train(out: PathLike | None = None, *, config: PathLike | None = None, **options: Any) -> Outcome:
    """Train a model, and leave it in `out` for `load_model`. `options` are those of `boaflow train`.

    Inside a caller's own `ray.init()` it uses that Ray and leaves it running.
    """
    settings = TrainSettings.load(config, out=out, **options)
    objective = OBJECTIVES[settings.model](_schedule(settings))
    base = _base_model(settings.base) if settings.base else None
    with open_run(settings.out, "boaflow train", settings, [REPORT, WEIGHTS, SETTINGS, LOSSES_FILE]) as run:
        run.uses_ray = not settings.no_ray
        folders = [] if base else list(map(Location.of, settings.data)) or _generate_default_data(run, settings)
        data = TrainingData.checked(folders, objective, settings.recipe["batch_size"])
        jobs = example_jobs(example_share(data.contexts, settings.preset), settings.seed)
        examples = Examples.made(run, jobs if objective.NEEDS_EXAMPLES else [])
        version = code_version("boaflow.training", callers=(__name__,))
        identity = digest(version, settings.recipe, data.identity, examples.jobs, base and base.weights)
        checkpoint = run.stage_folder("training", identity) / "checkpoint.safetensors"
        losses = pd.DataFrame(
            _fit(run, _Training(settings, data, examples, base, checkpoint, run.scratch / "diverged"))
        )
        run.write_table(LOSSES_FILE, losses)
        page = training_page(losses, objective.LOSSES, data.guessing_losses, settings, run.seconds)
        return run.conclude(page, {"losses": losses})
