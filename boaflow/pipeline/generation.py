"""Random contexts with their labels, with Ray Data."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from boaflow.contexts.generators import random_context
from boaflow.contexts.sets import Sets
from boaflow.lattice.labels import label
from boaflow.pipeline.outcome import Outcome, finish
from boaflow.report.generation import Tally, generation_page
from boaflow.settings import GenerateSettings
from flowcore.location import Location, PathLike
from flowcore.parquet import write_parquet
from flowcore.run_folder import REPORT, open_run
from flowcore.stages import fill_shards

CONTEXTS = "contexts.parquet"
SPLITS = ("train", "dev", "test")
_FACTS = {
    "id": pa.string(),
    "split": pa.string(),
    "generator": pa.string(),
    "objects": pa.int32(),
    "attributes": pa.int32(),
    "target_density": pa.float64(),
    "density": pa.float64(),
    "estimated": pa.bool_(),
    "concepts": pa.float64(),
    "concepts_low": pa.float64(),
    "concepts_high": pa.float64(),
}
_SCHEMA = pa.schema(
    _FACTS
    | {"table": pa.list_(pa.bool_()), "co_intent": pa.list_(pa.float32()), "intents": pa.list_(pa.list_(pa.int32()))}
)
# A label's cost grows roughly as the square of the cells. Jobs of under half a second keep Ray itself too busy.
_SQUARED_CELLS_PER_JOB, _MOST_PER_JOB = 1.5e10, 500


class _Job(NamedTuple):
    split: str
    start: int
    stop: int


def _shapes(settings: GenerateSettings) -> list[tuple[int, ...]]:
    return [tuple(map(int, size.split("x"))) for size in settings.size]


def _flat_lists(arrays: list[np.ndarray], dtype: type) -> pa.Array:
    return pa.ListArray.from_arrays(
        np.cumsum([0, *(one.size for one in arrays)]), np.concatenate(arrays, axis=None, dtype=dtype)
    )


def _nested_lists(intents: list[list[Sets] | None]) -> pa.Array:
    batches = [Sets(np.zeros(1, np.int64), np.zeros(0, np.int32))] + [one for some in intents for one in some or ()]
    sizes = np.concatenate([[0], *(batch.sizes for batch in batches)])
    inner = pa.ListArray.from_arrays(np.cumsum(sizes), np.concatenate([batch.items for batch in batches]))
    counts = [sum(len(batch.starts) - 1 for batch in some or ()) for some in intents]
    return pa.ListArray.from_arrays(np.cumsum([0, *counts]), inner, mask=pa.array([some is None for some in intents]))


def _make(settings: GenerateSettings, job: _Job) -> pa.Table:
    """A context depends on the seed, its split and its number alone."""
    kinds = list(itertools.product(settings.generator, settings.density, _shapes(settings)))
    facts, tables, labels = [], [], []
    for number in range(job.start, job.stop):
        generator, density, (objects, attributes) = kinds[number % len(kinds)]
        context = random_context(
            objects, attributes, density, generator, [settings.seed, SPLITS.index(job.split), number]
        )
        tables.append(context.to_array())
        labels.append(label(context, settings.max_intents, settings.max_exact, number))
        count = labels[-1].concepts
        kind = (generator, objects, attributes, density, context.crosses / (objects * attributes))
        facts.append((f"{job.split}-{number}", job.split, *kind, not count.exact, count.value, count.low, count.high))
    columns = [
        *zip(*facts, strict=True),
        _flat_lists(tables, bool),
        _flat_lists([found.co_intent for found in labels], np.float32),
        _nested_lists([found.intents for found in labels]),
    ]
    return pa.table(columns, schema=_SCHEMA)


def _jobs(settings: GenerateSettings) -> list[_Job]:
    dev = round(settings.train * settings.dev_share)
    step = int(np.clip(_SQUARED_CELLS_PER_JOB // max(map(np.prod, _shapes(settings))) ** 2, 1, _MOST_PER_JOB))
    return [
        _Job(split, start, min(start + step, count))
        for split, count in zip(SPLITS, (settings.train - dev, dev, settings.test), strict=True)
        for start in range(0, count, step)
    ]


def generate_into(folder: Location, settings: GenerateSettings) -> Outcome:
    with open_run(folder, "boaflow generate", settings, [REPORT, CONTEXTS]) as run:
        shards = run.shards("contexts", settings.model_dump(exclude={"out", "train", "test", "dev_share"}))
        make, jobs = partial(_make, settings), _jobs(settings)
        keys = fill_shards(
            run, "generate", shards, make, jobs, "contexts", lambda job: job.stop - job.start, tries_here=True
        )
        tally = Tally(settings.train + settings.test)

        def tables() -> Iterator[pa.Table]:
            for table in shards.tables(keys):
                tally.add(table.select(_FACTS))
                yield table.drop_columns("key").cast(_SCHEMA)

        with run.stage("tables"):
            write_parquet(run.result(CONTEXTS), _SCHEMA, tables())
        return finish(run, generation_page(tally, settings, run.seconds), {"statistics": tally.sample})


def generate(out: PathLike | None = None, *, config: PathLike | None = None, **options: Any) -> Outcome:
    """Write random contexts with their labels. `options` are those of `boaflow generate`, such as `size="50x50"`.

    Inside a caller's own `ray.init()` it uses that Ray and leaves it running.
    """
    settings = GenerateSettings.load(config, out=out, **options)
    return generate_into(Location.of(settings.out), settings)
