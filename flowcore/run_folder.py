"""An open run: its folder, its Ray, its record, and its results, which take their places only when it finishes."""

import io
import re
import time
import traceback
import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from flowcore.cluster import check_lasting, check_visible_everywhere
from flowcore.errors import RunError, UserError, first_line
from flowcore.gpus import usable_gpus
from flowcore.interrupts import uninterrupted
from flowcore.location import UNFINISHED, Location, PathLike
from flowcore.locks import LOCK, locked
from flowcore.outcome import Outcome, Tables
from flowcore.parquet import read_parquet, write_parquet
from flowcore.ray_session import ray_session
from flowcore.record import LOG, RECORD, REPORT, SHARDS, RunRecord, new_record, read_record, write_record
from flowcore.report.files import files_of
from flowcore.report.page import Page
from flowcore.result_files import ResultFiles
from flowcore.settings import Settings
from flowcore.uris import without_credentials

if TYPE_CHECKING:
    import pandas as pd

_PROBE, _SCRATCH = ".running", "scratch"
_MOST_BYTES_READ_AT_ONCE = 4 << 20
_LEFTOVER = re.compile(rf"\.[0-9a-f]{{32}}({re.escape(UNFINISHED)}|{re.escape(_PROBE)})$")


def _read_unless_replaced(result: Location, sizes: list[int]) -> pd.DataFrame:
    if (list(result.file_sizes().values()) if result.is_folder() else [result.size()]) != sizes:
        raise UserError(f"{result}: has changed since this run; a large table is read when it is first asked for")
    return read_parquet(result).to_pandas()


class RunFolder:
    """Get one from `open_run`."""

    def __init__(
        self, folder: Location, record: RunRecord, results: ResultFiles, names: Collection[str], cleanup: ExitStack
    ) -> None:
        self.folder = folder
        self.seconds: dict[str, float] = record["seconds"]
        self.log = io.StringIO()
        self.probe_file = folder / f".{uuid.uuid4().hex}{_PROBE}"
        """A node that sees this file shares the folder, and has not just one of the same name."""
        self.scratch = folder / SHARDS / _SCRATCH / uuid.uuid4().hex
        """For what goes when the run ends."""
        self.drafts: dict[str, list[Location]] = {}
        """The parts of each result that is written but not yet published."""
        self.published: set[str] = set()
        self.has_ray = False
        self.uses_ray = True
        """Without it, stages run in processes of this machine, and a failed job is not tried again."""
        self._record, self._results, self._names, self._cleanup = record, results, names, cleanup

    def start_ray(self) -> None:
        """Make sure that Ray runs until the run ends, and that every node sees this folder."""
        if not self.has_ray:
            with self.timed("start Ray"):
                self._cleanup.enter_context(ray_session(self.log))
                self.probe_file.write_bytes(b"")
                check_visible_everywhere([self.probe_file])
            self.has_ray = True

    @cached_property
    def gpus(self) -> set[str]:
        """The kinds of GPU that this run can use. Ray must have been started."""
        return usable_gpus()

    def check_inputs(self, inputs: Iterable[Location]) -> None:
        """Refuse an input that this run would replace or remove."""
        at_risk = [self.folder / name for name in {*self._names, *self._results.checksums, RECORD, LOG, SHARDS}]
        for source in inputs:
            if any(map(source.is_within, at_risk)):
                raise UserError(
                    f"{source}: is an input, and a run in {self.folder} would replace it; choose another --out"
                )

    def stage_folder(self, stage: str, identity: str) -> Location:
        """Where a stage keeps its work between runs."""
        return self.folder / SHARDS / f"{stage}-{identity[:16]}"

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        """Add the time spent here, less that of any stage inside, to the stage's total."""
        start, counted = time.perf_counter(), sum(self.seconds.values())
        yield
        inner = sum(self.seconds.values()) - counted
        self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - start - inner

    def note(self, **facts: Any) -> None:
        """Add to `run.json`."""
        self._record.update(facts, files=sorted(self._results.checksums), checksums=self._results.checksums)
        write_record(self.folder, self._record)

    def count(self, work: str, amount: int) -> None:
        """Tally work that this run did, and did not find done."""
        self._record["computed"][work] = self._record["computed"].get(work, 0) + amount

    def note_device(self, stage: str, device: str) -> None:
        self._record.setdefault("devices", {})[stage] = device

    def note_job(self, stage: str, node: str, cpu_seconds: float | None = None) -> None:
        self._record["nodes"].setdefault(stage, Counter())[node] += 1
        if cpu_seconds is not None:
            self._record["worker_seconds"][stage] = self._record["worker_seconds"].get(stage, 0) + cpu_seconds

    def draft(self, name: str) -> Location:
        """Where to write a result."""
        self.drafts[name] = [self.scratch / "drafts" / name]
        return self.drafts[name][0]

    def write_table(self, name: str, table: pa.Table | pd.DataFrame) -> None:
        table = table if isinstance(table, pa.Table) else pa.Table.from_pandas(table, preserve_index=False)
        write_parquet(self.draft(name), table.schema, [table])

    def table_for_caller(self, name: str) -> pd.DataFrame | Callable[[], pd.DataFrame]:
        """A drafted table, for `conclude`. A large one is read only when somebody asks for it."""
        sizes = [part.size() or 0 for part in self.drafts[name]]
        if len(sizes) == 1 and sizes[0] <= _MOST_BYTES_READ_AT_ONCE:
            return read_parquet(self.drafts[name][0]).to_pandas()
        return partial(_read_unless_replaced, self.folder / name, sizes)

    def conclude(self, page: Page, tables: Tables, remarks: Sequence[str] = (), **facts: Any) -> Outcome:
        """Write the report and its files. The summary is its answer and the `remarks`; `facts` become attributes."""
        for name, content in files_of(page):
            self.draft(name).write_bytes(content)
        self.draft(REPORT).write_bytes((html := page.html()).encode())
        return Outcome(str(self.folder), str(self.folder / REPORT), [*page.answer, *remarks], tables, html, facts)

    def publish(self, is_final: bool = False) -> None:
        """Move the drafts to their places. The end of the run does so."""
        self._results.check_replaceable(self.drafts)  # somebody may have saved a file since the run began
        # Ctrl-C waits, because it would leave some results old and some new.
        uninterrupted(self._replace_results, (is_final,))

    def _replace_results(self, is_final: bool) -> None:
        self._record.pop("previous", None)
        self.published.update(self.drafts)
        for name, draft in self.drafts.items():
            self._results.record_checksums(name, draft)
        self.note()
        for name, draft in self.drafts.items():
            self._results.replace(name, draft, self.scratch)
        self.drafts.clear()
        if is_final:
            self._results.keep_only(self.published)
            self.note(status="finished")


