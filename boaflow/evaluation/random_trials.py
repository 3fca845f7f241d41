"""Measure a model and the controls on random contexts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boaflow.contexts.context import Context
from boaflow.evaluation.controls import RECONSTRUCTIONS, UNTRAINED, column_overlap, overlap_ridge
from boaflow.lattice.estimate import estimate_concepts
from boaflow.lattice.expectation import expected_concepts
from boaflow.lattice.labels import PairLabels, label_pairs
from flowcore.statistics import pearson, roc_auc

if TYPE_CHECKING:
    from boaflow.models.model import Model, Prediction

AXES = ("density", "size", "concepts")
CONCEPT_SIZE, DENSITY = 20, 0.3
_MOST_EXACT = 2e7
_PAIRS_KEPT = 20


class Trial(NamedTuple):
    """Samples `start` to `stop` of one point on an axis."""

    axis: str
    size: int
    density: float
    start: int
    stop: int
    seed: int


def _predictions(
    predictions: dict[str, Prediction], table: np.ndarray, truth: PairLabels, random: np.random.Generator
) -> Iterator[dict[str, Any]]:
    size, estimated = len(table), not truth.concepts.exact
    counts = {name: prediction.concept_count() for name, prediction in predictions.items()}
    counts["density"] = expected_concepts(size, size, table.mean())
    counts["estimate_concepts"] = estimate_concepts(table, seed=int(random.integers(2**31))).value
    if size == CONCEPT_SIZE:
        counts["overlap histograms"] = overlap_ridge(size, DENSITY)(table)
    for method, count in counts.items():
        yield {
            "task": "counts",
            "method": method,
            "predicted": count,
            "truth": truth.concepts.value,
            "estimated": estimated,
        }

    pairs, true = truth.pairs, truth.co_intent
    kept = random.permutation(len(true))[:_PAIRS_KEPT]
    matrices = {name: prediction.co_intent() for name, prediction in predictions.items()}
    for method, matrix in (matrices | {"column overlap": column_overlap(table)}).items():
        some = {"predicted_pairs": matrix[pairs][kept].tolist(), "true_pairs": true[kept].tolist()}
        yield {
            "task": "co_intent",
            "method": method,
            "pearson": pearson(matrix[pairs], true),
            "estimated": estimated,
        } | some


def measure(model: Model, trial: Trial) -> list[dict[str, Any]]:
    rows = []
    for sample in range(trial.start, trial.stop):
        # A longer seed than any that `boaflow generate` uses, so these contexts were never trained on.
        random = np.random.default_rng(
            [trial.seed, AXES.index(trial.axis), trial.size, round(trial.density * 1e6), sample + 1]
        )
        table = random.random((trial.size, trial.size)) < trial.density
        models = {"model": model, UNTRAINED: model.untrained}
        predictions = {name: one.predict(table) for name, one in models.items()}
        scores = {name: one.decode(**vars(predictions[name].embedding())) for name, one in models.items()}
        scores |= {name: control(table, random) for name, control in RECONSTRUCTIONS.items()}
        found = [{"task": "ablation", "method": name, "auc": roc_auc(table, values)} for name, values in scores.items()]
        value = trial.density
        if trial.axis != "density":
            truth = label_pairs(Context(table), _MOST_EXACT, sample)
            found += _predictions(predictions, table, truth, random)
            value = trial.size if trial.axis == "size" else truth.concepts.value
        rows += [{"axis": trial.axis, "value": float(value), "sample": sample} | row for row in found]
    return rows
