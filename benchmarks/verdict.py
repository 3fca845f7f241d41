"""How often the verdict says yes on generated clouds, whose label is a planted loop, only length, or noise.

    python benchmarks/verdict.py [TRIALS]

Each trial is the default study, without Ray, on 200 new clouds of 20 to 120 points.
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import tdaflow
from tdaflow.corpus.labels import Label
from tdaflow.evaluation.classifiers import CLASSIFIERS
from tdaflow.evaluation.comparison import gain
from tdaflow.evaluation.descriptions import DIAGRAMS, Descriptions, Fold
from tdaflow.evaluation.feature_sets import feature_table
from tdaflow.evaluation.folds import assign_folds
from tdaflow.evaluation.scoring import Search
from tdaflow.topology.bars import Bars
from tdaflow.topology.vectorisers import Representation

CLOUDS, DIMENSIONS, FOLDS = 200, 16, 10
IMAGE = Representation("given", "angular", "image", 30, 0.01)


def cloud(random, size, has_loop):
    """A ring or a disc of the same mean and spread, in a random plane, with noise."""
    angles, radii = random.uniform(0, 2 * np.pi, size), 1 if has_loop else np.sqrt(2 * random.random(size))
    plane = np.linalg.qr(random.normal(size=(DIMENSIONS, 2)))[0].T
    flat = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    return 2 + flat @ plane + random.normal(scale=0.1, size=(size, DIMENSIONS))


def trial(seed):
    random = np.random.default_rng(seed)
    sizes, has_loop = random.integers(20, 121, CLOUDS), random.random(CLOUDS) < 0.5
    clouds = [cloud(random, *one) for one in zip(sizes, has_loop, strict=True)]
    answers = {
        "planted loop": has_loop,
        "length": sizes > 70,
        "length, blurred": sizes + random.normal(scale=25, size=CLOUDS) > 70,
        "noise": random.random(CLOUDS) < 0.5,
    }
    labels = [Label(name, ["no", "yes"], answer.astype(int)) for name, answer in answers.items()]
    means = np.array([one.mean(axis=0) for one in clouds])
    bars = Bars.of(tdaflow.RipsPersistence().transform(clouds))
    descriptions = Descriptions(sizes, {("embedding", "given"): means, (DIAGRAMS, "given", "angular"): [bars]}.get)
    groups = np.arange(CLOUDS)
    folds = assign_folds(np.column_stack([label.codes for label in labels]), groups, FOLDS, seed)
    scores = pd.DataFrame(
        {"features": features, "fold": fold, "label": score.label, "accuracy": score.accuracy}
        for features in ("length", "length+topology")
        for fold in range(FOLDS)
        for table in [
            feature_table(["embedding"], features, Fold(descriptions, IMAGE, np.flatnonzero(folds != fold), 0))
        ]
        for classifier in CLASSIFIERS.values()
        for score in Search(classifier.function_for(CLOUDS), classifier.grid, 3, 0).score(
            table, labels, folds == fold, groups
        )
    )
    return {name: gain(part, "length+topology", "length").low > 0 for name, part in scores.groupby("label")}


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 100
    for name, yeses in pd.DataFrame(Parallel(-1)(map(delayed(trial), range(trials)))).sum().items():
        print(f"| {name} | {yeses} of {trials} |")
