"""Map the spans of one lattice with Ray Data, and keep the finished ones in a work folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial

import numpy as np
import pyarrow as pa

from boaflow.lattice.clarify import Clarified
from boaflow.lattice.walk.walker import Span
from flowcore.location import PathLike
from flowcore.mapping import map_jobs
from flowcore.progress import progress_bar
from flowcore.ray_session import ray_session
from flowcore.run_folder import open_run
from flowcore.settings import Settings
from flowcore.stages import fill_shards

Work = Callable[[Clarified, Span], pa.Table]


class _Recorded(Settings):
    """What `run.json` says of the work."""

    objects: int
    attributes: int
    min_support: int


def span_count(shares: float) -> int:
    """Never the number of workers, so that a run can resume on another cluster."""
    return int(np.clip(shares, 16, 4096))


def _writable(work: Work, table: Clarified, span: Span) -> pa.Table:
    # Ray hands over read-only arrays, for which numba would compile every kernel a second time.
    return work(deepcopy(table), span)


def _mapped(work: Callable[[Span], pa.Table], spans: list[Span]) -> Iterator[pa.Table]:
    with progress_bar("enumerate", len(spans), "subtrees") as bar:
        for rows in map_jobs(work, spans):
            yield rows
            bar.update()


@contextmanager
def span_results(
    work: Work, name: str, table: Clarified, spans: list[Span], folder: PathLike | None
) -> Iterator[Iterator[pa.Table]]:
    """Each span's rows: in order if there is a folder to keep them in, otherwise as they finish."""
    walk = partial(_writable, work, table)
    if folder is None:
        with ray_session():
            yield _mapped(walk, spans)
        return
    objects, attributes = map(len, [table.row_class, table.column_class][:: -1 if table.flipped else 1])
    recorded = _Recorded(objects=objects, attributes=attributes, min_support=table.min_support)
    with open_run(folder, "boaflow concepts", recorded, []) as run:
        shards = run.shards(name, *table.rows, table.row_class, table.column_class, table.flipped, table.min_support)
        yield shards.tables(fill_shards(run, "enumerate", shards, walk, spans, "subtrees"))
