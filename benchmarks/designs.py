"""The equivariant model's design against its alternatives, as Ray Tune trials on generated contexts.

    python benchmarks/designs.py FOLDER

Each network trains briefly on the quick set, and is scored on that set's development contexts.
"""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa

import boaflow
from boaflow.evaluation.clustering import ClusteringTask, score_and_chance
from boaflow.evaluation.fca2vec import fca2vec
from boaflow.models.spectrum import SUPPORT_POWER
from boaflow.training.batches import COLUMNS, by_shape
from boaflow.training.datasets import default_data
from boaflow.training.schedule import Schedule
from boaflow.training.trainer import Trainer
from flowcore.digests import code_version
from flowcore.errors import UserError
from flowcore.items import ListedItems
from flowcore.location import Location
from flowcore.parquet import read_parquet
from flowcore.ray_session import ray_session
from flowcore.run_folder import open_run
from flowcore.settings import Settings
from flowcore.stage import Resources, Stage

NARROW = "the paper's set only"
NETWORKS = {
    "as shipped": {},
    "fixed overlaps only": {"overlaps": 0},
    "32 wide": {"hidden": 32},
    "one layer": {"layers": 1},
    "no layers": {"layers": 0},
    NARROW: {},
}
POWERS = {f"support to the power {power}": power for power in (0, 0.5, 0.75, 1)} | {"FCA2VEC": None}


def network_trial(name, folders):
    import torch

    torch.set_num_threads(1)
    trainer = Trainer("equivariant", NETWORKS[name], Schedule(1, 5, 2e-3), 32, 0)
    tables = [read_parquet(folder / "contexts.parquet", COLUMNS) for folder in folders]
    train, dev = (
        [trainer.objective.prepared(group) for table in some for group in by_shape(table, split)]
        for split, some in (("train", tables[:1] if name == NARROW else tables), ("dev", tables))
    )
    for _ in range(trainer.schedule.epochs):
        trainer.run_epoch(train, dev)
    return {loss: trainer.history[-1][loss] for loss in ("dev_count", "dev_co_intent")}


def geometry_trial(name):
    model, random, leads = boaflow.load_model(), np.random.default_rng(0), []
    for seed in range(90):
        shaping = np.random.default_rng(seed)
        sizes = shaping.integers(25, 90), shaping.integers(14, 30), shaping.uniform(0.12, 0.35)
        try:
            task = ClusteringTask.of(
                boaflow.random_context(*sizes, ["latent", "taxonomy", "scaled"][seed % 3], seed), [10], ""
            )
        except UserError:
            continue
        if POWERS[name] is None:
            points = fca2vec(task.intents, task.table.shape[1], "skip-gram", 5, random)
        else:
            supports = np.unique(task.table, axis=0).sum(axis=0).clip(min=1)[:, None]
            points = model.embed(task.table).attributes * supports ** (SUPPORT_POWER - POWERS[name])
        leads.append([np.subtract(*score_and_chance(task.implications, points, count, random)) for count in (2, 5, 10)])
    return dict(zip(["lead, k = 2", "lead, k = 5", "lead, k = 10"], np.mean(leads, axis=0).tolist(), strict=True))


def main(out):
    out, parts = Location.of(out), default_data("equivariant", "quick", 0)

    def trial(name):
        metrics = network_trial(name, [out / part for part in parts]) if name in NETWORKS else geometry_trial(name)
        return pa.Table.from_pylist([metrics])

    stage = Stage(
        "designs", "compare", code_version("boaflow"), (NETWORKS, POWERS), trial, Resources(tune=True), "trials"
    )
    with ray_session(), open_run(out, "designs", Settings(), []) as run:
        for name, options in parts.items():
            boaflow.generate(str(out / name), **options)
        names = [*NETWORKS, *POWERS]
        metrics = dict(zip(names, stage.run(run, ListedItems(names)).tables(), strict=True))
    for some in (NETWORKS, POWERS):
        print(pd.DataFrame({name: metrics[name].to_pylist()[0] for name in some}).T.round(3))


if __name__ == "__main__":
    main(*sys.argv[1:])
