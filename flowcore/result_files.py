"""The results in a run's folder. A run replaces or removes only what a run wrote, and nobody has changed since."""

import uuid
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.record import RunRecord, is_finished

_MOVES_AT_ONCE = 16


def _part_name(number: int) -> str:
    return f"part-{number:05}.parquet"


def _checksums(result: Location) -> list[str]:
    """Parts are too large to read again, so each goes by its name and size."""
    if not result.is_folder():
        return [result.checksum()]
    return [f"{name} {size}" for name, size in result.file_sizes(recursive=True).items() if not name.startswith(".")]


class ResultFiles:
    def __init__(self, folder: Location, record: RunRecord | None) -> None:
        self.folder = folder
        self.checksums: dict[str, list[str]] = {}
        """What each result may hold. While it is being replaced, that is the old and the new."""
        self._coming: dict[str, list[str]] = {}
        if record and "checksums" in record:
            self.checksums = {name: record["checksums"].get(name, []) for name in record["files"]}
        elif record:
            # Format 1 has no checksums, and until a run finished it also listed what the run only meant to write.
            present = [name for name in record["files"] if (folder / name).exists()]
            self.checksums = {name: _checksums(folder / name) if is_finished(record) else [] for name in present}

    def _has_unknown_writer(self, name: str) -> bool:
        return self.checksums.get(name) == []

    def _is_ours(self, name: str) -> bool:
        return bool(self.checksums.get(name)) and {*_checksums(self.folder / name)} <= {*self.checksums[name]}

    def check_replaceable(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            if (self.folder / name).exists() and not (self._has_unknown_writer(name) or self._is_ours(name)):
                origin = "has changed since a run wrote it" if name in self.checksums else "no run wrote"
                raise UserError(f"{self.folder}: holds a `{name}` that {origin}; move it, or choose another folder")

    def record_checksums(self, name: str, draft: Sequence[Location]) -> None:
        """Of a result that is about to be replaced. `run.json` must be written before `replace` is called."""
        if self._has_unknown_writer(name) and (self.folder / name).exists():
            (self.folder / name).move_to(self.folder / f"earlier-{uuid.uuid4().hex[:8]}-{name}")
        parts = [f"{_part_name(number)} {part.size()}" for number, part in enumerate(draft)]
        self._coming[name] = parts if len(draft) > 1 else _checksums(draft[0])
        self.checksums[name] = self.checksums.get(name, []) + self._coming[name]

    def replace(self, name: str, draft: Sequence[Location], scratch: Location) -> None:
        """On a local disk, a reader finds the old result, the new one or none, and never some of the parts."""
        target, source = self.folder / name, draft[0]
        if len(draft) > 1 or target.is_folder():
            if target.is_local and target.exists():
                target.move_to(scratch / uuid.uuid4().hex)
            target.delete()
        if len(draft) > 1:
            source = scratch / uuid.uuid4().hex if target.is_local else target  # an object store cannot move a folder
            with ThreadPoolExecutor(_MOVES_AT_ONCE) as pool:
                list(pool.map(Location.move_to, draft, (source / _part_name(number) for number in range(len(draft)))))
        if source is not target:
            source.move_to(target)
        self.checksums[name] = self._coming.pop(name)

    def keep_only(self, names: Iterable[str]) -> None:
        for name in self.checksums.keys() - set(names):
            if (self.folder / name).exists() and self._is_ours(name):
                (self.folder / name).delete()
            del self.checksums[name]
