"""Change environment variables or attributes for the length of a `with` block."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def environment(**values: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def attributes(target: object, **values: object) -> Iterator[None]:
    """An attribute that the target lacks is an error."""
    with ExitStack() as stack:
        for name, value in values.items():
            stack.callback(setattr, target, name, getattr(target, name))
            setattr(target, name, value)
        yield
