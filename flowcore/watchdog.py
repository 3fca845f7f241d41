"""End a wait inside Ray, which has no time limits of its own, once it has become pointless."""

import ctypes
import threading
from collections.abc import Callable

_SECONDS_BETWEEN_CHECKS = 1


class _Stopped(BaseException):
    """Not an Exception, so that Ray cleans up as it does after Ctrl-C."""


def _raise_in(thread: int, error: type[BaseException] | None) -> None:
    """None withdraws an error that has not been raised yet."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), error and ctypes.py_object(error))


def with_watchdog[Result](wait: Callable[[], Result], check: Callable[[], object]) -> Result:
    """Call `wait`, and meanwhile `check` every second. An error of `check` ends the wait, and is raised here.

    `wait` must poll in Python: like Ctrl-C in a kernel, the error cannot reach native code.
    """
    waiter, lock, is_over = threading.get_ident(), threading.Lock(), threading.Event()
    errors: list[Exception] = []

    def keep_checking() -> None:
        try:
            while not is_over.wait(_SECONDS_BETWEEN_CHECKS):
                check()
        except Exception as error:
            with lock:
                if not is_over.is_set():
                    errors.append(error)
                    _raise_in(waiter, _Stopped)

    threading.Thread(target=keep_checking, daemon=True).start()
    try:
        try:
            result = wait()
        finally:
            with lock:
                is_over.set()
                if errors:
                    _raise_in(waiter, None)
    except _Stopped:
        pass
    if errors:
        raise errors[0]
    return result
