"""The project's numba decorators. `compiled` and `kernel` are the only ways to cache machine code.

Ctrl-C waits for a call to return. So a function whose work has no small bound takes a slice of it,
and its caller loops in Python.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial, update_wrapper
from typing import Any

from numba import njit, typeof
from numba.extending import register_jitable, typeof_impl

from flowcore.digests import code_version
from flowcore.interrupts import in_thread, uninterrupted

_OPERATIONS_AT_ONCE = 1 << 25


class Compiled:
    """A cached numba function that is never stale and survives Ctrl-C. Other numba functions can call it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        # numba watches only the function's own file, but it names the cache's files after the function.
        function.__qualname__ += f"_{code_version(function.__module__)[:12]}"
        self.dispatcher = njit(cache=True, **options)(function)
        self._is_loaded, self._may_return_objects = False, options.get("_nrt", True)

    def __call__(self, *arguments: Any) -> Any:
        if not self._is_loaded:
            # LLVM can work for many seconds without a look at signals.
            in_thread(partial(self.dispatcher.compile, tuple(map(typeof, arguments))))
            self._is_loaded = True
        if not self._may_return_objects:
            return self.dispatcher(*arguments)
        # To convert arrays, named tuples and generators, numba calls Python code, and crashes if that raises.
        return uninterrupted(self.dispatcher, arguments)

    def __reduce__(self) -> str:
        return self.__qualname__  # type: ignore[attr-defined]


@typeof_impl.register(Compiled)
def _typeof_compiled(function: Compiled, context: Any) -> Any:
    return typeof(function.dispatcher)


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """As `njit`, with or without options. Arguments are passed by position."""
    return Compiled(function, **options) if function else partial(Compiled, **options)


def writable(value: Any) -> Any:
    """A copy. Ray hands over read-only arrays, for which numba would compile every kernel a second time."""
    return deepcopy(value)


def work_slices(items: int, operations_each: int) -> Iterator[slice]:
    """Slices of a kernel's items, each a fraction of a second's work."""
    size = _OPERATIONS_AT_ONCE // (operations_each + 1) + 1
    return (slice(start, min(start + size, items)) for start in range(0, items, size))


kernel = compiled(nogil=True, _nrt=False, error_model="numpy")
"""A hot loop that allocates nothing. It does without reference counts, which cost more than many such loops do."""
step = njit(_nrt=False, error_model="numpy", forceinline=True)
"""A named piece of a kernel. It is inlined, so it is free."""
inlined = njit(inline="always")
"""A piece that is inlined before it is typed. Unlike a step it may return a slice, and has its caller's options."""
also_in_python = register_jitable(forceinline=True)
"""A plain function that compiled code may call too."""
