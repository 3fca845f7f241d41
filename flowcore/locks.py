"""One run at a time in a folder."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from flowcore.errors import UserError, first_line
from flowcore.location import Location

LOCK = ".lock"
_RENEWAL_SECONDS, _LAPSE_SECONDS = 2, 12


def _in_use(folder: Location) -> UserError:
    return UserError(f"{folder}: another run is using it; wait for that one, or choose another folder")


@contextmanager
def _file_lock(folder: Location) -> Iterator[None]:
    lock = FileLock((folder / LOCK).path)
    try:
        Path(folder.path).mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise _in_use(folder) from None
    except OSError as error:
        raise UserError(f"{folder}: cannot write there ({error.strerror}); choose another folder") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(folder: Location) -> Iterator[None]:
    """An object store has no locks. A run keeps rewriting a file of its own, and one that stops changing is void.

    Each run writes before it looks, so of two that start together, at least one sees the other. No clock is trusted.
    """
    leases, own, is_over = folder / ".leases", uuid.uuid4().hex, threading.Event()

    def renew() -> None:
        with folder.filesystem.open_output_stream((leases / own).path) as stream:
            stream.write(uuid.uuid4().bytes)

    def keep_renewing() -> None:
        while not is_over.wait(_RENEWAL_SECONDS):
            with suppress(OSError):
                renew()

    def others() -> dict[str, bytes]:
        found = {}
        for name in set(leases.files()) - {own}:
            with suppress(UserError):  # it ended meanwhile
                found[name] = (leases / name).read_bytes()
        return found

    try:
        renew()
    except OSError as error:
        raise UserError(f"{folder}: cannot write there ({first_line(error)}); choose another folder") from error
    (renewer := threading.Thread(target=keep_renewing, daemon=True)).start()
    try:
        rivals, deadline = others(), time.monotonic() + _LAPSE_SECONDS
        while rivals and time.monotonic() < deadline:
            time.sleep(0.5)
            now = others()
            if any(now.get(name, content) != content for name, content in rivals.items()):
                raise _in_use(folder)
            rivals = {name: content for name, content in rivals.items() if name in now}
        for name in rivals:
            (leases / name).delete()
        yield
    finally:
        is_over.set()
        renewer.join()
        (leases / own).delete()


def locked(folder: Location) -> AbstractContextManager[None]:
    return _file_lock(folder) if folder.is_local else _lease(folder)
