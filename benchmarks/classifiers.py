"""The default grids against scikit-learn's GridSearchCV: 600 talks, 14 labels, 3 folds, two cores.

Both sides get the same feature tables (doc2vec, and doc2vec with images), outer folds and inner folds.
Ray is running and joblib's workers are up before the clocks start; Tune's own workers start within our time,
and so does the verdict's ladder.

    python benchmarks/classifiers.py TED_FOLDER [ENCODER]
"""

from measure import pin, report, timed

pin(2)

import sys
import tempfile
import warnings
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from flowcore.run_folder import open_run
from tdaflow.evaluation.classifiers import CLASSIFIERS
from tdaflow.evaluation.feature_sets import feature_table
from tdaflow.evaluation.folds import assign_folds
from tdaflow.pipeline.blocks import measure_blocks
from tdaflow.pipeline.clouds import embed, find_encoders
from tdaflow.pipeline.diagrams import find_diagrams
from tdaflow.pipeline.doc2vec import Doc2VecStages
from tdaflow.pipeline.experiment import Experiment, Features
from tdaflow.pipeline.grid import run_grid
from tdaflow.pipeline.reading import find_corpus, read_documents
from tdaflow.pipeline.task import TaskColumns
from tdaflow.settings import StudySettings


def searched(classifier, grids, table, codes, train, inner):
    warnings.simplefilter("ignore")
    scale = 1 / (table.shape[1] * table[train].var())
    model, grid = {
        "svm": (SVC(), {"gamma": [multiple * scale for multiple in grids.svm.gamma], "C": grids.svm.c}),
        "logistic": (LogisticRegression(max_iter=1000), {"C": grids.logistic.c}),
        "mlp": (
            MLPClassifier(random_state=0),
            {"hidden_layer_sizes": grids.mlp.hidden, "alpha": grids.mlp.alpha, "max_iter": grids.mlp.epochs},
        ),
    }[classifier]
    search = GridSearchCV(model, grid, cv=PredefinedSplit(inner)).fit(table[train], codes[train])
    return search.score(table[~train], codes[~train])


def scikit_learn(classifier, experiment):
    task, settings = experiment.task, experiment.settings
    codes = np.column_stack([label.codes for label in task.labels])
    jobs = []
    for fold in range(settings.folds):
        train = task.folds != fold
        inner = assign_folds(codes[train], task.groups[train], settings.inner_folds, settings.seed)
        for features in settings.feature_sets:
            table = feature_table(
                settings.baseline, features, experiment.features.fold(*experiment.representations, train)
            )
            jobs += [delayed(searched)(classifier, settings.grid, table, column, train, inner) for column in codes.T]
    return np.mean(Parallel(2)(jobs))


def prepared(run, settings):
    """The stages before the grid."""
    files = find_corpus(run, settings.corpus, settings)
    columns = TaskColumns.of(files, settings)
    corpus = columns.skip_unfit(read_documents(run, files, settings, columns.wanted))
    corpus = find_diagrams(run, embed(run, corpus, find_encoders(files, settings), 0), settings)
    corpus = Doc2VecStages(run, corpus.used, settings.doc2vec_epochs, settings.seed).add_vectors(corpus)
    features = Features(measure_blocks(run, corpus, ["spread"]), settings)
    return Experiment(columns.task(corpus, settings.folds, settings.seed), settings, features, features, {})


def main(corpus, encoder="minilm"):
    options = {"limit": 600, "folds": 3, "no_controls": True, "classifier": list(CLASSIFIERS), "baseline": "doc2vec"}
    with tempfile.TemporaryDirectory() as out:
        settings = StudySettings(corpus=corpus, out=out, encoder=encoder, **options)
        with open_run(out, "tdaflow run", settings, []) as run:
            experiment = prepared(run, settings)
            ours, scores = timed(lambda: run_grid(run, experiment).scores())
            print(f"Starting Ray took {run.seconds['start Ray']:.1f} s.")

            Parallel(2)(delayed(SVC)() for _ in range(4))
            theirs, gaps = 0, []
            for classifier, accuracy in scores.groupby("classifier")["accuracy"].mean().items():
                seconds, expected = timed(partial(scikit_learn, classifier, experiment))
                assert abs(accuracy - expected) < (0.015 if classifier == "mlp" else 0.005)
                theirs += seconds
                gaps.append(f"{classifier} {accuracy:.4f} against {expected:.4f} ({seconds:.0f} s)")
    report(f"Classifier grid, {len(experiment.task.folds)} talks", ours, "`GridSearchCV`", theirs, "; ".join(gaps))


if __name__ == "__main__":
    main(*sys.argv[1:])
