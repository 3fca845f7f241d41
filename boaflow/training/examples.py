"""What the networks for completion and links are trained on. These need no lattice, so they are quick to make."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from boaflow.contexts.generators import random_context
from boaflow.models.links import shared_counts
from boaflow.training.collaborations import PERIODS, growing_context

_GENERATORS = {
    "nominal": 5,
    "taxonomy": 3,
    "latent": 3,
    "logical": 3,
    "baskets": 2.5,
    "scaled": 1.5,
    "spatial": 1.5,
    "profiles": 2,
    "subsets": 1,
    "dirichlet": 0.25,
    "independent": 0.25,
}
"""With their weights."""
_TABLES = {
    (6, 5): 6400,
    (8, 6): 6400,
    (9, 8): 9600,
    (13, 6): 6400,
    (12, 10): 11200,
    (18, 8): 6400,
    (16, 14): 9600,
    (24, 6): 4800,
    (34, 11): 6400,
    (28, 24): 4800,
    (70, 20): 3840,
    (55, 40): 2400,
    (110, 40): 1280,
    (200, 24): 960,
    (150, 64): 640,
    (420, 36): 400,
    (400, 80): 400,
    (240, 180): 80,
    (2000, 60): 200,
    (4000, 130): 100,
    (1000, 300): 60,
    (5000, 600): 15,
}
"""How many of each shape the full set has."""
_GRAPHS = {40: 640, 80: 1000, 150: 900, 250: 450, 400: 60}
_FULL_SET, _DEV_SHARE = 80_000, 0.03
_SHARES = {"quick": 0.005, "cpu": 0.2, "full": 1.0}
_CELLS_PER_JOB, _MOST_PER_JOB, _ATTEMPTS = 4_000_000, 640, 4


class WholeTables(NamedTuple):
    """Tables from which training hides crosses. Those that were wider than tall are transposed."""

    tables: Any
    is_transposed: Any


class Graphs(NamedTuple):
    """The `shared_counts` of growing contexts at some time, and which objects share an attribute in the end."""

    tables: Any
    unshared: Any
    linked_later: Any


class ExampleJob(NamedTuple):
    kind: str
    shape: tuple[int, int]
    is_dev: bool
    start: int
    stop: int
    seed: int


def _useful_lines(table: np.ndarray, is_distinct: bool) -> np.ndarray:
    lines = np.flatnonzero(table.any(axis=1))
    if is_distinct:
        packed = np.ascontiguousarray(np.packbits(table[lines], axis=1))
        lines = lines[np.sort(np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)[1])]
    return lines


def _drawn_table(random: np.random.Generator, generator: str, objects: int, attributes: int) -> np.ndarray:
    """At a random density, and varied as real tables are."""
    sparsest = min(1.5 / min(objects, attributes), 0.25)
    density = sparsest * (0.65 / sparsest) ** random.random() ** (0.5 if attributes < 150 else 1.5)
    drawn = attributes
    if generator in ("nominal", "scaled"):
        density = random.uniform(0.12, 0.6)
        if random.random() < 0.3:  # some values, such as "no", have no attribute
            drawn += int(random.integers(attributes)) + 1
    elif attributes < 100 and random.random() < 0.15:  # some attributes come with their negations
        drawn -= min(int(random.integers(attributes)) + 1, attributes // 2)
    table = random_context(objects, drawn, density, generator, int(random.integers(2**63))).to_array()
    table = random.permutation(table[:, random.permutation(drawn)])
    table = np.hstack([table, ~table])[:, :attributes]
    return ~table if attributes < 100 and random.random() < 0.06 else table


def _fill_empty_columns(random: np.random.Generator, table: np.ndarray) -> None:
    """Each takes some crosses of another, as if a value had been split in two. That keeps a nominal scale whole."""
    sizes = table.sum(axis=0)
    for empty in np.flatnonzero(sizes == 0):
        if len(divisible := np.flatnonzero(sizes > 1)):
            source = random.choice(divisible)
            count = min(random.geometric(0.6), sizes[source] - 1)
            moved = random.choice(np.flatnonzero(table[:, source]), count, replace=False)
            table[moved, source], table[moved, empty] = False, True
            sizes[source] -= count


def _table(random: np.random.Generator, objects: int, attributes: int) -> np.ndarray:
    """People seldom write down an empty line, and often no row twice. Most of these tables follow them."""
    weights = np.array(list(_GENERATORS.values()))
    generator = str(random.choice(list(_GENERATORS), p=weights / weights.sum()))
    if random.random() < 0.15:
        return _drawn_table(random, generator, objects, attributes)
    is_distinct = random.random() < 0.6
    for _ in range(_ATTEMPTS):
        table = _drawn_table(random, generator, objects + min(3 * objects, 400), attributes)
        if len(rows := _useful_lines(table, is_distinct)) >= objects:
            table = table[rows]
            break
        is_distinct &= random.random() < 0.6
    _fill_empty_columns(random, table := table[:objects])
    return table


def _whole_table(random: np.random.Generator, shape: tuple[int, int]) -> WholeTables:
    if shape[0] > 10 * shape[1] and random.random() < 0.06:
        papers = growing_context(random, shape[1])[0].T.tocsr()
        if count := papers.shape[0]:
            return WholeTables(papers[np.resize(random.permutation(count), shape[0])].toarray() > 0, np.float32(1))
    is_transposed = random.random() < (0.25 if shape[0] < 4.5 * shape[1] else 0.1)
    table = _table(random, *shape[::-1]).T if is_transposed and random.random() < 0.7 else _table(random, *shape)
    return WholeTables(table, np.float32(is_transposed))


def _graph(random: np.random.Generator, shape: tuple[int, int]) -> Graphs:
    crosses, periods = growing_context(random, shape[0])
    overlaps, unshared = shared_counts(crosses[:, periods < random.integers(PERIODS // 2, PERIODS - 1)])
    return Graphs(overlaps.astype(np.int16), unshared.astype(np.int16), shared_counts(crosses)[0] > 0)


_KINDS: dict[str, tuple[Any, Any, dict[tuple[int, int], int]]] = {
    "completion": (WholeTables, _whole_table, _TABLES),
    "links": (Graphs, _graph, {(size, size): count for size, count in _GRAPHS.items()}),
}


def example_share(contexts: int, preset: str) -> float:
    """Of all examples: the preset's, or less beside few labelled contexts, so that a small set stays quick."""
    return min(contexts / _FULL_SET or 1, _SHARES[preset])


