"""The stage that measures one model on an experiment's jobs."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from boaflow.models.storage import StoredModel
from flowcore.digests import code_version, digest
from flowcore.items import ListedItems
from flowcore.run_folder import RunFolder
from flowcore.stage import Stage

if TYPE_CHECKING:
    from boaflow.models.model import Model

Measurements = list[dict[str, Any]]


@lru_cache(maxsize=1)
def _loaded(stored: StoredModel) -> Model:
    import torch

    torch.set_num_threads(1)
    return stored.load()


def _do[Job](work: Callable[[Model, Job], Measurements], stored: StoredModel, job: Job) -> pa.Table:
    return pa.table({"rows": [work(_loaded(stored), job)]})


def run_experiment[Job](
    run: RunFolder,
    title: str,
    stored: StoredModel,
    work: Callable[[Model, Job], Measurements],
    jobs: Sequence[Job],
    *inputs: object,
) -> pd.DataFrame:
    """The rows of every job. `inputs` is whatever else shapes them, besides the model and the job."""
    version = code_version("boaflow.evaluation", "boaflow.models", "scikit-learn", callers=(__name__,))
    settings = digest(stored.weights, stored.settings, *inputs)
    stage = Stage(title.replace(" ", "-"), title, version, settings, partial(_do, work, stored), counted_as="jobs")
    return pd.DataFrame(row for table in stage.run(run, ListedItems(jobs)).tables() for row in table["rows"][0].as_py())


def write_frames(run: RunFolder, frames: dict[str, pd.DataFrame]) -> None:
    for name, frame in frames.items():
        run.write_table(f"{name}.parquet", frame)
