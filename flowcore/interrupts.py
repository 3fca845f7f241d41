"""Ctrl-C during native code, which Python can neither stop nor safely raise an exception into."""

import _signal
import atexit
import ctypes
import math
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, NoReturn

from flowcore.errors import RunError

_PR_SET_PDEATHSIG = 1
_threads: set[threading.Thread] = set()


def uninterrupted[Result](function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    """Call the function, and handle any Ctrl-C once it has returned."""
    # The `signal` module wraps these two calls in enum look-ups that take longer than a small kernel does.
    handler = _signal.getsignal(_signal.SIGINT)
    if not callable(handler):
        return function(*arguments)
    received: dict[int, Any] = {}
    try:
        _signal.signal(_signal.SIGINT, received.__setitem__)
    except ValueError:  # not the main thread, where alone handlers run
        return function(*arguments)
    try:
        return function(*arguments)
    finally:
        _signal.signal(_signal.SIGINT, handler)
        if received:
            handler(*received.popitem())


def in_thread[Result](
    function: Callable[[], Result], seconds: float = math.inf, check: Callable[[], object] = lambda: None
) -> Result:
    """Wait for work that releases the GIL.

    Ctrl-C, the time limit or an error of `check` ends the wait, and the work finishes in the background.
    """
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    _threads.add(thread := threading.Thread(target=work, daemon=True))
    thread.start()
    deadline = time.monotonic() + seconds
    while not outcome.done():
        check()
        if time.monotonic() > deadline:
            raise TimeoutError(f"no answer in {seconds} s")
        wait([outcome], timeout=0.1)  # a signal that another thread receives does not wake this one
    _threads.discard(thread)
    return outcome.result()


def has_background_work() -> bool:
    """Whether an abandoned `in_thread` is still at work, which would delay a normal exit."""
    return any(thread.is_alive() for thread in _threads)


@atexit.register
def _wait_for_background_work() -> None:
    # A normal exit destroys C++ globals that the threads use. After an uncaught Ctrl-C, Python dies of the signal.
    if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        for thread in filter(threading.Thread.is_alive, _threads):
            thread.join()


def _answer_parent(function: Callable[[], object], pipe: int) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        try:
            outcome = function()
        except Exception as error:
            outcome = error
        with os.fdopen(pipe, "wb") as stream:
            pickle.dump(outcome, stream)
        os._exit(0)
    finally:
        os._exit(1)


def in_child_process[Result](function: Callable[[], Result]) -> Result:
    """Wait for work that keeps the GIL. Ctrl-C kills it. Only Linux forks safely; elsewhere this is a plain call.

    The function must not use threads or locks that the parent made.
    """
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        return function()
    reading, writing = os.pipe()
    # Ctrl-C must not reach the child before it ignores it, or the child would run the parent's clean-up.
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        # Python warns of a fork while threads run.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
    except OSError:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)
        raise
    if child == 0:
        _answer_parent(function, writing)
    status = 0
    try:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)
        os.close(writing)
        with os.fdopen(reading, "rb") as stream:
            answer = stream.read()
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        with suppress(ChildProcessError):  # a parent that ignores SIGCHLD gets no status
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGKILL:
        raise MemoryError("the system killed a child process, as it does when memory runs out")
    if status:
        raise RunError(f"a child process ended with status {status}")
    if isinstance(outcome := pickle.loads(answer), Exception):
        raise outcome
    return outcome
