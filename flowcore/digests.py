"""Names for content and for code, by which stored work is found again."""

import hashlib
import json
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

_ROOT = Path(__file__).parents[1]
_PACKAGES = ("boaflow", "flowcore", "tdaflow")
_OWN_MODULE = re.compile(rf"\b(?:{'|'.join(_PACKAGES)})(?:\.\w+)+")
_FROM_PACKAGE = re.compile(rf"from ({'|'.join(_PACKAGES)}) import (.+)")
_PLUMBING = {"flowcore.digests", "flowcore.errors", "flowcore.location"}
"""Nearly everything imports these, and they have no part in a computed value."""


def digest(*parts: object) -> str:
    """32 hexadecimal digits that name some content: arrays, bytes, and anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            content = f"{part.dtype.str}{part.shape}".encode() + part.tobytes()
        else:
            content = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        state.update(len(content).to_bytes(8, "little"))
        state.update(content)
    return state.hexdigest()[:32]


@cache
def _sources(module: str) -> dict[str, str]:
    """The text of one of our modules, or of every module in one of our packages, by path."""
    path = _ROOT.joinpath(*module.split("."))
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path.with_suffix(".py")]
    return {file.relative_to(_ROOT).as_posix(): file.read_text("utf-8") for file in files if file.is_file()}


def _modules_named(source: str) -> list[str]:
    """In imports, and in registries' strings. The lint allows no relative import."""
    imported = [
        f"{package}.{name.strip()}" for package, names in _FROM_PACKAGE.findall(source) for name in names.split(",")
    ]
    return _OWN_MODULE.findall(source) + imported


@cache
def code_version(*dependencies: str, callers: tuple[str, ...] = ()) -> str:
    """A digest that changes whenever the code does, so that nobody has to remember to raise a number.

    A dependency is one of our modules or packages, which brings in all of ours that its source names, or the name
    of an installed distribution. The modules in `callers` count without what they import.
    """
    libraries = {name: version(name) for name in dependencies if name.partition(".")[0] not in _PACKAGES}
    sources = {path: text for caller in callers for path, text in _sources(caller).items()}
    waiting, seen = set(dependencies) - libraries.keys(), set(_PLUMBING)
    if unknown := [module for module in waiting if not _sources(module)]:
        raise ModuleNotFoundError(unknown[0])
    while waiting:
        seen.add(module := waiting.pop())
        sources |= _sources(module)
        waiting |= {named for text in _sources(module).values() for named in _modules_named(text)} - seen
    return digest(libraries, sources)
