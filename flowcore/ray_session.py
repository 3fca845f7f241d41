"""Ray for the length of a job: the caller's, a cluster's, or a private one on this machine."""

import io
import logging
import os
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TextIO

from flowcore.errors import UserError, first_line, shown
from flowcore.overrides import attributes, environment
from flowcore.private_ray import private_ray
from flowcore.progress import tell

_LOGGERS = ("ray", "ray.data", "ray.tune", "ray.train")
_CONNECT_SECONDS = 10
_HTTP_2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"  # with which a gRPC client begins


@dataclass
class _Connection:
    """A process has one connection to Ray. The session that made it ends it, once no other thread's is using it."""

    sessions: int = 0
    is_private: bool = False
    changed: threading.Condition = field(default_factory=threading.Condition)


_connection = _Connection()


@contextmanager
def _logs_sent_to(log: TextIO) -> Iterator[None]:
    handler = logging.StreamHandler(log)
    handler.setLevel(logging.INFO)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    with ExitStack() as stack:
        for name in _LOGGERS:
            stack.enter_context(attributes(logging.getLogger(name), handlers=[handler], propagate=False))
        stack.enter_context(attributes(warnings, filters=list(warnings.filters)))
        warnings.filterwarnings("ignore", module=r"ray\.")
        # The only way to turn off Ray Data's retries, in the versions that we allow.
        warnings.filterwarnings("ignore", message="`ray_remote_args` is deprecated")
        yield


def _address_to_join() -> str | None:
    """A URL in `RAY_ADDRESS` is for `ray job submit` or Ray Client, and no driver can join there."""
    address = os.environ.get("RAY_ADDRESS", "").strip()
    return None if address in ("", "local") or "://" in address else address


def _check_head_is_there(address: str) -> None:
    """Ray would keep trying for many minutes."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal()):
        raise ValueError("it is not HOST:PORT")
    with socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS) as connection:
        connection.sendall(_HTTP_2_GREETING)
        with suppress(OSError):  # a head with TLS hangs up
            if connection.recv(5) == b"HTTP/":
                raise ValueError("a web server answers there, such as Ray's dashboard; a head's own port is often 6379")


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray
    from ray.exceptions import RayError

    try:
        try:
            if address != "auto":
                _check_head_is_there(address)
            ray.init(address=address, configure_logging=False, log_to_driver=False)
        except (OSError, ValueError, RuntimeError, RayError) as error:
            raise UserError(
                f"RAY_ADDRESS is {shown(address)}, which cannot be joined ({first_line(error)}); "
                "check the head's address, its version of Ray and your token, or unset it to work on this machine"
            ) from error
        yield
    finally:
        ray.shutdown()


@contextmanager
def _callers_hooks_restored() -> Iterator[None]:
    """`ray.init` replaces these, and `ray.shutdown` does not put them back."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        with environment(PYTHONBREAKPOINT=os.environ.get("PYTHONBREAKPOINT")):
            yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


@contextmanager
def _connected(cpus: int | None, gpus: int | None) -> Iterator[None]:
    if address := _address_to_join():
        with _joined(address):
            yield
        return
    if "://" in os.environ.get("RAY_ADDRESS", ""):
        tell("RAY_ADDRESS is a URL, so this runs on this machine. To use that cluster, go through `ray job submit`.")
    with private_ray(cpus, gpus), attributes(_connection, is_private=True):
        yield


def is_private() -> bool:
    """Whether the running Ray is a private one, which cannot grow."""
    return _connection.is_private


def has_cluster() -> bool:
    """Whether there is a Ray to use without starting one."""
    return ("ray" in sys.modules and sys.modules["ray"].is_initialized()) or bool(_address_to_join())


@contextmanager
def _shared_connection(cpus: int | None, gpus: int | None) -> Iterator[None]:
    # Ray's processes die with the thread that started them, so that thread has to wait for the others.
    import ray

    own = ExitStack()
    with _connection.changed:
        if is_owner := not ray.is_initialized():
            own.enter_context(_callers_hooks_restored())
            own.enter_context(_connected(cpus, gpus))
        _connection.sessions += 1
    try:
        yield
    finally:
        with _connection.changed:
            _connection.sessions -= 1
            _connection.changed.notify_all()
            with own:
                _connection.changed.wait_for(lambda: not (is_owner and _connection.sessions))


@contextmanager
def ray_session(log: TextIO | None = None, cpus: int | None = None, gpus: int | None = None) -> Iterator[None]:
    """Use the caller's Ray, or join `RAY_ADDRESS`, or start a private Ray with `cpus` and `gpus`.

    Only what was started or joined here is shut down. Ray's messages go to `log`.
    """
    with ExitStack() as stack:
        stack.enter_context(environment(RAY_TRAIN_V2_ENABLED="1"))  # the shell may ask for the old Ray Train
        # Ray's modules import each other, so two threads could deadlock on them. One replaces the hook.
        with _connection.changed, attributes(sys, excepthook=sys.excepthook):
            import ray.data  # noqa: F401 (it sets up its loggers on import, so before ours)
        stack.enter_context(_logs_sent_to(log or io.StringIO()))
        stack.enter_context(_shared_connection(cpus, gpus))
        yield
