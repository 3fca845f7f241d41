"""Clouds to persistence diagrams, with Ray Data."""

from functools import partial

import numpy as np
import pyarrow as pa

from flowcore.errors import UserError
from flowcore.mapping import map_jobs
from flowcore.progress import progress_bar
from flowcore.run_folder import RunFolder
from flowcore.shards import Shards
from tdaflow.encoders.base import EncoderSource
from tdaflow.pipeline.clouds import Texts, embed_texts, read_cloud
from tdaflow.report.findings import Shape
from tdaflow.settings import FeatureSettings
from tdaflow.topology.persistence import diagrams

# One flat list of births and deaths for each degree.
_DIAGRAMS = pa.list_(pa.list_(pa.float64()))


def _compute(clouds: Shards, shards: Shards, settings: FeatureSettings, job: tuple[str, list[str]]) -> int:
    table = clouds.read(*job)
    found, problems = [], []
    for cell in table["cloud"]:
        try:
            bars, problem = diagrams(read_cloud(cell), settings.metric, settings.maxdim, len(cell)), ""
        except UserError as error:
            bars, problem = [], str(error).partition(";")[0]
        found.append([degree.ravel() for degree in bars])
        problems.append(problem)
    shards.write(
        pa.table(
            {"key": table["key"], "cut": table["cut"], "diagrams": pa.array(found, _DIAGRAMS), "problem": problems}
        )
    )
    return len(table)


def find_shapes(
    run: RunFolder, name: str, source: EncoderSource, texts: Texts, settings: FeatureSettings
) -> dict[str, Shape]:
    """Each text's diagrams under one encoder, by key."""
    shards = run.shards("diagrams", source.fingerprint, settings.metric, settings.maxdim)
    missing = shards.missing(texts)
    with run.stage("embed"):
        clouds = embed_texts(run, name, source, {key: texts[key] for key in missing}, settings.gpus)
    with run.stage("diagrams"):
        if missing:
            run.start_ray()
            with progress_bar(f"diagrams ({name})", len(missing), "documents") as bar:
                for done in map_jobs(partial(_compute, clouds, shards, settings), list(clouds.locate(missing).items())):
                    bar.update(done)
        return {
            row["key"]: Shape([np.reshape(bars, (-1, 2)) for bars in row["diagrams"]], row["cut"], row["problem"])
            for table in shards.tables(texts)
            for row in table.to_pylist()
        }
