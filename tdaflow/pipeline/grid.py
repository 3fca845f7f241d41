"""The grid of encoders, feature sets, classifiers and folds, with Ray Tune."""

import itertools
import json
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from flowcore.progress import progress_bar
from flowcore.run_folder import RunFolder
from flowcore.shards import Shards, digest
from flowcore.tuning import run_trials
from tdaflow.evaluation.feature_sets import Descriptions, uses_topology
from tdaflow.evaluation.scoring import Search
from tdaflow.pipeline.inputs import Task
from tdaflow.settings import StudySettings

_SCORE = pa.struct(
    {
        "label": pa.string(),
        "accuracy": pa.float64(),
        "auc": pa.float64(),
        "documents": pa.int64(),
        "settings": pa.string(),
    }
)


class _Cell(NamedTuple):
    encoder: str
    classifier: str
    features: str
    fold: int


@dataclass(frozen=True)
class _Shared:
    descriptions: Descriptions
    task: Task
    searches: dict[str, Search]
    shards: Shards


def _trial(job: tuple[str, _Cell], shared: _Shared) -> dict[str, float]:
    key, cell = job
    is_test = shared.task.folds == cell.fold
    table = shared.descriptions.table(cell.features, cell.encoder, np.flatnonzero(~is_test))
    scores = shared.searches[cell.classifier].score(table, shared.task.labels, is_test, shared.task.groups)
    rows = [asdict(score) | {"settings": json.dumps(score.settings)} for score in scores]
    shared.shards.write(pa.table({"key": [key], "scores": pa.array([rows], pa.list_(_SCORE))}))
    return {"accuracy": float(np.mean([score.accuracy for score in scores] or [np.nan]))}


def _cell_keys(descriptions: Descriptions, searches: dict[str, Search], settings: StudySettings) -> dict[_Cell, str]:
    """Cells without topology have the same key under every encoder, and so are scored once."""
    images = {
        encoder: digest(bars.births, bars.persistences, bars.owners, settings.resolution, settings.sigma)
        for encoder, bars in descriptions.bars.items()
    }
    cells = itertools.product(images, searches, settings.feature_sets, range(settings.folds))
    return {
        cell: digest(
            images[cell.encoder] if uses_topology(cell.features) else None,
            asdict(searches[cell.classifier]),
            cell.features,
            cell.fold,
        )
        for cell in itertools.starmap(_Cell, cells)
    }


def score_grid(run: RunFolder, descriptions: Descriptions, task: Task, settings: StudySettings) -> pd.DataFrame:
    """A row for each encoder, classifier, feature set, label and fold."""
    grids = settings.grid.model_dump()
    searches: dict[str, Search] = {
        name: Search(name, grids[name], settings.inner_folds, settings.seed) for name in settings.classifier
    }
    labels = [digest(label.name, len(label.classes), label.codes) for label in task.labels]
    shards = run.shards("scores", descriptions.doc2vec, descriptions.sentences, labels, task.folds, task.groups)
    keys = _cell_keys(descriptions, searches, settings)

    cell_of = {key: cell for cell, key in keys.items()}
    trials = [(key, cell_of[key]) for key in shards.missing(keys.values())]
    # The slowest go first, so that the cores finish together.
    trials.sort(key=lambda trial: (trial[1].classifier != "mlp", not uses_topology(trial[1].features)))
    run.count(scored=len(trials))
    if trials:
        run.start_ray()
        with progress_bar("classify", len(trials), "trials") as bar:
            run_trials(_trial, trials, _Shared(descriptions, task, searches, shards), run.scratch, bar.update)

    stored = {row["key"]: row["scores"] for table in shards.tables(keys.values()) for row in table.to_pylist()}
    order = {label.name: position for position, label in enumerate(task.labels)}
    return pd.DataFrame(
        cell._asdict() | score
        for cell, key in keys.items()
        for score in sorted(stored[key], key=lambda score: order[score["label"]])
    )
