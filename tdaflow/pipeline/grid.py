"""The stage that scores each representation, classifier, feature set and fold, as Ray Tune trials."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from flowcore.digests import digest
from flowcore.items import ListedItems
from flowcore.run_folder import RunFolder
from flowcore.stage import Resources, Stage
from tdaflow.evaluation.blocks import BLOCKS, FEATURE_SETS
from tdaflow.evaluation.classifiers import ALL_BLOCKS, CLASSIFIERS, RIDGE
from tdaflow.evaluation.feature_sets import feature_table
from tdaflow.evaluation.predictor.model import Predictor
from tdaflow.evaluation.scoring import Search, predictor_scores
from tdaflow.pipeline.experiment import Experiment, evaluation_version
from tdaflow.topology.vectorisers import Representation

_SCORES = pa.schema(
    {
        "label": pa.string(),
        "accuracy": pa.float64(),
        "auc": pa.float64(),
        "documents": pa.int64(),
        "settings": pa.string(),
    }
)


class _Trial(NamedTuple):
    representation: Representation
    classifier: str
    features: str
    fold: int


def _search(experiment: Experiment, classifier: str) -> Search:
    settings, function = experiment.settings, CLASSIFIERS[classifier].function_for(len(experiment.task.folds))
    return Search(function, settings.model_dump()["grid"][classifier], settings.inner_folds, settings.seed)


def _score(experiment: Experiment, trial: _Trial) -> pa.Table:
    labels, groups, is_test = experiment.task.labels, experiment.task.groups, experiment.task.folds == trial.fold
    fold = experiment.fold(trial.representation, ~is_test)
    if trial.classifier == RIDGE:
        predictor = Predictor.fitted(fold, experiment.predictor_blocks, labels, groups)
        scores = predictor_scores(predictor, fold.descriptions, labels, np.flatnonzero(is_test))
    else:
        table = feature_table(experiment.settings.baseline, trial.features, fold)
        scores = _search(experiment, trial.classifier).score(table, labels, is_test, groups)
    names = [label.name for label in labels]
    scores.sort(key=lambda score: names.index(score.label))
    return pa.Table.from_pylist([asdict(score) | {"settings": json.dumps(score.settings)} for score in scores], _SCORES)


def _trials(experiment: Experiment) -> Iterator[_Trial]:
    settings, encoders_seen = experiment.settings, set()
    for representation in experiment.representations:
        for classifier in settings.classifier:
            if classifier != RIDGE:
                sets = settings.feature_sets
            else:  # the predictor is scored once for each encoder
                sets = [] if representation.encoder in encoders_seen else [ALL_BLOCKS]
            yield from (
                _Trial(representation, classifier, name, fold) for name in sets for fold in range(settings.folds)
            )
        encoders_seen.add(representation.encoder)


def _key(experiment: Experiment, trial: _Trial) -> str:
    """It names only what the trial reads, so one without topology is scored once for all representations."""
    if trial.classifier == RIDGE:
        return digest(RIDGE, experiment.inputs_of(experiment.predictor_blocks, trial.representation), trial.fold)
    blocks = experiment.settings.baseline, FEATURE_SETS[trial.features]
    inputs = [experiment.inputs_of(names, trial.representation) for names in blocks]
    return digest(asdict(_search(experiment, trial.classifier)), inputs, trial.fold)


def _slowness(trial: _Trial) -> tuple[int, bool]:
    if trial.classifier == RIDGE:
        return 2, True
    uses_diagrams = any(BLOCKS[name].reads == "diagrams" for name in FEATURE_SETS[trial.features])
    return CLASSIFIERS[trial.classifier].is_slow, uses_diagrams


def score_grid(run: RunFolder, experiment: Experiment) -> pd.DataFrame:
    """A row for each representation, classifier, feature set, fold and label."""
    stage = Stage(
        "scores",
        "classify",
        evaluation_version(__name__),
        (experiment.task.identity, experiment.settings.seed),
        partial(_score, experiment),
        Resources(tune=True),
        unit="trials",
        counted_as="scored",
    )
    trials = list(_trials(experiment))
    slowest_first = sorted(trials, key=_slowness, reverse=True)  # so that the cores finish together
    result = stage.run(run, ListedItems(slowest_first, [_key(experiment, trial) for trial in slowest_first]))
    tables = dict(zip(slowest_first, result.tables(), strict=True))
    scores = pd.DataFrame(
        trial.representation._asdict()
        | {"classifier": trial.classifier, "features": trial.features, "fold": trial.fold}
        | score
        for trial in trials
        for score in tables[trial].to_pylist()
    )
    return scores.astype({"resolution": "Int64", "sigma": float})
