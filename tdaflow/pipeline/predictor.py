"""The stage that fits the stored predictor, and its recipe: how new documents are to be described for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from flowcore.items import ListedItems
from flowcore.location import local_path
from flowcore.run_folder import RunFolder
from flowcore.stage import Stage
from tdaflow.evaluation.predictor.model import Predictor
from tdaflow.evaluation.predictor.storage import predictor_bytes
from tdaflow.pipeline.clouds import GIVEN, Encoders
from tdaflow.pipeline.experiment import Experiment, evaluation_version
from tdaflow.settings import StudySettings

PREDICTOR = "predictor.safetensors"
_INHERITED = {
    "text_column",
    "id_column",
    "vector_column",
    "min_sentences",
    "max_sentences",
    "sample",
    "degree",
    "seed",
    "prefix",
}


def _recipe(settings: StudySettings, encoders: Encoders) -> dict[str, Any]:
    """Of the first encoder and metric. It holds in any working folder."""
    name, source = next(iter(encoders.items()))
    family, colon, path = name.rpartition(":")
    if path and local_path(path).exists():
        name = f"{family}{colon}{local_path(path).absolute()}"
    # Several columns of texts were the classes, and a new text's class is not known.
    names = _INHERITED - {"text_column"} if len(settings.text_column) > 1 else _INHERITED
    inherited = settings.model_dump(include=names) | {"metric": settings.metric[0], "loops": 0}
    return {
        "fingerprint": source.fingerprint if source else GIVEN,
        "settings": inherited | ({"encoder": name} if source else {}),
    }


def _fit(experiment: Experiment, recipe: dict[str, Any]) -> pa.Table:
    task = experiment.task
    everything = experiment.fold(experiment.representations[0], np.ones(len(task.folds), bool))
    predictor = Predictor.fitted(everything, experiment.predictor_blocks, task.labels, task.groups)
    return pa.table({"file": pa.array([predictor_bytes(predictor, recipe)], pa.large_binary())})


@contextmanager
def fitting_predictor(run: RunFolder, experiment: Experiment, encoders: Encoders) -> Iterator[None]:
    """Fit it on all documents, on one core while the block's stages have the others, and write its file."""
    first = experiment.representations[0]
    settings = experiment.task.identity, first, experiment.inputs_of(experiment.predictor_blocks, first)
    stage = Stage("predictor", "fit the predictor", evaluation_version(__name__), settings, partial(_fit, experiment))
    job = ListedItems([_recipe(experiment.settings, encoders)])
    with stage.in_background(run, job):
        yield
    (table,) = stage.run(run, job).tables()
    run.draft(PREDICTOR).write_bytes(table["file"][0].as_py())
