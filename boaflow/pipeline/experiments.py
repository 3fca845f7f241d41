"""Map an experiment's jobs over one model with Ray Data, keeping the finished ones."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
import pyarrow as pa

from boaflow.models.storage import StoredModel
from flowcore.mapping import map_jobs
from flowcore.progress import progress_bar
from flowcore.run_folder import RunFolder
from flowcore.shards import digest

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
    return pa.table({"key": [digest(job)], "rows": [work(_loaded(stored), job)]})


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
    by_key = {digest(job): job for job in jobs}
    missing = [by_key[key] for key in shards.missing(by_key)]
    run.count(jobs=len(missing))
    if missing:
        run.start_ray()
        with run.stage(stage), progress_bar(stage, len(missing), "jobs") as bar:
            for table in map_jobs(partial(_do, work, stored), missing):
                shards.write(table)
                bar.update()
    return pd.DataFrame(row for table in shards.tables(by_key) for row in table["rows"][0].as_py())


def write_frames(run: RunFolder, frames: dict[str, pd.DataFrame]) -> None:
    for name, frame in frames.items():
        run.write_table(f"{name}.parquet", pa.Table.from_pandas(frame, preserve_index=False))
