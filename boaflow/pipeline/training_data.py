"""The folders of contexts that a model is trained on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from boaflow.pipeline.generation import CONTEXTS
from boaflow.training.batches import COLUMNS, Batch, by_shape
from boaflow.training.examples import ExampleJob, example_groups, make_examples
from boaflow.training.objectives import Objective
from flowcore.digests import code_version, digest
from flowcore.errors import UserError
from flowcore.items import ListedItems
from flowcore.location import Location
from flowcore.parquet import read_parquet
from flowcore.record import finished_result, read_record
from flowcore.run_folder import RunFolder
from flowcore.stage import Resources, Stage

_SECONDS_BEFORE_RAY = 2


def read_splits(folders: list[Location]) -> tuple[list[Batch], list[Batch]]:
    """The contexts for training and for development, in groups of one shape."""
    train, dev = [], []
    for folder in folders:
        if read_record(folder) is None:
            raise UserError(
                f"{folder}: not a folder that `boaflow generate` finished; run that first, or leave out --data"
            )
        try:
            contexts = read_parquet(finished_result(folder, CONTEXTS, "boaflow generate"), COLUMNS)
        except pa.ArrowInvalid as error:
            raise UserError(
                f"{folder / CONTEXTS}: is damaged; delete it, and repeat its `boaflow generate` command"
            ) from error
        if not np.isfinite(contexts["concepts"]).all():
            raise UserError(f"{folder}: has a lattice too large to estimate; generate smaller or sparser contexts")
        if not (groups := by_shape(contexts, "train")):
            raise UserError(f"{folder}: has no contexts for training; generate some with --train")
        train += groups
        dev += by_shape(contexts, "dev")
    return train, dev


@dataclass(frozen=True)
class Examples:
    """Where the examples for completion and links are stored."""

    jobs: list[ExampleJob]
    files: list[Location]

    @classmethod
    def made(cls, run: RunFolder, jobs: list[ExampleJob]) -> Self:
        version = code_version("boaflow.training.examples", "numpy")
        resources = Resources(driver_seconds=_SECONDS_BEFORE_RAY)
        stage = Stage("examples", "draw examples", version, None, make_examples, resources, unit="examples")
        items = ListedItems(jobs, sizes=[job.stop - job.start for job in jobs])
        return cls(jobs, list(stage.run(run, items).rows.files()) if jobs else [])

    def read_splits(self) -> tuple[list[Any], list[Any]]:
        return example_groups(zip(self.jobs, map(read_parquet, self.files), strict=True))


@dataclass(frozen=True)
class TrainingData:
    """What the driver keeps of the data. Workers read it for themselves."""

    folders: list[Location]
    contexts: int
    identity: str
    guessing_losses: dict[str, float]

    @classmethod
    def checked(cls, folders: list[Location], objective: Objective, batch_size: int) -> Self:
        train, dev = read_splits(folders)
        for group in train:
            objective.batch_size(group, batch_size)
        identity = digest(len(train), [digest(*group) for group in train + dev])
        return cls(
            folders, sum(len(group.tables) for group in train), identity, objective.guessing_losses(dev or train)
        )
