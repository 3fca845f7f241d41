"""One run at a time in a folder."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from flowcore.errors import UserError, first_line
from flowcore.interrupts import in_thread
from flowcore.location import Location

LOCK, _LEASES = ".lock", ".leases"
_RENEWAL_SECONDS = 2
_VALID_SECONDS, _LAPSE_SECONDS = 8, 12
"""After a renewal, the holder writes for the first of these times, and a rival takes over only after the second."""
_OUTAGE_SECONDS = 20
_LAST_TRY_SECONDS = 5


def _in_use(folder: Location) -> UserError:
    return UserError(f"{folder}: another run is using it; wait for that one, or choose another folder")


@contextmanager
def _file_lock(folder: Location) -> Iterator[Location]:
    lock = FileLock((folder / LOCK).path)
    try:
        Path(folder.path).mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise _in_use(folder) from None
    except OSError as error:
        raise UserError(f"{folder}: cannot write there ({error.strerror}); choose another folder") from error
    try:
        yield folder
    finally:
        lock.release()


class _Lease:
    """An object store has no locks. A run keeps rewriting a file of its own, and one that stops changing is void.

    Each run writes before it looks, so of two that start together, at least one sees the other. No two machines'
    clocks are compared.
    """

    def __init__(self, folder: Location) -> None:
        self._folder, self._leases = folder, folder / _LEASES
        self._own = self._leases / uuid.uuid4().hex
        self._renewed_at = self._now()
        self._loss: str | None = None
        self._is_over = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    @staticmethod
    def _now() -> tuple[float, float]:
        return time.monotonic(), time.time()  # the first stands still while a laptop sleeps

    def _is_valid(self) -> bool:
        return all(now - then < _VALID_SECONDS for now, then in zip(self._now(), self._renewed_at, strict=True))

    def _write(self) -> None:
        with self._own.writing(in_place=True) as stream:
            stream.write(uuid.uuid4().bytes)

    def _rivals(self) -> dict[str, bytes]:
        found = {}
        for name in set(self._leases.files()) - {self._own.name}:
            try:
                found[name] = (self._leases / name).read_bytes()
            except UserError:
                if (self._leases / name).is_file():  # or else its run has just ended
                    raise
        return found

    def _renew(self) -> None:
        """A rival that takes over removes our file. After a gap, it may have done so just before we wrote."""
        start = self._now()
        if is_ours := self._own.is_file():
            self._write()
            is_ours = self._is_valid() or self._leases.files() == [self._own.name]
        if is_ours:
            self._renewed_at = start
        else:
            self._loss = "this run has lost its lease, and another may be using the folder"

    def _keep_renewing(self) -> None:
        while not (self._loss or self._is_over.wait(_RENEWAL_SECONDS)):
            with suppress(OSError):
                self._renew()

    def acquire(self) -> None:
        self._renewed_at = self._now()
        try:
            self._write()
        except OSError as error:
            cause = first_line(error)
            raise UserError(f"{self._folder}: cannot write there ({cause}); choose another folder") from error
        self._renewer.start()
        rivals, deadline = self._rivals(), time.monotonic() + _LAPSE_SECONDS
        while rivals:
            time.sleep(0.5)
            has_lapsed, now = time.monotonic() > deadline, self._rivals()
            if any(now.get(name, content) != content for name, content in rivals.items()):
                raise _in_use(self._folder)
            rivals = {name: content for name, content in rivals.items() if name in now}
            if has_lapsed:
                break
        for name in rivals:
            (self._leases / name).delete()

    def check(self) -> None:
        """Return once it is safe to write. A short outage is waited out."""
        self._folder.check_lease()  # it may lie inside another run's folder
        # A process that was stopped has not tried yet, however old its last renewal is.
        deadline = max(self._renewed_at[0] + _VALID_SECONDS + _OUTAGE_SECONDS, time.monotonic() + _LAST_TRY_SECONDS)
        while not (self._loss or self._is_valid()):
            if time.monotonic() > deadline:
                self._loss = f"the store has not answered for over {_OUTAGE_SECONDS} s"
            time.sleep(0.1)
        if self._loss:
            raise OSError(f"{self._folder}: {self._loss}; the same command resumes the run")

    def release(self) -> None:
        def remove() -> None:
            self._renewer.join()
            self._own.delete()

        self._is_over.set()
        if self._renewer.ident:
            with suppress(OSError):  # a lease that stays behind lapses
                in_thread(remove, _LAST_TRY_SECONDS if self._is_valid() else 1)


@contextmanager
def _leased(folder: Location) -> Iterator[Location]:
    lease = _Lease(folder)
    try:
        lease.acquire()
        yield replace(folder, check_lease=lease.check)
    finally:
        lease.release()


def locked(folder: Location) -> AbstractContextManager[Location]:
    """Write through the location that this yields, which refuses if the lock is lost."""
    return _file_lock(folder) if folder.is_local else _leased(folder)
