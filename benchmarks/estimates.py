"""The estimator's error and coverage, against exact counts.

    python benchmarks/estimates.py CONTEXTS_FOLDER

`estimate_concepts` would simply count most of the real contexts, so sampling is forced, on a small budget.
"""

import sys
from pathlib import Path

import numpy as np
from known_counts import known

import boaflow
from boaflow.lattice.clarify import clarify
from boaflow.lattice.estimate import sample_lattice


def summarise(name, trials):
    errors = [abs(estimate.value / truth - 1) for estimate, truth in trials]
    covered = sum(estimate.low - 1e-6 <= truth <= estimate.high + 1e-6 for estimate, truth in trials)
    print(f"| {name} | {np.median(errors):.1%} | {covered} of {len(trials)} |", flush=True)


def main(folder):
    contexts = [
        boaflow.random_context(size, size, density, seed=size)
        for size, density in [(230, 0.3), (500, 0.15), (90, 0.55)]
    ]
    counted = [(context, boaflow.count_concepts(context)) for context in contexts]
    summarise("Random", [(boaflow.estimate_concepts(one, seed), truth) for one, truth in counted for seed in range(7)])
    chess = boaflow.read_context(Path(folder, "fimi/chess.dat"))
    truth = boaflow.count_concepts(chess)
    summarise(f"chess, {truth:,} concepts", [(boaflow.estimate_concepts(chess, seed), truth) for seed in range(20)])
    for name, context, (*_, truth) in known(folder):
        if 1000 < truth < 1e6:
            table = clarify(context)
            summarise(name, [(sample_lattice(table, seed, 0, 30).estimate(), truth) for seed in range(100)])


if __name__ == "__main__":
    main(*sys.argv[1:])
