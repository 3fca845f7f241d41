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
from flowcore.run_folder import RunFolder, open_run
from flowcore.settings import Settings
from flowcore.shards import digest

Work = Callable[[Clarified, Span], pa.Table]


class _Recorded(Settings):
    """What `run.json` says of the work."""

    objects: int
    attributes: int
    min_support: int


def span_count(shares: float) -> int:
    """Never the number of workers, so that a run can resume on another cluster."""
    return int(np.clip(shares, 16, 4096))


def _keyed(work: Work, table: Clarified, span: Span) -> pa.Table:
    # Ray hands over read-only arrays, for which numba would compile every kernel a second time.
    rows = work(deepcopy(table), span)
    return rows.append_column("key", pa.repeat(digest(span), len(rows)))


def _mapped(work: Work, table: Clarified, spans: list[Span], total: int) -> Iterator[pa.Table]:
    with progress_bar("enumerate", len(spans), "subtrees") as bar:
        if len(spans) < total:
            bar.set_postfix_str(f"{total - len(spans)} kept")
        for rows in map_jobs(partial(_keyed, work, table), spans):
            yield rows
            bar.update()


def _resumed(run: RunFolder, work: Work, name: str, table: Clarified, spans: list[Span]) -> Iterator[pa.Table]:
    shards = run.shards(name, *table.rows, table.row_class, table.column_class, table.flipped, table.min_support)
    by_key = {digest(span): span for span in spans}
    missing = [by_key[key] for key in shards.missing(by_key)]
    run.count(subtrees=len(missing))
    if missing:
        run.start_ray()
        with run.stage("enumerate"):
            for rows in _mapped(work, table, missing, len(spans)):
                shards.write(rows)
    return shards.tables(by_key)


@contextmanager
def span_results(
    work: Work, name: str, table: Clarified, spans: list[Span], folder: PathLike | None
) -> Iterator[Iterator[pa.Table]]:
    """Each span's rows: in order if there is a folder to keep them in, otherwise as they finish."""
    if folder is None:
        with ray_session():
            yield _mapped(work, table, spans, len(spans))
        return
    objects, attributes = map(len, [table.row_class, table.column_class][:: -1 if table.flipped else 1])
    recorded = _Recorded(objects=objects, attributes=attributes, min_support=table.min_support)
    with open_run(folder, "boaflow concepts", recorded, []) as run:
        yield _resumed(run, work, name, table, spans)
