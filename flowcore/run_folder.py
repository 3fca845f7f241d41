"""A run's folder: its lock, its shards, its result files and `run.json`."""

import io
import json
import platform
import re
import time
import traceback
import uuid
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from flowcore.cluster import check_cluster, check_lasting
from flowcore.digests import digest
from flowcore.errors import RunError, UserError, first_line
from flowcore.location import UNFINISHED, Location, PathLike
from flowcore.locks import locked
from flowcore.parquet import write_parquet
from flowcore.ray_session import ray_session
from flowcore.report.page import Page
from flowcore.settings import Settings
from flowcore.shards import Shards

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
RECORD, REPORT, LOG, SHARDS = "run.json", "report.html", "ray.log", "shards"
_WITNESS = ".running"
_LEFTOVER = re.compile(rf"\.[0-9a-f]{{32}}({re.escape(UNFINISHED)}|{re.escape(_WITNESS)})$")
_LIBRARIES = (
    "shapeflow",
    "ray",
    "numpy",
    "numba",
    "pyarrow",
    "torch",
    "scikit-learn",
    "sentence-transformers",
    "gensim",
)


def read_record(folder: Location) -> dict[str, Any] | None:
    """The folder's `run.json`, if it has one of ours."""
    if not (folder / RECORD).is_file():
        return None
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except ValueError:
        return None
    if not isinstance(record, dict) or record.get("product") != "shapeflow":
        return None
    if record["format_version"] > FORMAT_VERSION:
        raise UserError(f"{folder / RECORD}: written by a newer shapeflow; upgrade, or choose another folder")
    return record


class RunFolder:
    """An open run. Get one from `open_run`."""

    def __init__(self, folder: Location, record: dict[str, Any], cleanup: ExitStack) -> None:
        self.folder = folder
        self.seconds: dict[str, float] = record["seconds"]
        self.computed: dict[str, int] = record["computed"]
        self.log = io.StringIO()
        self._record = record
        self._cleanup = cleanup
        self._written: set[str] = set()
        self._has_ray = False

    def start_ray(self, inputs: Sequence[Location] = ()) -> None:
        """Make sure that Ray runs until the run ends, and that every node sees this folder and these files.

        A run with nothing left to do never starts it.
        """
        if not self._has_ray:
            with self.stage("start Ray"):
                self._cleanup.enter_context(ray_session(self.log))
                self.witness.write_bytes(b"")
                check_cluster([self.witness, *inputs])
            self._has_ray = True

    @cached_property
    def witness(self) -> Location:
        """A file of this run alone. A node that sees it shares the folder, and has not just one of the same name."""
        return self.folder / f".{uuid.uuid4().hex}{_WITNESS}"

    def place(self, stage: str, node: str) -> None:
        """Add to the tally, in `run.json`, of each stage's jobs on each node."""
        self._record["nodes"].setdefault(stage, Counter())[node] += 1

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the time spent here, less that of any stage inside, to the stage's total."""
        start, counted = time.perf_counter(), sum(self.seconds.values())
        yield
        inner = sum(self.seconds.values()) - counted
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start - inner

    def shards(self, stage: str, *settings: object) -> Shards:
        """Where a stage keeps its work, given everything but the input that shapes it."""
        return Shards(self.folder / SHARDS / f"{stage}-{digest(*settings)[:16]}")

    @property
    def scratch(self) -> Location:
        return self.folder / SHARDS / "scratch"

    @cached_property
    def marks(self) -> Location:
        """Where this run's workers note what they are about to try."""
        return self.folder / SHARDS / "marks" / uuid.uuid4().hex

    def result(self, name: str) -> Location:
        """Where to write one of the results that the run declared."""
        self._written.add(name)
        return self.folder / name

    def write_table(self, name: str, table: "pa.Table | pd.DataFrame") -> None:
        table = table if isinstance(table, pa.Table) else pa.Table.from_pandas(table, preserve_index=False)
        write_parquet(self.result(name), table.schema, [table])

    def write_report(self, page: Page) -> None:
        self.result(REPORT).write_bytes(page.html().encode())

    def note(self, **facts: Any) -> None:
        """Add to `run.json`."""
        self._record.update(facts)
        (self.folder / RECORD).write_bytes(json.dumps(self._record, indent=1).encode())

    def count(self, **work: int) -> None:
        """Add to the tally, in `run.json`, of the work that this run did and did not find done."""
        for name, amount in work.items():
            self.computed[name] = self.computed.get(name, 0) + amount

    def _finish(self) -> None:
        for outdated in set(self._record["files"]) - self._written:
            (self.folder / outdated).delete()
        _sweep(self.folder)
        self.note(status="finished", files=sorted(self._written))


