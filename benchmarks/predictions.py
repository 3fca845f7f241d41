"""Hidden crosses and later links on real contexts, beside their controls.

    python benchmarks/predictions.py CONTEXTS_FOLDER [MODEL]
    python benchmarks/predictions.py --speed FILE    # the time and memory of `boaflow complete`

The folder has expected.tsv, as for known_counts.py, and icfca/. The design saw fcatools/, and nothing else there.
"""

from measure import pin, watched

pin(1)

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import boaflow
from boaflow.evaluation.controls import UNTRAINED
from boaflow.evaluation.hidden_crosses import BIN_EDGES, CompletionTask, can_hide_crosses
from boaflow.evaluation.links import LinkTask
from boaflow.evaluation.years import read_years
from flowcore.location import Location
from flowcore.statistics import margin

UNLISTED = {
    "fimi/chess.dat": {},
    "formats/conexp-clj/digits.cex": {},
    "formats/conexp-clj/galicia.slf": {},
    "formats/conexp-clj/my.cxt": {},
    "formats/conexp-clj/house-votes-84.data": {"scale": "nominal", "header": False},
}
CROSSES_IN_ALL, MOST_REPEATS = 30_000, 50


def distinct_contexts(folder):
    """Translations and copies count once, and a copy of one that the design saw is not held out."""
    seen = set()
    for file in [*pd.read_csv(folder / "expected.tsv", sep="\t")["file"], *UNLISTED]:
        context = boaflow.read_context(folder / file, **UNLISTED.get(file, {}))
        key = context.shape, tuple(sorted(context.rows.sizes))
        if key not in seen and can_hide_crosses(context):
            seen.add(key)
            yield file, context


def show_completion(title, rows):
    formulas = rows.pivot_table(index="file", columns="method", values="auc")
    aucs = pd.DataFrame({name: formulas.pop(name) for name in ("model", UNTRAINED)})
    best = formulas.mean().idxmax()
    aucs[best], aucs["best in hindsight"] = formulas[best], formulas.max(axis=1)
    print(f"\n{title}: {len(aucs)} contexts", aucs.round(3).to_string(), aucs.mean().round(3).to_string(), sep="\n")
    for name in aucs.columns[2:]:
        lead = aucs["model"] - aucs[name]
        print(f"Lead over {name}: {lead.mean():.3f} ± {margin(lead):.3f}, ahead on {(lead > 0).sum()}")
    print(formulas.mean().sort_values(ascending=False).round(3).to_string())
    # Every context has the same weight, or the largest would decide alone.
    totals = np.array(
        [
            [np.sum(one[name].tolist(), axis=0) for name in ("blanks", "expected", "hidden")]
            for _, one in rows[rows["method"] == "model"].groupby("file")
        ]
    )
    blanks, expected, hidden = (totals / totals[:, :1].sum(axis=2, keepdims=True)).mean(axis=0)
    bins = {"from": BIN_EDGES[:-1], "share of blanks": blanks, "predicted": expected / blanks, "true": hidden / blanks}
    print(pd.DataFrame(bins).round(4).to_string(index=False), flush=True)


def completion(folder, model):
    rows = pd.DataFrame(
        row | {"file": file}
        for file, context in distinct_contexts(folder)
        for repeat in range(min(-(-CROSSES_IN_ALL // context.crosses), MOST_REPEATS))
        for row in CompletionTask(context).measure(model, (0, repeat))
    )
    for title, part in rows.groupby(np.where(rows["file"].str.startswith("fcatools"), "fcatools", "held out")):
        show_completion(title, part)


def links(folder, model):
    context = boaflow.read_context(folder / "icfca-context.csv")
    years, aucs = read_years(Location.of(folder / "decoding.json"), context), {}
    for year in range(2008, 2017):
        task = LinkTask.of(context, years, year, "ICFCA")
        aucs[year] = {name: task.placements(scores).mean() for name, scores in task.scores_from_graph(model).items()}
    by_year = pd.DataFrame(aucs)
    print(by_year.assign(mean=by_year.mean(axis=1)).round(3).to_string(), flush=True)


def main(folder, name=None):
    model = boaflow.load_model(name)
    links(Path(folder, "icfca"), model)
    completion(Path(folder), model)


def speed(file):
    with tempfile.TemporaryDirectory() as out:
        seconds, memory, _ = watched("boaflow", "complete", file, "--out", out)
    print(f"{file}: {seconds:.0f} s and {memory:.2f} GiB")


if __name__ == "__main__":
    if sys.argv[1] == "--speed":
        speed(sys.argv[2])
    else:
        main(*sys.argv[1:])
