"""Change environment variables or attributes for the length of a `with` block. Threads' blocks may overlap."""

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

_lock = threading.RLock()
_values: dict[Hashable, dict[object, Any]] = {}
"""For each thing that is overridden: its original value, and then that of each open block."""


@contextmanager
def _override(thing: Hashable, read: Callable[[], Any], write: Callable[[Any], None], value: Any) -> Iterator[None]:
    block = object()
    with _lock:
        values = _values[thing] = _values.get(thing) or {"original": read()}
        values[block] = value
    try:
        write(value)
        yield
    finally:
        with _lock:
            del values[block]
            write(next(reversed(values.values())))
            if len(values) == 1:
                del _values[thing]


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


@contextmanager
def environment(**values: str | None) -> Iterator[None]:
    """None removes a variable."""
    with ExitStack() as stack:
        for name, value in values.items():
            stack.enter_context(_override(name, partial(os.environ.get, name), partial(_set_variable, name), value))
        yield


@contextmanager
def attributes(target: object, **values: object) -> Iterator[None]:
    """An attribute that the target lacks is an error."""
    with ExitStack() as stack:
        for name, value in values.items():
            read, write = partial(getattr, target, name), partial(setattr, target, name)
            stack.enter_context(_override((id(target), name), read, write, value))
        yield
