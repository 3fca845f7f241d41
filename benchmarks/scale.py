"""Time per item and the driver's memory as jobs grow, and two nodes against one.

python benchmarks/scale.py features FOLDER TED_FOLDER         # `features` on 20,000 and 200,000 texts
python benchmarks/scale.py study FOLDER TED_FOLDER [ENCODER]  # the default study, with 3 folds, on 25,000 texts
python benchmarks/scale.py contexts FOLDER                    # the paper's set, 100,000 and a million contexts of it
python benchmarks/scale.py nodes FOLDER [TED_FOLDER]          # the mapped stages on one and two one-CPU nodes

A text is a passage of 10 to 40 sentences of a talk. The default encoder is `static_encoder.py`, which hides nothing
behind the time that a network takes.
"""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from measure import pin
from static_encoder import save_static_encoder

import tdaflow
from flowcore.local_cluster import local_cluster
from tdaflow.corpus.reading import open_corpus

TEXTS_PER_FILE = 2500


def run(out, *arguments, variables=None):
    """The command's seconds, its driver's most GiB, and its record."""
    assert not out.exists(), "a resumed run would do less work"
    start, largest = time.perf_counter(), 0
    command = [sys.executable, "-m", *map(str, arguments), "--out", out]
    driver = psutil.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | (variables or {}))
    while driver.poll() is None:
        largest = max(largest, driver.memory_info().rss)
        time.sleep(0.02)
    assert driver.returncode == 0
    return time.perf_counter() - start, largest / 2**30, json.loads((out / "run.json").read_text())


def one_core_seconds(seconds, record):
    """The core-seconds that only one core can do, by stage, and those that all share.

    The first are the stages of a single job, and all the time for which the driver is not in a stage on workers.
    """
    spent, jobs = record["worker_seconds"], {stage: sum(nodes.values()) for stage, nodes in record["nodes"].items()}
    alone = {stage: spent[stage] for stage in spent if jobs[stage] == 1}
    alone["driver"] = seconds - sum(record["seconds"][stage] for stage in spent)
    return alone, sum(spent[stage] for stage in spent if jobs[stage] > 1)


def listed(seconds):
    return ", ".join(f"{name} {spent:.1f}" for name, spent in seconds.items())


def show(count, unit, seconds, memory, record):
    each = 1e3 * (seconds - record["seconds"]["start Ray"]) / count
    print(
        f"| {count:,} {unit} | {seconds:.0f} s | {each:.3g} ms each | {memory:.3f} GiB | {listed(record['seconds'])} |"
    )
    alone, shared = one_core_seconds(seconds, record)
    share = sum(alone.values()) / (sum(alone.values()) + shared)
    print(
        f"  One core only: {share:.1%} ({listed(alone)}). Core-seconds: {listed(record['worker_seconds'])}", flush=True
    )


def write_texts(folder, count, ted):
    """Passages, labelled by whether their talk was rated funny."""
    records = [record for part in open_corpus(ted).parts for record in part.records({})]
    talks = [(tdaflow.split_sentences(one.text), float(one.fields.get("funny") or 0)) for one in records]
    talks, random = [talk for talk in talks if len(talk[0]) > 40], np.random.default_rng(0)
    median = np.median([funny for _, funny in talks])

    def passage(number):
        (sentences, funny), length = talks[random.integers(len(talks))], random.integers(10, 41)
        start = random.integers(len(sentences) - length)
        return {"id": f"text-{number}", "text": " ".join(sentences[start : start + length]), "label": funny > median}

    folder.mkdir(exist_ok=True)
    for start in range(0, count, TEXTS_PER_FILE):
        pd.DataFrame(map(passage, range(start, start + TEXTS_PER_FILE))).to_parquet(folder / f"{start}.parquet")
    return folder


def on_texts(command, options, counts, folder, ted, encoder=None):
    encoder = encoder or save_static_encoder(folder / "encoder")
    for count in counts:
        corpus = write_texts(folder / f"texts-{count}", count, ted)
        show(
            count,
            "texts",
            *run(folder / f"{command}-{count}", "tdaflow", command, corpus, "--encoder", encoder, *options),
        )


def contexts(folder):
    for count in (100_000, 1_000_000):
        show(count, "contexts", *run(folder / f"set-{count}", "boaflow", "generate", "--train", count, "--test", 0))


def nodes(folder, ted=None):
    jobs = {
        "embed": ["tdaflow", "features", ted, "--limit", 250],
        "generate": ["boaflow", "generate", "--size", "120x120", "--max-intents", 0, "--train", 5000, "--test", 0],
    }
    if ted is None:
        del jobs["embed"]
    spent = {}
    for count in (2, 1):
        pin(count)  # or the one node's own services, and the driver, would have a second core for free
        with local_cluster(count) as cluster:
            for stage, job in jobs.items():
                spent[stage, count] = run(folder / f"{stage}-{count}", *job, variables=cluster.variables)[2]["seconds"][
                    stage
                ]
    for stage in jobs:
        alone, together = spent[stage, 1], spent[stage, 2]
        print(f"| {stage} | {alone:.1f} s | {together:.1f} s | {alone / together:.2f}x |")


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    benchmarks = {
        "features": partial(on_texts, "features", [], (20_000, 200_000)),
        "study": partial(on_texts, "run", ["--folds", 3], [25_000]),
        "contexts": contexts,
        "nodes": nodes,
    }
    benchmarks[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
