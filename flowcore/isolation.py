"""Work on batches of items, of which a few may raise or kill their worker. Those are recorded, and the rest go on.

A worker that dies can report nothing, so each try first leaves a mark. A batch that has a mark is done item by item,
and an item with two is given up.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from flowcore.digests import digest
from flowcore.errors import UserError, first_line
from flowcore.location import Location
from flowcore.shards import Shards

RETRIES = 12
"""Enough for a batch with five items that kill."""
_MOST_DEATHS = 2


@dataclass(frozen=True)
class Isolated:
    """Keyed results, and beside them the reason for each key that has none."""

    results: Shards
    marks: Location

    @property
    def _failures(self) -> Shards:
        return Shards(self.results.folder / "failures")

    def reasons(self, keys: Collection[str]) -> dict[str, str]:
        return {row["key"]: row["reason"] for table in self._failures.tables(keys) for row in table.to_pylist()}

    def missing(self, keys: Collection[str]) -> list[str]:
        return self._failures.missing(self.results.missing(keys))

    def _mark(self, name: str) -> Location:
        return self.marks / digest(self.results.folder.name, name)

    def _try_alone(self, work: Callable[[dict[str, Any]], pa.Table], key: str, item: Any) -> Exception | None:
        mark = self._mark(key)
        deaths = len(mark.read_bytes()) if mark.is_file() else 0
        if deaths >= _MOST_DEATHS:
            return UserError("it killed its worker twice")
        mark.write_bytes(bytes(deaths + 1))
        try:
            self.results.write(work({key: item}))
        except OSError:
            raise
        except Exception as error:
            return error
        finally:
            mark.delete()
        return None

    def do(self, work: Callable[[dict[str, Any]], pa.Table], items: dict[str, Any]) -> None:
        """Store `work(items)`, which has a row for each key. A disk's errors are no item's fault, and end the run."""
        mark = self._mark(f"batch {digest(list(items))}")
        if not mark.is_file():
            mark.write_bytes(b"")
            try:
                self.results.write(work(items))
                return
            except OSError:
                raise
            except Exception:
                pass
        tries = {key: self._try_alone(work, key, items[key]) for key in self.missing(items)}
        errors = {key: error for key, error in tries.items() if error}
        unforeseen = [error for error in errors.values() if not isinstance(error, UserError)]
        if len(unforeseen) == len(items) > 1:  # the fault is the worker's, and may pass
            raise unforeseen[0]
        if errors:
            self._failures.write(pa.table({"key": list(errors), "reason": list(map(_reason, errors.values()))}))


def _reason(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error).partition(";")[0]
    return f"{type(error).__name__}: {first_line(error)}"
