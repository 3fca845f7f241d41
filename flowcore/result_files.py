"""The results in a run's folder. A run replaces or removes only what a run wrote, and nobody has changed since."""

import re
import uuid
from collections.abc import Iterable, Sequence

from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.record import Record, is_finished

_PART = re.compile(r"part-\d{5,}\.parquet")
_PARTS = "parts"
"""Stands for the checksum of a folder that holds only parts, which are too large to read again."""


def _checksum(result: Location) -> str:
    if not result.is_folder():
        return result.checksum()
    names = [name for name in result.files(recursive=True) if not name.startswith(".")]
    return _PARTS if all(map(_PART.fullmatch, names)) else "other files"


class ResultFiles:
    def __init__(self, folder: Location, record: Record | None) -> None:
        self.folder = folder
        self.checksums: dict[str, list[str]] = {}
        """What each result may hold: two things while it is being replaced, and none if its writer is unknown."""
        for name in record["files"] if record else ():
            assert record
            if "checksums" in record:
                self.checksums[name] = record["checksums"].get(name, [])
            elif (folder / name).exists():
                # Format 1 has no checksums, and until a run finished it also listed what the run meant to write.
                self.checksums[name] = [_checksum(folder / name)] if is_finished(record) else []

    def _is_ours(self, name: str) -> bool:
        return bool(self.checksums.get(name)) and _checksum(self.folder / name) in self.checksums[name]

    def check_replaceable(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            if (self.folder / name).exists() and self.checksums.get(name) != [] and not self._is_ours(name):
                origin = "has changed since a run wrote it" if name in self.checksums else "no run wrote"
                raise UserError(f"{self.folder}: holds a `{name}` that {origin}; move it, or choose another folder")

    def expect(self, name: str, draft: Sequence[Location]) -> None:
        """Note a result that is about to be replaced. The record must be written before `replace` is called."""
        if self.checksums.get(name) == [] and (self.folder / name).exists():
            (self.folder / name).move_to(self.folder / f"earlier-{uuid.uuid4().hex[:8]}-{name}")
        self.checksums.setdefault(name, []).append(_PARTS if len(draft) > 1 else draft[0].checksum())

    def replace(self, name: str, draft: Sequence[Location], scratch: Location) -> None:
        """On a local disk, a reader finds the old result, the new one or none, and never some of the parts."""
        target, source = self.folder / name, draft[0]
        if len(draft) > 1 or target.is_folder():
            if target.is_local and target.exists():
                target.move_to(scratch / uuid.uuid4().hex)
            target.delete()
        if len(draft) > 1:
            source = scratch / uuid.uuid4().hex if target.is_local else target
            for number, part in enumerate(draft):
                part.move_to(source / f"part-{number:05}.parquet")
        if source is not target:
            source.move_to(target)
        del self.checksums[name][:-1]

    def keep_only(self, names: Iterable[str]) -> None:
        for name in self.checksums.keys() - set(names):
            if (self.folder / name).exists() and self._is_ours(name):
                (self.folder / name).delete()
            del self.checksums[name]
