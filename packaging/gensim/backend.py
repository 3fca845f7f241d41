"""A build backend (PEP 517) that makes a wheel of gensim's source release.

That release holds C files from an old Cython, which do not compile for Python 3.14. Without them, gensim's own setup
translates its sources again. The source of its Levenshtein index is not in the release, so that one class is left out.
This folder can go once gensim has wheels for our Python.
"""

import hashlib
import io
import os
import tarfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import urlopen

from setuptools import build_meta

_RELEASE = "gensim-4.4.0"
_URL = (
    "https://files.pythonhosted.org/packages/1a/80/fe9d2e1ace968041814dbcfce4e8499a643a36c41267fa4b6c4f54cce420/"
    f"{_RELEASE}.tar.gz"
)
_SHA256 = "a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5"


def _unpack_release(folder: Path) -> Path:
    with urlopen(os.environ.get("GENSIM_SOURCE_URL", _URL), timeout=120) as response:
        archive = response.read()
    if hashlib.sha256(archive).hexdigest() != _SHA256:
        raise RuntimeError(f"the download is not {_RELEASE}.tar.gz: its checksum differs")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder / _RELEASE


def _drop_lines(file: Path, holding: str) -> None:
    lines = file.read_text("utf-8").splitlines(keepends=True)
    file.write_text("".join(line for line in lines if holding not in line), "utf-8")


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    target = Path(wheel_directory).absolute()
    with TemporaryDirectory() as folder, chdir(source := _unpack_release(Path(folder))):
        for cython_file in list(source.rglob("*.pyx")):
            for suffix in (".c", ".cpp"):
                cython_file.with_suffix(suffix).unlink(missing_ok=True)
        _drop_lines(source / "setup.py", "similarities.fastss")
        _drop_lines(source / "gensim/similarities/__init__.py", "LevenshteinSimilarityIndex")
        with (source / "setup.cfg").open("a") as settings:
            settings.write(f"\n[build_ext]\nparallel = {os.process_cpu_count()}\n")
        return build_meta.build_wheel(str(target))
