"""The predictor beside the study's best classifier on its baseline, and what fools it, on machine-written texts.

    python benchmarks/predictor.py FOLDER OUT

FOLDER has `answers.json.gz`, with the columns `human`, `machine` and `machine_paraphrased`, and `essays.jsonl.gz`, with
`id`, `prompt`, `label` and `text`. docs/prediction.md names their sources.
"""

import re
import sys
import textwrap

import pandas as pd

import tdaflow
from flowcore.ray_session import ray_session

LAYOUTS = {
    "collapsed": lambda text: " ".join(text.split()),
    "wrapped": lambda text: textwrap.fill(text, 60, break_long_words=False, break_on_hyphens=False),
    "a sentence to a paragraph": lambda text: re.sub(r"(?<=[.?!])\s+", "\n\n", text),
}


def read(folder):
    answers = pd.read_json(f"{folder}/answers.json.gz").reset_index(names="prompt")
    answers = answers.melt("prompt", ["human", "machine", "machine_paraphrased"], "label", "text").assign(set="answers")
    essays = pd.read_json(f"{folder}/essays.jsonl.gz", lines=True).drop(columns="id").assign(set="essays")
    table = pd.concat([answers, essays], ignore_index=True)
    is_later = table["prompt"] > table.groupby("set")["prompt"].transform("median")
    return table.assign(group=table["set"] + table["prompt"].astype(str), half=is_later.map({False: 1, True: 2}))


def compare(name, table, out, **options):
    study = tdaflow.run(table, out, group="group", no_controls=True, **options)
    accuracy = study.scores.groupby(["features", "classifier"])["accuracy"].mean()
    best, predictor = accuracy["baseline"].max(), accuracy["all", "ridge"]
    print(f"| {name} | {predictor:.3f} | {best:.3f} | {study.verdict['answer']} |", flush=True)


def probabilities(run, texts):
    """That each is the machine's."""
    rows = tdaflow.predict(run, texts.tolist(), f"{run}-predicted").predictions
    return rows.loc[rows["class"] == "machine", "probability"].to_numpy()


def main(folder, out):
    everything = read(folder)
    table = everything.query("label != 'machine_paraphrased'")
    print("| Study | The predictor | The best classifier on doc2vec | Verdict |")
    compare("Answers", table.query("set == 'answers'"), out)
    compare("Essays", table.query("set == 'essays'"), out)
    compare("Answers, tested on essays", table, out, test_on="set=essays")
    compare("Essays, tested on answers", table, out, test_on="set=answers")
    compare(
        "The first half of the answers, tested on the second", table.query("set == 'answers'"), out, test_on="half=2"
    )

    unseen = everything.query("set == 'answers' and half == 2")
    given = probabilities(out, unseen["text"])
    for label, share in pd.Series(given > 0.5).groupby(unseen["label"].to_numpy()).mean().items():
        print(f"Called the machine's, of the second half's {label}: {share:.3f}")
    for name, change in LAYOUTS.items():
        print(f"The largest change when {name}: {abs(probabilities(out, unseen['text'].map(change)) - given).max():g}")


if __name__ == "__main__":
    with ray_session():
        main(*sys.argv[1:])
