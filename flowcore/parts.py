"""Result tables that workers write. One part is a Parquet file, and several are a folder of that name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from flowcore.items import ListedItems
from flowcore.location import Location
from flowcore.row_blocks import row_blocks
from flowcore.run_folder import RunFolder
from flowcore.stage import ON_CORES, ON_DRIVER, Stage

Writers = Mapping[str, Callable[[Any], Iterable[pa.Table]]]
"""For each result's name, the function that yields the rows of one part."""


def _write(writers: Writers, job: tuple[str, Any]) -> Iterable[pa.Table]:
    name, part = job
    return writers[name](part)


def write_in_parts(run: RunFolder, title: str, writers: Writers, parts: Sequence[Any]) -> dict[str, list[Location]]:
    """Returns where each result's parts are until the run ends."""
    stage = Stage.temporary(title, partial(_write, writers), ON_DRIVER if len(parts) == 1 else ON_CORES, "parts")
    files = stage.run(run, ListedItems.numbered([(name, part) for name in writers for part in parts])).rows.files()
    drafts = dict(zip(writers, row_blocks(files, len(parts)), strict=True))
    run.drafts.update(drafts)
    return drafts
