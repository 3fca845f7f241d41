"""Files and folders, on the local disk or behind any URI that pyarrow knows."""

import gzip
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

import pyarrow as pa
from pyarrow import fs

from flowcore.errors import UserError, first_line

PathLike = str | os.PathLike[str]
UNFINISHED = ".unfinished"


@dataclass(frozen=True)
class Location:
    """A path with its file system. It pickles, so workers can be told where to write."""

    filesystem: fs.FileSystem
    path: str
    spelling: str

    @classmethod
    def of(cls, where: PathLike | Self) -> "Location":
        if isinstance(where, Location):
            return where
        spelling = os.fspath(where)
        if "://" not in spelling:
            return cls(fs.LocalFileSystem(), Path(spelling).expanduser().absolute().as_posix(), spelling)
        try:
            filesystem, path = fs.FileSystem.from_uri(spelling)
        except (pa.ArrowException, OSError) as error:
            raise UserError(f"{spelling}: {first_line(error)}; give a path, s3:// or gs://") from error
        # A URI's query and user part can hold credentials, which must stay out of messages and reports.
        return cls(filesystem, path.rstrip("/"), f"{spelling.split('://')[0]}://{path}")

    def __str__(self) -> str:
        return self.spelling

    def __truediv__(self, name: str) -> "Location":
        return Location(self.filesystem, f"{self.path}/{name}", f"{self.spelling.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def suffix(self) -> str:
        """The format's suffix in lower case, looking past `.gz`."""
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    def is_same(self, other: "Location") -> bool:
        if self.is_local and other.is_local:
            return self.is_file() and other.is_file() and Path(self.path).samefile(other.path)
        return str(self) == str(other)

    def is_folder(self) -> bool:
        return bool(self.filesystem.get_file_info(self.path).type == fs.FileType.Directory)

    def is_file(self) -> bool:
        return bool(self.filesystem.get_file_info(self.path).type == fs.FileType.File)

    def files(self, recursive: bool = False) -> list[str]:
        """The sorted names of the files below this folder, relative to it."""
        selector = fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        found = self.filesystem.get_file_info(selector)
        return sorted(PurePosixPath(info.path).relative_to(self.path).as_posix() for info in found if info.is_file)

    def read_bytes(self) -> bytes:
        if not self.is_file():
            raise UserError(f"{self}: {'a folder, not a file' if self.is_folder() else 'no such file'}")
        try:
            with self.filesystem.open_input_stream(self.path, compression=None) as stream:
                content: bytes = stream.read()
            return gzip.decompress(content) if self.name.lower().endswith(".gz") else content
        except (OSError, EOFError, zlib.error) as error:
            raise UserError(f"{self}: cannot be read: {first_line(error)}") from error

    def read_text(self) -> str:
        content = self.read_bytes()
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise UserError(f"{self}, line {line}: not UTF-8 text; save the file as UTF-8") from error

    @contextmanager
    def writing(self) -> Iterator[pa.NativeFile]:
        """A stream whose content takes this name only once it is whole. A name in `.gz` is compressed."""
        compression = "gzip" if self.name.lower().endswith(".gz") else None
        draft = replace(self, path=f"{self.path}.{uuid.uuid4().hex}{UNFINISHED}")
        if self.is_local:
            Path(self.path).parent.mkdir(parents=True, exist_ok=True)
        try:
            with self.filesystem.open_output_stream(draft.path, compression=compression) as stream:
                yield stream
            self.filesystem.move(draft.path, self.path)
        except BaseException:
            draft.delete()
            raise

    def write_bytes(self, content: bytes) -> None:
        with self.writing() as stream:
            stream.write(content)

    def delete(self) -> None:
        if self.is_folder():
            self.filesystem.delete_dir(self.path)
        elif self.is_file():
            self.filesystem.delete_file(self.path)
