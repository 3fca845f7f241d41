"""Train a model with Ray Train."""

import json
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from boaflow.models.storage import SETTINGS, WEIGHTS, save_model
from boaflow.pipeline.generation import CONTEXTS, generate_into
from boaflow.pipeline.outcome import Outcome, finish
from boaflow.report.training import training_page
from boaflow.settings import GenerateSettings, TrainSettings
from boaflow.training.batches import COLUMNS, Batch, by_shape, guessing_losses
from boaflow.training.schedule import Schedule
from flowcore.errors import RunError, UserError
from flowcore.location import Location, PathLike
from flowcore.progress import progress_bar
from flowcore.ray_session import cluster_size
from flowcore.run_folder import REPORT, RunFolder, open_run, read_record
from flowcore.shards import digest, read_parquet
from flowcore.team import Member, train_together

LOSSES_FILE = "losses.parquet"
_CHECKPOINT, _PROGRESS = "checkpoint.safetensors", "progress.json"
_SECONDS_BETWEEN_SAVES = 3
_MOST_CELLS_PER_BATCH = 200_000
_FEWEST_PER_WORKER = 16


@dataclass(frozen=True)
class _Job:
    settings: TrainSettings
    train: list[Batch]
    dev: list[Batch]
    out: Location
    store: Location

    @property
    def schedule(self) -> Schedule:
        return Schedule(*self.settings.phases, self.settings.learning_rate)

    def history(self) -> list[dict[str, float]]:
        """The epochs that are safely stored."""
        file = self.store / _PROGRESS
        return json.loads(file.read_bytes()) if file.is_file() else []

    def trainer(self, member: Member | None = None) -> Any:
        from boaflow.training.trainer import Trainer

        settings = self.settings
        team = (member.device, member.rank, member.workers, member.add_up) if member else ()
        trainer = Trainer(
            settings.model, {"hidden": settings.hidden}, self.schedule, settings.batch_size, settings.seed, *team
        )
        if (self.store / _CHECKPOINT).is_file():
            trainer.restore((self.store / _CHECKPOINT).read_bytes())
        return trainer

    def publish(self, trainer: Any) -> None:
        record = {
            "model": self.settings.model,
            "network": {"hidden": self.settings.hidden},
            "training": self.settings.recipe | {"contexts": sum(len(group.tables) for group in self.train)},
            "epochs_done": len(trainer.history),
            "seconds": round(sum(epoch["seconds"] for epoch in trainer.history)),
        }
        save_model(self.out, trainer.weights(), record)
        (self.store / _PROGRESS).write_bytes(json.dumps(trainer.history).encode())


def _work(job: _Job, member: Member) -> None:
    trainer = job.trainer(member)
    saved = -float("inf")
    while len(trainer.history) < job.schedule.epochs and member.is_wanted():
        trainer.run_epoch(job.train, job.dev)
        is_due = len(trainer.history) == job.schedule.epochs or time.monotonic() - saved > _SECONDS_BETWEEN_SAVES
        if member.rank == 0 and is_due and member.permit.is_file():
            (job.store / _CHECKPOINT).write_bytes(trainer.checkpoint())
            job.publish(trainer)
            saved = time.monotonic()


def _read_data(folder: Location, batch_size: int) -> tuple[list[Batch], list[Batch]]:
    if not (folder / CONTEXTS).is_file() or read_record(folder) is None:
        raise UserError(f"{folder}: not a folder that `boaflow generate` finished; run that first, or leave out --data")
    contexts = read_parquet(folder / CONTEXTS, COLUMNS)
    train, dev = by_shape(contexts, "train"), by_shape(contexts, "dev")
    if not train:
        raise UserError(f"{folder}: has no contexts for training; generate some with --train")
    if (cells := max(group.tables[:batch_size].size for group in train)) > _MOST_CELLS_PER_BATCH:
        raise UserError(
            f"{folder}: a batch would have {cells:,} cells and need about {cells * 15e3 / 2**30:.0f} GiB "
            f"(the limit is {_MOST_CELLS_PER_BATCH:,}); lower --batch-size or use smaller contexts"
        )
    return train, dev


def _team(settings: TrainSettings) -> tuple[int, bool]:
    gpus = cluster_size("GPU") > 0 and not settings.no_gpu
    resource = "GPU" if gpus else "CPU"
    available = cluster_size(resource)
    workers = settings.workers or max(min(available, settings.batch_size // _FEWEST_PER_WORKER), 1)
    if workers > available:
        raise UserError(
            f"--workers is {workers}, but the cluster has {available} {resource}s; lower it or leave it out"
        )
    return workers, gpus


def _fit(run: RunFolder, job: _Job) -> None:
    epochs = job.schedule.epochs
    # The checkpoint is the truth: the folder's model may be older, or from other settings.
    if (job.store / _CHECKPOINT).is_file():
        job.publish(job.trainer())
    else:
        (job.store / _PROGRESS).delete()
    left = epochs - len(job.history())
    run.count(epochs=left)
    if left:
        run.start_ray()
        workers, gpus = _team(job.settings)
        run.note(workers=workers, device="GPU" if gpus else "CPU")
        with run.stage("train"), progress_bar("train", left, "epochs") as bar:

            def watch() -> None:
                bar.update(max(len(job.history()) - (epochs - left) - bar.n, 0))

            train_together(partial(_work, job), workers, gpus, run.scratch, watch)
            watch()
    if len(job.history()) < epochs:
        raise RunError("training stopped early; run the command again")


def train(out: PathLike | None = None, *, config: PathLike | None = None, **options: Any) -> Outcome:
    """Train a model, and leave it in `out` for `load_model`. `options` are those of `boaflow train`.

    Inside a caller's own `ray.init()` it uses that Ray and leaves it running.
    """
    settings = TrainSettings.load(config, out=out, **options)
    data = _read_data(Location.of(settings.data), settings.batch_size) if settings.data else None
    with open_run(settings.out, "boaflow train", settings, [REPORT, WEIGHTS, SETTINGS, LOSSES_FILE]) as run:
        if data is None:
            if not (run.folder / "data" / CONTEXTS).is_file():
                run.start_ray()
            with run.stage("generate"):
                generate_into(run.folder / "data", GenerateSettings.load(out="data", seed=settings.seed))
            data = _read_data(run.folder / "data", settings.batch_size)
        content = [digest(*group) for group in data[0] + data[1]]
        job = _Job(settings, *data, run.folder, run.shards("training", settings.recipe, len(data[0]), content).folder)
        _fit(run, job)
        for name in (WEIGHTS, SETTINGS):
            run.result(name)
        losses = pd.DataFrame(job.history())
        run.write_table(LOSSES_FILE, pa.Table.from_pandas(losses))
        return finish(
            run, training_page(losses, guessing_losses(job.dev or job.train), settings, run.seconds), {"losses": losses}
        )
