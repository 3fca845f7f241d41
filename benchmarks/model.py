"""What `boaflow ablate` does not show of a model: real contexts' counts, noise, shuffling, neighbours and speed.

python benchmarks/model.py CONTEXTS_FOLDER [MODEL]    # a folder with expected.tsv, as for known_counts.py
"""

from measure import pin, timed

pin(1)

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

import boaflow
from boaflow.lattice.expectation import expected_concepts
from flowcore.statistics import roc_auc


def real_counts(folder, models):
    """The design saw fcatools/, and nothing else here. The truth for chess is its estimate."""
    rows = {}
    known = pd.read_csv(folder / "expected.tsv", sep="\t").query("objects > 0").set_index("file")["concepts"].to_dict()
    for file, concepts in (known | {"fimi/chess.dat": None}).items():
        context = boaflow.read_context(folder / file)
        counts = {name: model.predict_concept_count(context) for name, model in models.items()}
        counts["density"] = expected_concepts(*context.shape, context.crosses / np.prod(context.shape))
        counts["estimate_concepts"] = boaflow.estimate_concepts(context).value
        rows[file] = {name: count / (concepts or counts["estimate_concepts"]) for name, count in counts.items()}
    ratios = pd.DataFrame(rows).T
    print("Predicted over true count", ratios.map("{:.3g}".format).to_string(), sep="\n")
    seen = np.where(ratios.index.str.startswith("fcatools"), "fcatools", "held out")
    print("Within a factor of 2", ((ratios >= 0.5) & (ratios <= 2)).groupby(seen).agg(["sum", "size"]), sep="\n")


def properties(model, table, random):
    embedding = model.embed(table)
    vectors = embedding.objects, embedding.attributes
    spread = np.vstack(vectors).std(axis=0)
    noisy = [side + 0.01 * spread * random.normal(size=side.shape) for side in vectors]
    shuffled = random.permutation(random.permutation(table), axis=1)
    twins = np.hstack([table, table[:, :1] ^ (random.permutation(len(table)) < 0.05 * len(table))[:, None]])
    placed = model.embed(twins).attributes
    return {
        "AUC": roc_auc(table, model.decode(*vectors)),
        "AUC, 1% noise": roc_auc(table, model.decode(*noisy)),
        "shuffling moves the count": abs(
            model.predict_concept_count(shuffled) / model.predict_concept_count(table) - 1
        ),
        "a 95% twin is nearest": cdist(placed[-1:], placed[:-1]).argmin() == 0,
        "cosine against Jaccard": spearmanr(
            pdist(embedding.attributes, "cosine"), pdist(table.T, "jaccard"), nan_policy="omit"
        )[0],
    }


def main(folder, name=None):
    model = boaflow.load_model(name)
    models, random = {"model": model, "untrained": model.untrained}, np.random.default_rng(2027)
    real_counts(Path(folder), models)
    for size, samples in [(20, 100), (100, 20), (500, 5)]:
        tables = random.random((samples, size, size)) < 0.3
        found = {name: pd.DataFrame(properties(one, table, random) for table in tables) for name, one in models.items()}
        print(f"{size}x{size}", pd.DataFrame({name: rows.mean() for name, rows in found.items()}).round(4), sep="\n")
    for name, one in (models | {"paper": boaflow.load_model("paper")}).items():
        print(f"Embedding 500x500 with {name}: {timed(partial(one.embed, tables[0]), 3)[0]:.3f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
