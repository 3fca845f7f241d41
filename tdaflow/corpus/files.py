"""Which files a corpus's path, folder or pattern stands for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from urllib.parse import unquote

from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.record import LOG, RECORD, SHARDS, read_record
from tdaflow.corpus.tables import READERS

_HIDDEN = re.compile(r"(^|/)(\.|~\$|__MACOSX/)")  # Office marks an open file with one called ~$NAME
OFTEN_NO_TABLES = (".json", ".xlsx")
"""Beside other tables or texts, such files usually describe the data."""
_WILDCARD = re.compile(r"[*?\[]")


def table_suffix(name: str) -> str | None:
    suffix = "." + name.lower().removesuffix(".gz").rpartition(".")[2]
    return suffix if suffix in READERS else None


def table_called(stem: str, names: Iterable[str]) -> str | None:
    """In whichever format it was saved."""
    found = [name for name in names if name.lower().partition(".")[0] == stem and table_suffix(name)]
    return min(found, key=lambda name: table_suffix(name) in OFTEN_NO_TABLES, default=None)


def in_natural_order(names: Iterable[str]) -> list[str]:
    """`part-2` comes before `part-10`."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def partition_cells(file: Location, root: Location) -> dict[str, str]:
    """Spark, pandas and Ray Data keep a column that they partition by in folders' names only, such as `label=yes`."""
    folders = file.path.removeprefix(root.path).split("/")[:-1]
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(name): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for name, value in pairs}


def with_partitions(columns: list[str], partitions: Iterable[str]) -> list[str]:
    return columns + [name for name in partitions if name not in columns]


def corpus_files(folder: Location, recursive: bool = True) -> dict[str, int]:
    """The sizes of the files below a folder, but for hidden ones and those that a run wrote there."""
    files = {name: size for name, size in folder.file_sizes(recursive).items() if not _HIDDEN.search(name)}
    for prefix in [name.removesuffix(RECORD) for name in files if name.rpartition("/")[2] == RECORD]:
        if record := read_record(folder / prefix.rstrip("/") if prefix else folder):
            written = tuple(f"{prefix}{name}/" for name in [*record["files"], RECORD, LOG, SHARDS])
            files = {name: size for name, size in files.items() if not f"{name}/".startswith(written)}
    return files


def _matches(names: Sequence[str], patterns: Sequence[str]) -> bool:
    if not patterns:
        return not names
    if patterns[0] == "**":
        return any(_matches(names[skipped:], patterns[1:]) for skipped in range(len(names) + 1))
    return bool(names) and fnmatchcase(names[0], patterns[0]) and _matches(names[1:], patterns[1:])


def matching_files(pattern: Location) -> tuple[Location, dict[str, int]]:
    """The folder above a glob's first wildcard, and the files below it that match."""
    steps = pattern.path.split("/")
    # The working folder's own name may have a bracket in it.
    first = max(len(steps) - len(pattern.spelling.split("/")), 0)
    fixed = next((place for place in range(first, len(steps)) if _WILDCARD.search(steps[place])), None)
    if fixed is None:
        raise UserError(f"{pattern}: no such file or folder")
    patterns = steps[fixed:]
    spelling = "/".join(pattern.spelling.split("/")[: -len(patterns)]) or "."
    folder = replace(pattern, path="/".join(steps[:fixed]) or "/", spelling=spelling)
    files = corpus_files(folder, recursive=len(patterns) > 1 or "**" in patterns) if folder.is_folder() else {}
    if not (files := {name: size for name, size in files.items() if _matches(name.split("/"), patterns)}):
        raise UserError(f"{pattern}: no file matches")
    return folder, files
