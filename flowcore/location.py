"""Files and folders, on the local disk or behind any URI that pyarrow knows."""

import gzip
import hashlib
import io
import os
import uuid
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, Self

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

    def is_within(self, other: "Location") -> bool:
        """Whether this is `other` or lies below it, through any symbolic link."""
        if self.is_local and other.is_local:
            return Path(self.path).resolve().is_relative_to(Path(other.path).resolve())
        return f"{self}/".startswith(f"{other}/")

    def is_folder(self) -> bool:
        return bool(self.filesystem.get_file_info(self.path).type == fs.FileType.Directory)

    def is_file(self) -> bool:
        return bool(self.filesystem.get_file_info(self.path).type == fs.FileType.File)

    def exists(self) -> bool:
        return bool(self.filesystem.get_file_info(self.path).type != fs.FileType.NotFound)

    def size(self) -> int | None:
        """In bytes; None unless it is a file."""
        return self.filesystem.get_file_info(self.path).size

    def modified(self) -> int | None:
        return self.filesystem.get_file_info(self.path).mtime_ns

    def file_sizes(self, recursive: bool = False) -> dict[str, int]:
        """The bytes of each file below this folder, by its name relative to it, in the order of the names."""
        found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True, recursive=recursive))
        prefix = self.path.rstrip("/") + "/"
        return dict(sorted((info.path.removeprefix(prefix), info.size) for info in found if info.is_file))

    def files(self, recursive: bool = False) -> list[str]:
        return list(self.file_sizes(recursive))

    def checksum(self) -> str:
        state = hashlib.sha256()
        with self.filesystem.open_input_stream(self.path, compression=None) as stream:
            while content := stream.read(1 << 20):
                state.update(content)
        return state.hexdigest()

    @contextmanager
    def _reading(self) -> Iterator[Any]:
        """A binary stream, which unpacks a name in `.gz`."""
        if not self.is_file():
            raise UserError(f"{self}: {'a folder, not a file' if self.is_folder() else 'no such file'}")
        try:
            with self.filesystem.open_input_stream(self.path, compression=None, buffer_size=1 << 20) as stream:
                yield gzip.GzipFile(fileobj=stream) if self.name.lower().endswith(".gz") else stream
        except (OSError, EOFError, zlib.error) as error:
            raise UserError(f"{self}: cannot be read: {first_line(error)}") from error

    def read_bytes(self) -> bytes:
        with self._reading() as stream:
            return stream.read()

    def _not_utf8(self, line: int) -> UserError:
        return UserError(f"{self}, line {line}: not UTF-8 text; save the file as UTF-8")

    def read_text(self) -> str:
        content = self.read_bytes()
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self._not_utf8(content.count(b"\n", 0, error.start) + 1) from error

    def lines(self) -> Generator[str, None, None]:
        """The text, a line at a time, with each line's own ending."""
        with self._reading() as stream:
            # A strict decoder would fail a whole buffer ahead, and could not name the line.
            for number, line in enumerate(io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline=""), 1):
                try:
                    line.encode()
                except UnicodeEncodeError as error:
                    raise self._not_utf8(number) from error
                yield line

    def _make_parent(self) -> None:
        if self.is_local:
            Path(self.path).parent.mkdir(parents=True, exist_ok=True)

    def move_to(self, target: "Location") -> None:
        target._make_parent()
        self.filesystem.move(self.path, target.path)

    @contextmanager
    def writing(self, in_place: bool = False) -> Iterator[pa.NativeFile]:
        """A stream whose content takes this name only once it is whole, unless it is written `in_place`.

        A name in `.gz` is compressed.
        """
        compression = "gzip" if self.name.lower().endswith(".gz") else None
        draft = self if in_place else replace(self, path=f"{self.path}.{uuid.uuid4().hex}{UNFINISHED}")
        self._make_parent()
        try:
            with self.filesystem.open_output_stream(draft.path, compression=compression) as stream:
                yield stream
            if not in_place:
                draft.move_to(self)
        except BaseException:
            if not in_place:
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
