"""`run.json`: what a folder's latest run was, whether it finished, and which files in the folder runs wrote."""

import json
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.settings import Settings
from flowcore.uris import public_form

FORMAT_VERSION = 2
RECORD, REPORT, LOG, SHARDS = "run.json", "report.html", "ray.log", "shards"
RunRecord = dict[str, Any]
_LIBRARIES = "shapeflow ray numpy numba pyarrow torch scikit-learn sentence-transformers gensim"


class _Essentials(BaseModel):
    """What later runs read of a record."""

    model_config = ConfigDict(strict=True, defer_build=True)

    format_version: int
    command: str
    status: str
    files: list[str]
    checksums: dict[str, list[str]]
    previous: dict[str, Any] = {}


def _public(value: Any) -> Any:
    """A setting as it may be stored: a URI loses its credentials."""
    if isinstance(value, list):
        return list(map(_public, value))
    return public_form(value) if isinstance(value, str) else value


def public_settings(settings: Settings) -> dict[str, Any]:
    return {name: _public(value) for name, value in settings.model_dump(mode="json").items()}


def _installed_versions() -> dict[str, str]:
    """A machine that only trains need not have every library."""
    versions = {}
    for name in _LIBRARIES.split():
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def new_record(command: str, settings: Settings, earlier: RunRecord | None) -> RunRecord:
    """The results of a finished run stay until this one ends, and so does their record, as `previous`."""
    record = {
        "product": "shapeflow",
        "format_version": FORMAT_VERSION,
        "command": command,
        "status": "unfinished",
        "settings": public_settings(settings),
        "seed": getattr(settings, "seed", None),
        "versions": {"python": platform.python_version()} | _installed_versions(),
        "seconds": {},
        "worker_seconds": {},
        "computed": {},
        "nodes": {},
    }
    previous = earlier and (earlier if is_finished(earlier) else earlier.get("previous"))
    return record | ({"previous": previous} if previous else {})


def is_finished(record: RunRecord) -> bool:
    return record.get("status") == "finished"


def read_record(folder: Location) -> RunRecord | None:
    """The folder's `run.json`, if it has one of ours."""
    if not (folder / RECORD).is_file():
        return None
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except ValueError, RecursionError:
        return None
    if not isinstance(record, dict) or record.get("product") != "shapeflow":
        return None
    if isinstance(stored := record.get("format_version"), int) and stored > FORMAT_VERSION:
        raise UserError(f"{folder / RECORD}: written by a newer shapeflow; upgrade, or choose another folder")
    try:
        _Essentials.model_validate({"checksums": {}} | record if stored == 1 else record)  # which had none
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        raise UserError(
            f"{folder / RECORD}: its `{field}` is missing or damaged; restore the file, or choose another folder"
        ) from None
    # The record is only a file, so it is not trusted to name anything outside the folder.
    record["files"] = [name for name in record["files"] if name == Path(name).name and name.strip(".")]
    return record


def write_record(folder: Location, record: RunRecord) -> None:
    (folder / RECORD).write_bytes(json.dumps(record, indent=1).encode())


def finished_result(folder: Location, name: str, command: str) -> Location:
    """A result for another command to read. It must come from the folder's latest run, and that must have finished."""
    record = read_record(folder)
    if record and record["command"] == command and not is_finished(record):
        raise UserError(f"{folder}: its latest run has not finished; repeat that `{command}` command first")
    if not (folder / name).exists() or (record and name not in record["files"]):
        raise UserError(f"{folder}: holds no {name}; give a folder in which `{command}` has finished")
    return folder / name
