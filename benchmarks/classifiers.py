"""The default grids against scikit-learn's GridSearchCV: 600 talks, 14 labels, 3 folds, two cores.

Both sides get the same feature tables (doc2vec, and doc2vec with images), outer folds and inner folds.
Ray is running and joblib's workers are up before the clocks start; Tune's own workers start within our time.

    python benchmarks/classifiers.py TED_FOLDER RUN_FOLDER    # a finished TED run, for its vectors and diagrams
"""

from measure import pin, report, timed

pin(2)

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from flowcore.run_folder import open_run
from tdaflow.evaluation.descriptions import Descriptions
from tdaflow.evaluation.feature_sets import FeatureTables
from tdaflow.evaluation.folds import assign_folds
from tdaflow.pipeline.grid import score_grid
from tdaflow.pipeline.inputs import plan_task, read_documents
from tdaflow.settings import Grids, StudySettings
from tdaflow.topology.bars import Bars
from tdaflow.topology.vectorisers import Representation

IMAGE = Representation("minilm", "angular", "image", 30, 0.01)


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


def scikit_learn(classifier, tables, task, settings):
    codes = np.column_stack([label.codes for label in task.labels])
    jobs = []
    for fold in range(settings.folds):
        train = task.folds != fold
        inner = assign_folds(codes[train], task.groups[train], settings.inner_folds, settings.seed)
        for features in settings.feature_sets:
            table = tables.table(features, IMAGE, np.flatnonzero(train))
            jobs += [delayed(searched)(classifier, settings.grid, table, column, train, inner) for column in codes.T]
    return np.mean(Parallel(2)(jobs))


def main(corpus, finished):
    with tempfile.TemporaryDirectory() as out:
        settings = StudySettings(
            corpus=corpus, out=out, limit=600, folds=3, no_controls=True, classifier=list(Grids.model_fields)
        )
        source, documents = read_documents(settings)
        task = plan_task(source, documents, settings)
        used = [document for document in documents if not document.skipped]
        words = pd.read_parquet(next(Path(finished).glob("shards/doc2vec-*"))).set_index("key")["vector"]
        loops = dict(iter(pd.read_parquet(f"{finished}/diagrams.parquet").query("degree == 1").groupby("id")))
        bars = Bars.of(loops[talk.id][["birth", "death"]] if talk.id in loops else [] for talk in used)
        blocks, lengths = (
            {"doc2vec": np.stack(words[[talk.key for talk in used]])},
            [len(talk.sentences) for talk in used],
        )
        known = Descriptions(np.array(lengths), blocks, {"minilm": np.empty(0)}, {IMAGE.diagrams: [bars]})
        tables = FeatureTables(known, ["doc2vec"], settings.seed)
        with open_run(out, "tdaflow run", settings, []) as run:
            run.start_ray()
            ours, scores = timed(lambda: score_grid(run, tables, [IMAGE], task, settings, None)[0])
            print(f"Starting Ray took {run.seconds['start Ray']:.1f} s.")

    Parallel(2)(delayed(SVC)() for _ in range(4))
    theirs, gaps = 0, []
    for classifier, accuracy in scores.groupby("classifier")["accuracy"].mean().items():
        seconds, expected = timed(partial(scikit_learn, classifier, tables, task, settings))
        assert abs(accuracy - expected) < (0.015 if classifier == "mlp" else 0.005)
        theirs += seconds
        gaps.append(f"{classifier} {accuracy:.4f} against {expected:.4f} ({seconds:.0f} s)")
    report(f"Classifier grid, {len(used)} talks", ours, "`GridSearchCV`", theirs, "; ".join(gaps))


if __name__ == "__main__":
    main(*sys.argv[1:])