def example_jobs(share: float, seed: int) -> list[ExampleJob]:
    jobs = []
    for kind, (_, _, counts) in _KINDS.items():
        for place, (shape, full) in enumerate(counts.items()):
            step = int(np.clip(_CELLS_PER_JOB // (shape[0] * shape[1]), 1, _MOST_PER_JOB))
            for is_dev, part in ((False, 1), (True, _DEV_SHARE)):
                count = max(round(full * part * share), place == 0)
                jobs += [ExampleJob(kind, shape, is_dev, k, min(k + step, count), seed) for k in range(0, count, step)]
    return jobs


def make_examples(job: ExampleJob) -> pa.Table:
    """A row for each example, which depends only on the seed, its shape, its split and its number."""
    batch, draw, _ = _KINDS[job.kind]
    key = [job.seed, list(_KINDS).index(job.kind), *job.shape, job.is_dev]
    drawn = [draw(np.random.default_rng([*key, number]), job.shape) for number in range(job.start, job.stop)]
    columns = [np.array(part) for part in zip(*drawn, strict=True)]
    return pa.table([pa.FixedSizeListArray.from_arrays(one.ravel(), one[0].size) for one in columns], batch._fields)


def example_groups(made: Iterable[tuple[ExampleJob, pa.Table]]) -> tuple[list[Any], list[Any]]:
    """For training and for development, one large batch of each kind and shape."""
    splits: tuple[list[Any], list[Any]] = [], []
    for (kind, shape, is_dev), some in groupby(made, lambda pair: pair[0][:3]):
        table = pa.concat_tables(table for _, table in some)
        shapes = {"is_transposed": (), "unshared": shape[:1]}
        parts = {
            name: table[name].combine_chunks().flatten().to_numpy(False).reshape(-1, *shapes.get(name, shape))
            for name in table.column_names
        }
        splits[is_dev].append(_KINDS[kind][0](**parts))
    return splits
