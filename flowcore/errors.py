"""The errors that the commands show as one line."""

import errno
import re
import reprlib
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from flowcore.uris import public_form, without_credentials

# torch, CUDA and ONNX Runtime each have errors of their own for this, and their classes say nothing.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|not enough memory|(can't|cannot|failed to) allocate|bad_alloc|ALLOC_FAILED", re.I
)


class UserError(ValueError):
    """A mistake that the user can mend. The message names the file, the place and the mend."""

    def __init__(self, message: str) -> None:
        super().__init__(without_credentials(message))


class RunError(RuntimeError):
    """A run that stopped before its end. Its finished shards are kept."""


def shown(value: object, width: int = 60) -> str:
    """A user's value, quoted and short enough for a one-line message."""
    # YAML's aliases can make a list that is small in memory and endless in print.
    text = reprlib.repr(value) if isinstance(value, list | tuple | dict | set) else str(value)
    text = without_credentials(public_form(text))
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def choices(name: str, known: Iterable[str], most: int = 16) -> str:
    """The end of a message about an unknown name: the nearest known one, or the list."""
    known = list(known)
    if nearest := get_close_matches(name, known, n=1):
        return f"did you mean {shown(nearest[0])}?"
    return "choose from " + ", ".join(map(shown, known[:most])) + (", ..." if len(known) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def first_few(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit inside ours."""
    return without_credentials((str(error).strip() or type(error).__name__).splitlines()[0])


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))