def _earlier_run(folder: Location, commands: Collection[str]) -> RunRecord | None:
    """The record of the folder's latest run, unless this run may not follow it."""
    try:
        is_file = folder.is_file()
    except OSError as error:
        raise UserError(f"{folder}: cannot be reached ({first_line(error)}); check its name and your access") from error
    if is_file:
        raise UserError(f"{folder}: is a file; give a folder to write to")
    earlier = read_record(folder)
    if earlier and earlier["files"] and earlier["command"] not in commands:
        raise UserError(f"{folder}: holds a run of `{earlier['command']}`; choose another folder")
    for name in () if earlier else (RECORD, LOG, SHARDS):
        if (folder / name).exists():
            raise UserError(f"{folder}: holds a `{name}` that no run wrote; move it, or choose another folder")
    return earlier


def _sweep(folder: Location) -> None:
    """Remove temporary files, and what a killed driver or worker left half done."""
    (folder / SHARDS / _SCRATCH).delete()
    names = folder.files() + [f"{SHARDS}/{name}" for name in (folder / SHARDS).files(recursive=True)]
    for name in filter(_LEFTOVER.search, names):
        (folder / name).delete()
    if folder.is_local:
        with suppress(OSError):
            Path(folder.path, SHARDS).rmdir()  # only if it is empty


def _undo(run: RunFolder, earlier: RunRecord | None, new_folders: list[Path]) -> None:
    """A refused command leaves the folder as it was, but for any costly work that it stored."""
    if earlier and not run.published:
        write_record(run.folder, earlier)
    elif not (earlier or run.published or run.has_ray):
        for name in (SHARDS, RECORD, LOCK):
            (run.folder / name).delete()
        for folder in new_folders:
            folder.rmdir()


@contextmanager
def open_run(
    out: PathLike | Location, command: str, settings: Settings, results: Collection[str], follows: Collection[str] = ()
) -> Iterator[RunFolder]:
    """Open or resume the run of `command` in `out`, which will write the files named in `results`.

    A folder belongs to one command, but this one may take over from those that it `follows`.
    """
    folder, commands = Location.of(out), {command, *follows}
    check_lasting(folder)
    if not _earlier_run(folder, commands):  # not even the lock's file may go into a folder that is refused
        ResultFiles(folder, None).check_replaceable(results)
    path = Path(folder.path)
    new_folders = [one for one in (path, *path.parents) if folder.is_local and not one.exists()]
    with locked(folder) as folder, ExitStack() as cleanup:
        files = ResultFiles(folder, earlier := _earlier_run(folder, commands))
        files.check_replaceable(results)
        run = RunFolder(folder, new_record(command, settings, earlier), files, results, cleanup)
        run.note()
        _sweep(folder)
        try:
            yield run
            run.publish(is_final=True)
        except UserError:
            folder.check_lease()  # if it is lost, that is the cause
            with suppress(OSError):
                _undo(run, earlier, new_folders)
            raise
        except (RunError, OSError) as error:
            folder.check_lease()
            run.log.write(traceback.format_exc())
            raise RunError(f"{first_line(error)} (details are in {folder / LOG})") from error
        finally:
            cleanup.close()
            with suppress(OSError):  # a failing disk must not hide the error that it caused
                _sweep(folder)
            if run.log.tell():
                with suppress(OSError):
                    (folder / LOG).write_bytes(without_credentials(run.log.getvalue()).encode(errors="replace"))
