"""Train a model with Ray Train."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from safetensors import SafetensorError

from boaflow.models.storage import SETTINGS, WEIGHTS, save_model
from boaflow.pipeline.generation import CONTEXTS, generate_into
from boaflow.pipeline.outcome import Outcome, finish
from boaflow.report.training import training_page
from boaflow.settings import GenerateSettings, TrainSettings
from boaflow.training.batches import COLUMNS, Batch, by_shape
from boaflow.training.datasets import default_data
from boaflow.training.objectives import OBJECTIVES, Objective
from boaflow.training.schedule import Schedule
from boaflow.training.trainer import Trainer
from flowcore.cluster import capacity, check_demand, cluster_size
from flowcore.digests import digest
from flowcore.errors import RunError, UserError
from flowcore.location import Location, PathLike
from flowcore.parquet import read_parquet
from flowcore.progress import progress_bar
from flowcore.run_folder import REPORT, RunFolder, open_run, read_record
from flowcore.team import Member, train_together

LOSSES_FILE = "losses.parquet"
_CHECKPOINT, _PROGRESS = "checkpoint.safetensors", "progress.json"
_SECONDS_BETWEEN_SAVES = 3
_FEWEST_PER_WORKER = 16


def _schedule(settings: TrainSettings) -> Schedule:
    return Schedule(*settings.phases, settings.recipe["learning_rate"])


def _read_data(folders: list[Location]) -> tuple[list[Batch], list[Batch]]:
    train, dev = [], []
    for folder in folders:
        if not (folder / CONTEXTS).is_file() or read_record(folder) is None:
            raise UserError(
                f"{folder}: not a folder that `boaflow generate` finished; run that first, or leave out --data"
            )
        try:
            contexts = read_parquet(folder / CONTEXTS, COLUMNS)
        except pa.ArrowInvalid as error:
            raise UserError(f"{folder / CONTEXTS}: is damaged; repeat its `boaflow generate` command") from error
        if not np.isfinite(contexts["concepts"]).all():
            raise UserError(f"{folder}: has a lattice too large to estimate; generate smaller or sparser contexts")
        if not (groups := by_shape(contexts, "train")):
            raise UserError(f"{folder}: has no contexts for training; generate some with --train")
        train += groups
        dev += by_shape(contexts, "dev")
    return train, dev


@dataclass(frozen=True)
class _Data:
    """What the driver keeps of the training data. Workers read it for themselves."""

    folders: list[Location]
    contexts: int
    content: tuple[int, list[str]]
    guesses: dict[str, float]

    @classmethod
    def checked(cls, folders: list[Location], objective: Objective, batch_size: int) -> Self:
        train, dev = _read_data(folders)
        for group in train:
            objective.batch_size(group.tables.shape, batch_size)
        content = len(train), [digest(*group) for group in train + dev]
        return cls(folders, sum(len(group.tables) for group in train), content, objective.guessing_losses(dev or train))


@dataclass(frozen=True)
class _Job:
    settings: TrainSettings
    data: _Data
    out: Location
    store: Location

    @property
    def epochs(self) -> int:
        return sum(self.settings.phases)

    @property
    def network(self) -> dict[str, int]:
        return {"hidden": self.settings.recipe["hidden"]}

    def history(self) -> list[dict[str, float]]:
        """The epochs that are safely stored."""
        file = self.store / _PROGRESS
        return json.loads(file.read_bytes()) if file.is_file() else []

    def trainer(self, member: Member | None = None) -> Trainer:
        """A damaged checkpoint counts as none: training again gives the same weights."""
        settings = self.settings
        team = (member.device, member.rank, member.workers, member.add_up) if member else ()
        trainer = Trainer(
            settings.model, self.network, _schedule(settings), settings.recipe["batch_size"], settings.seed, *team
        )
        if (self.store / _CHECKPOINT).is_file():
            with suppress(SafetensorError):
                trainer.restore((self.store / _CHECKPOINT).read_bytes())
        return trainer

    def publish(self, trainer: Trainer) -> None:
        record = {
            "model": self.settings.model,
            "network": self.network,
            "training": self.settings.recipe | {"contexts": self.data.contexts},
            "epochs_done": len(trainer.history),
            "seconds": round(sum(epoch["seconds"] for epoch in trainer.history)),
        }
        save_model(self.out, trainer.weights(), record)
        (self.store / _PROGRESS).write_bytes(json.dumps(trainer.history).encode())


def _work(job: _Job, member: Member) -> None:
    trainer = job.trainer(member)
    train, dev = ([trainer.objective.prepared(group) for group in groups] for groups in _read_data(job.data.folders))
    saved = -float("inf")
    while len(trainer.history) < job.epochs and member.is_wanted():
        trainer.run_epoch(train, dev)
        is_due = len(trainer.history) == job.epochs or time.monotonic() - saved > _SECONDS_BETWEEN_SAVES
        if member.rank == 0 and is_due and member.permit.is_file():
            (job.store / _CHECKPOINT).write_bytes(trainer.checkpoint())
            job.publish(trainer)
            saved = time.monotonic()


def _default_data(run: RunFolder, settings: TrainSettings) -> list[Location]:
    parts = default_data(settings.model, settings.preset, settings.seed)
    if not all((run.folder / name / CONTEXTS).is_file() for name in parts):
        _team(run, settings)  # one that the cluster cannot give is refused before the data is made
    with run.stage("generate"):
        for name, options in parts.items():
            generate_into(run.folder / name, GenerateSettings.load(out=name, **options))
    return [run.folder / name for name in parts]


def _team(run: RunFolder, settings: TrainSettings) -> tuple[int, bool]:
    """How many workers, and whether on GPUs."""
    run.start_ray([Location.of(folder) / CONTEXTS for folder in settings.data])
    resource = "GPU" if capacity("GPU") and not settings.no_gpu else "CPU"
    workers = settings.workers or max(
        min(cluster_size(resource), settings.recipe["batch_size"] // _FEWEST_PER_WORKER), 1
    )
    check_demand(resource, workers, "--workers")
    return workers, resource == "GPU"


def _fit(run: RunFolder, job: _Job) -> None:
    epochs = job.epochs
    # The checkpoint is the truth: the folder's model may be older, or from other settings.
    if (job.store / _CHECKPOINT).is_file() and (stored := job.trainer()).history:
        job.publish(stored)
    else:
        (job.store / _PROGRESS).delete()
    left = epochs - len(job.history())
    run.count(epochs=left)
    if left:
        workers, gpus = _team(run, job.settings)
        run.note(workers=workers, device="GPU" if gpus else "CPU")
        with run.stage("train"), progress_bar("train", left, "epochs") as bar:

            def watch() -> None:
                bar.update(max(len(job.history()) - (epochs - left) - bar.n, 0))

            for node in train_together(partial(_work, job), workers, gpus, run.scratch, watch):
                run.place("train", node)
            watch()
    if len(job.history()) < epochs:
        raise RunError("training stopped early; run the command again")


def train(out: PathLike | None = None, *, config: PathLike | None = None, **options: Any) -> Outcome:
    """Train a model, and leave it in `out` for `load_model`. `options` are those of `boaflow train`.

    Inside a caller's own `ray.init()` it uses that Ray and leaves it running.
    """
    settings = TrainSettings.load(config, out=out, **options)
    objective = OBJECTIVES[settings.model](_schedule(settings))
    check = partial(_Data.checked, objective=objective, batch_size=settings.recipe["batch_size"])
    given = check(list(map(Location.of, settings.data))) if settings.data else None
    with open_run(settings.out, "boaflow train", settings, [REPORT, WEIGHTS, SETTINGS, LOSSES_FILE]) as run:
        data = given or check(_default_data(run, settings))
        job = _Job(settings, data, run.folder, run.shards("training", settings.recipe, *data.content).folder)
        _fit(run, job)
        for name in (WEIGHTS, SETTINGS):
            run.result(name)
        losses = pd.DataFrame(job.history())
        run.write_table(LOSSES_FILE, losses)
        page = training_page(losses, objective.LOSSES, data.guesses, settings, run.seconds)
        return finish(run, page, {"losses": losses})
