"""Map an experiment's jobs over one model with Ray Data, keeping the finished ones."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
import pyarrow as pa

from boaflow.models.storage import StoredModel
from flowcore.run_folder import RunFolder
from flowcore.stages import fill_shards

if TYPE_CHECKING:
    from boaflow.models.model import Model

Job = TypeVar("Job")
Rows = list[dict[str, Any]]


@lru_cache(maxsize=1)
def _loaded(stored: StoredModel) -> "Model":
    import torch

    torch.set_num_threads(1)
    return stored.load()


def _do(work: Callable[["Model", Job], Rows], stored: StoredModel, job: Job) -> pa.Table:
    return pa.table({"rows": [work(_loaded(stored), job)]})


def run_experiment(
    run: RunFolder,
    stage: str,
    stored: StoredModel,
    work: Callable[["Model", Job], Rows],
    jobs: Sequence[Job],
    *inputs: object,
) -> pd.DataFrame:
    """The rows of every job. `inputs` is whatever else shapes them, besides the model and the job."""
    shards = run.shards(stage.replace(" ", "-"), stored.weights, stored.settings, *inputs)
    keys = fill_shards(run, stage, shards, partial(_do, work, stored), jobs, "jobs")
    return pd.DataFrame(row for table in shards.tables(keys) for row in table["rows"][0].as_py())


def write_frames(run: RunFolder, frames: dict[str, pd.DataFrame]) -> None:
    for name, frame in frames.items():
        run.write_table(f"{name}.parquet", frame)
