"""The grid of representations, feature sets, classifiers and folds, with Ray Tune."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse

from flowcore.digests import digest
from flowcore.progress import progress_bar
from flowcore.run_folder import RunFolder
from flowcore.shards import Shards
from flowcore.tuning import run_trials
from tdaflow.evaluation.classifiers import CLASSIFIERS, fitting_classifier
from tdaflow.evaluation.feature_sets import FeatureTables, uses_topology
from tdaflow.evaluation.predictor.model import Predictor
from tdaflow.evaluation.predictor.storage import predictor_bytes
from tdaflow.evaluation.scoring import EVERYTHING, Search, predictor_scores
from tdaflow.pipeline.inputs import Task
from tdaflow.settings import StudySettings
from tdaflow.topology.vectorisers import Representation

_SCORE = pa.struct(
    {
        "label": pa.string(),
        "accuracy": pa.float64(),
        "auc": pa.float64(),
        "documents": pa.int64(),
        "settings": pa.string(),
    }
)
_NO_FOLD = -1


class _Cell(NamedTuple):
    """Without a fold to test on, it fits the predictor that the run stores."""

    representation: Representation
    classifier: str
    features: str
    fold: int


@dataclass(frozen=True)
class _Shared:
    tables: FeatureTables
    task: Task
    searches: dict[str, Search]
    recipe: dict[str, Any]
    shards: Shards


def _trial(job: tuple[str, _Cell], shared: _Shared) -> dict[str, float]:
    (key, cell), task, known = job, shared.task, shared.tables.descriptions
    is_test, stored = task.folds == cell.fold, b""
    train = np.flatnonzero(~is_test)
    if cell.features == EVERYTHING:
        predictor = Predictor.fitted(known, cell.representation, task.labels, train, task.groups, shared.tables.seed)
        scores = predictor_scores(predictor, known, task.labels, np.flatnonzero(is_test))
        stored = predictor_bytes(predictor, shared.recipe) if cell.fold == _NO_FOLD else b""
    else:
        table = shared.tables.table(cell.features, cell.representation, train)
        scores = shared.searches[cell.classifier].score(table, task.labels, is_test, task.groups)
    rows = [asdict(score) | {"settings": json.dumps(score.settings)} for score in scores]
    shared.shards.write(pa.table({"key": [key], "scores": pa.array([rows], pa.list_(_SCORE)), "predictor": [stored]}))
    return {"accuracy": float(np.mean([score.accuracy for score in scores] or [np.nan]))}


def _cells(representations: Sequence[Representation], settings: StudySettings) -> Iterator[_Cell]:
    for representation in representations:
        for classifier in settings.classifier:
            if classifier in CLASSIFIERS:
                sets = settings.feature_sets
            else:  # the predictor is scored once for each encoder
                first = next(one for one in representations if one.encoder == representation.encoder)
                sets = [EVERYTHING] if representation == first else []
            yield from (
                _Cell(representation, classifier, name, fold) for name in sets for fold in range(settings.folds)
            )


def _cell_keys(cells: list[_Cell], shared: _Shared) -> dict[_Cell, str]:
    """A key names only what the cell reads, so one without topology is scored once for all representations."""
    known, baseline = shared.tables.descriptions, shared.tables.baseline
    text = {
        name: digest(*((block.data, block.indices, block.indptr) if issparse(block) else (block,)))
        for name, block in known.text.items()
    }
    means = {encoder: digest(block) for encoder, block in known.means.items()}
    shapes = {kind: [digest(*vars(bars).values()) for bars in degrees] for kind, degrees in known.bars.items()}

    def key(cell: _Cell) -> str:
        kind, is_predictor = cell.representation, cell.features == EVERYTHING
        blocks = text | {"embedding": means[kind.encoder]}
        return digest(
            [blocks.get(name) for name in (["tfidf", "counts", "embedding"] if is_predictor else baseline)],
            (shapes[kind.diagrams], kind[2:]) if uses_topology(cell.features) else None,
            None if is_predictor else asdict(shared.searches[cell.classifier]),
            (kind, shared.recipe) if cell.fold == _NO_FOLD else cell.fold,
            cell.features,
        )

    return {cell: key(cell) for cell in cells}


def score_grid(
    run: RunFolder,
    tables: FeatureTables,
    representations: Sequence[Representation],
    task: Task,
    settings: StudySettings,
    recipe: dict[str, Any] | None,
) -> tuple[pd.DataFrame, bytes]:
    """A row for each representation, classifier, feature set, label and fold.

    Given a `recipe` to store with it, it also returns the predictor's file.
    """
    searches = {
        name: Search(fitting_classifier(name, len(task.folds)), grid, settings.inner_folds, settings.seed)
        for name, grid in settings.grid.model_dump().items()
    }
    labels = [digest(label.name, label.classes, label.codes, label.numbers) for label in task.labels]
    shards = run.shards("scores", tables.descriptions.sentences, labels, task.folds, task.groups, settings.seed)
    shared = _Shared(tables, task, searches, recipe or {}, shards)
    final = [_Cell(representations[0], "ridge", EVERYTHING, _NO_FOLD)] if recipe else []
    keys = _cell_keys([*final, *_cells(representations, settings)], shared)

    cell_of = {key: cell for cell, key in keys.items()}
    trials = [(key, cell_of[key]) for key in shards.missing(keys.values())]
    # The slowest go first, so that the cores finish together.
    trials.sort(
        key=lambda one: (one[1].classifier != "ridge", one[1].classifier != "mlp", not uses_topology(one[1].features))
    )
    run.count(scored=sum(cell.fold != _NO_FOLD for _, cell in trials))
    if trials:
        run.start_ray()
        with progress_bar("classify", len(trials), "trials") as bar:

            def on_finish(node: str) -> None:
                run.place("classify", node)
                bar.update()

            run_trials(_trial, trials, shared, run.scratch, on_finish)

    stored = {row["key"]: row for table in shards.tables(keys.values()) for row in table.to_pylist()}
    order = {label.name: position for position, label in enumerate(task.labels)}
    scores = pd.DataFrame(
        cell.representation._asdict()
        | {"classifier": cell.classifier, "features": cell.features, "fold": cell.fold}
        | score
        for cell, key in keys.items()
        for score in sorted(stored[key]["scores"], key=lambda score: order[score["label"]])
    )
    return scores.astype({"resolution": "Int64", "sigma": float}), b"".join(
        stored[keys[cell]]["predictor"] for cell in final
    )