def _check_ownership(folder: Location, command: str, results: Collection[str]) -> list[str]:
    """The results of an earlier run here. Nobody else's file may stand where this run will write."""
    try:
        is_file = folder.is_file()
    except OSError as error:
        raise UserError(f"{folder}: cannot be reached ({first_line(error)}); check its name and your access") from error
    if is_file:
        raise UserError(f"{folder}: is a file; give a folder to write to")
    earlier = read_record(folder)
    # Another command may take over a folder only to add to it: ending a run removes what it did not write.
    if earlier and earlier["command"] != command and not set(earlier["files"]) < set(results):
        raise UserError(f"{folder}: holds a run of `{earlier['command']}`; choose another folder")
    # The record is only a file, so it is not trusted to name anything outside the folder.
    ours = [name for name in earlier["files"] if name == Path(name).name and name.strip(".")] if earlier else []
    for name in sorted({*results} - {*ours} if earlier else {*results, RECORD, LOG, SHARDS}):
        if (folder / name).is_file() or (folder / name).is_folder():
            raise UserError(f"{folder}: holds a `{name}` that no run wrote; move it, or choose another folder")
    return ours


def _sweep(folder: Location) -> None:
    """Remove what a killed driver or worker left half done."""
    names = folder.files() + [f"{SHARDS}/{name}" for name in (folder / SHARDS).files(recursive=True)]
    for name in filter(_LEFTOVER.search, names):
        (folder / name).delete()
    for name in ("scratch", "marks"):
        (folder / SHARDS / name).delete()


def _public(value: Any) -> Any:
    """A setting as it may be stored: a URI loses its credentials."""
    if isinstance(value, list):
        return list(map(_public, value))
    return str(Location.of(value)) if isinstance(value, str) and "://" in value else value


@contextmanager
def open_run(
    out: PathLike | Location, command: str, settings: Settings, results: Collection[str]
) -> Iterator[RunFolder]:
    """Open or resume the run of `command` in `out`, which will write the files named in `results`."""
    folder = Location.of(out)
    check_lasting(folder)
    earlier_results = _check_ownership(folder, command, results)
    record = {
        "product": "shapeflow",
        "format_version": FORMAT_VERSION,
        "command": command,
        "settings": {name: _public(value) for name, value in settings.model_dump(mode="json").items()},
        "seed": getattr(settings, "seed", None),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        "seconds": {},
        "computed": {},
        "nodes": {},
        "files": sorted({*earlier_results, *results}),
    }
    with locked(folder), ExitStack() as cleanup:
        run = RunFolder(folder, record, cleanup)
        run.note(status="unfinished")
        _sweep(folder)
        try:
            yield run
        except (RunError, OSError) as error:
            run.log.write(traceback.format_exc())
            raise RunError(f"{first_line(error)} (details are in {folder / LOG})") from error
        finally:
            with suppress(OSError):  # a full disk must not hide the error that it caused
                run.witness.delete()
                if run.log.tell():
                    (folder / LOG).write_bytes(run.log.getvalue().encode(errors="replace"))
        run._finish()
