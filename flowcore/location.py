"""Files and folders, on the local disk or behind any URI that pyarrow knows."""

import gzip
import hashlib
import os
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, Self

import pyarrow as pa
from pyarrow import fs

from flowcore.errors import UserError, first_line
from flowcore.stores import move_object, open_store
from flowcore.uris import is_mistyped_uri, parse_uri, public_form, public_query

PathLike = str | os.PathLike[str]
UNFINISHED = ".unfinished"
_BUFFER_BYTES = 1 << 20
_REREAD_SECONDS = 30


class _ReplacedError(OSError):
    pass


def local_path(spelling: str) -> Path:
    """With `~` as the home folder. Unlike `Path.expanduser`, it leaves a name such as `~$draft` alone."""
    return Path(os.path.expanduser(spelling))  # noqa: PTH111


def _not_utf8_name(path: bytes) -> UserError:
    """Arrow opens no such file."""
    return UserError(f"{path.decode(errors='backslashreplace')}: its name is not UTF-8; rename it")


def _needs_no_lease() -> None:
    pass


@dataclass(frozen=True)
class Location:
    """A path with its file system. It pickles, so workers can be told where to write."""

    filesystem: fs.FileSystem
    path: str
    spelling: str
    query: str = ""
    """A URI's options, such as its endpoint. Like `spelling`, it is shown, and holds no credentials."""
    check_lease: Callable[[], None] = field(default=_needs_no_lease, compare=False, repr=False)
    """Called before each change. It raises if this run may no longer write here."""

    @classmethod
    def of(cls, where: PathLike | Self) -> Location:
        if isinstance(where, Location):
            return where
        spelling = os.fspath(where)
        if uri := parse_uri(spelling):
            filesystem, path = open_store(uri)
            return cls(filesystem, path, f"{uri.scheme}://{path}", public_query(uri.query))
        if is_mistyped_uri(spelling):
            raise UserError(f"{public_form(spelling)}: looks like a mistyped URI; write s3://BUCKET/PATH, or ./PATH")
        path = local_path(spelling).absolute().as_posix()
        try:
            path.encode()
        except UnicodeEncodeError as error:
            raise _not_utf8_name(os.fsencode(path)) from error
        return cls(fs.LocalFileSystem(), path, spelling)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # The lease stays with the driver. Workers look for its probe file, which a run that takes over removes.
        return Location, (self.filesystem, self.path, self.spelling, self.query)

    def __str__(self) -> str:
        return self.spelling + self.query

    def __truediv__(self, name: str) -> Location:
        return replace(self, path=f"{self.path}/{name}", spelling=f"{self.spelling.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def parent(self) -> Location:
        return replace(self, path=self.path.rpartition("/")[0], spelling=self.spelling.rpartition("/")[0] or ".")

    @property
    def suffix(self) -> str:
        """The format's suffix in lower case, looking past `.gz`."""
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def is_gzipped(self) -> bool:
        return self.name.lower().endswith(".gz")

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    def is_same(self, other: Location) -> bool:
        if self.is_local and other.is_local:
            return self.is_file() and other.is_file() and Path(self.path).samefile(other.path)
        return self.spelling == other.spelling

    def is_within(self, other: Location) -> bool:
        """Whether this is `other` or lies below it, through any symbolic link."""
        if self.is_local and other.is_local:
            return Path(self.path).resolve().is_relative_to(Path(other.path).resolve())
        return f"{self.spelling}/".startswith(f"{other.spelling}/")

    def _kind(self) -> fs.FileType:
        return self.filesystem.get_file_info(self.path).type

    def _holds_a_file(self) -> bool:
        found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return any(info.is_file for info in found) or any((self / info.base_name)._holds_a_file() for info in found)

    def is_folder(self) -> bool:
        """On an object store, only while it holds a file: some servers go on listing a deleted folder."""
        return self._kind() == fs.FileType.Directory and (self.is_local or self._holds_a_file())

    def is_file(self) -> bool:
        return bool(self._kind() == fs.FileType.File)

    def exists(self) -> bool:
        return bool(self._kind() != fs.FileType.NotFound) if self.is_local else self.is_file() or self._holds_a_file()

    def size(self) -> int | None:
        """In bytes; None unless it is a file."""
        return self.filesystem.get_file_info(self.path).size

    def modified(self) -> int | None:
        return self.filesystem.get_file_info(self.path).mtime_ns

    def file_sizes(self, recursive: bool = False) -> dict[str, int]:
        """The bytes of each file below this folder, by its name relative to it, in the order of the names."""
        found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True, recursive=recursive))
        prefix = self.path.rstrip("/") + "/"
        try:
            return dict(sorted((info.path.removeprefix(prefix), info.size) for info in found if info.is_file))
        except UnicodeDecodeError as error:
            raise _not_utf8_name(error.object) from error

    def files(self, recursive: bool = False) -> list[str]:
        return list(self.file_sizes(recursive))

    @contextmanager
    def opened(self) -> Iterator[pa.NativeFile]:
        """The file's bytes as they are stored. If it is replaced meanwhile, the block ends in an error.

        Arrow reads S3 in ranges, with no check that all are of one version.
        """
        with self.filesystem.open_input_file(self.path) as file:
            version = file.metadata().get("ETag") if isinstance(self.filesystem, fs.S3FileSystem) else None
            try:
                yield file
            except Exception:
                self._check_version(version)  # a mixture of versions can cause any error
                raise
            self._check_version(version)

    def _check_version(self, version: bytes | None) -> None:
        if version:
            with self.filesystem.open_input_file(self.path) as file:
                if file.metadata().get("ETag") != version:
                    raise _ReplacedError(f"{self}: it was replaced while it was being read")

    def checksum(self) -> str:
        state = hashlib.sha256()
        with self.opened() as file:
            while content := file.read(_BUFFER_BYTES):
                state.update(content)
        return state.hexdigest()

    @contextmanager
    def unpacked(self) -> Iterator[Any]:
        """A binary stream, which unpacks a name in `.gz`."""
        if not self.is_file():
            raise UserError(f"{self}: {'a folder, not a file' if self.is_folder() else 'no such file'}")
        try:
            with self.opened() as file, pa.BufferedInputStream(file, _BUFFER_BYTES) as stream:
                yield gzip.GzipFile(fileobj=stream) if self.is_gzipped else stream
        except _ReplacedError:
            raise
        except (OSError, EOFError, zlib.error) as error:
            raise UserError(f"{self}: cannot be read: {first_line(error)}") from error

    def read_bytes(self) -> bytes:
        """One whole version, even of a file that is being replaced."""
        deadline = time.monotonic() + _REREAD_SECONDS
        while True:
            try:
                with self.unpacked() as stream:
                    return stream.read()
            except _ReplacedError:
                if time.monotonic() > deadline:
                    raise

    def _make_parent(self) -> None:
        if self.is_local:
            Path(self.path).parent.mkdir(parents=True, exist_ok=True)

    def move_to(self, target: Location) -> None:
        target.check_lease()
        target._make_parent()
        if self.is_local:
            self.filesystem.move(self.path, target.path)
        else:
            move_object(self.filesystem, self.path, target.path, target.check_lease)

    @contextmanager
    def writing(self, in_place: bool = False) -> Iterator[pa.NativeFile]:
        """A stream whose content takes this name only once it is whole, unless it is written `in_place`.

        A name in `.gz` is compressed.
        """
        compression = "gzip" if self.is_gzipped else None
        draft = self if in_place else replace(self, path=f"{self.path}.{uuid.uuid4().hex}{UNFINISHED}")
        self.check_lease()
        self._make_parent()
        try:
            with self.filesystem.open_output_stream(draft.path, compression=compression) as stream:
                yield stream
            if not in_place:
                draft.move_to(self)
        except BaseException:
            if not in_place:
                with suppress(OSError):  # it must not hide the first error
                    draft.delete()
            raise

    def write_bytes(self, content: bytes) -> None:
        with self.writing() as stream:
            stream.write(content)

    def delete(self) -> None:
        """Remove the file or folder, if there is one."""
        self.check_lease()
        kind = self._kind()
        try:
            if kind == fs.FileType.Directory:
                self.filesystem.delete_dir(self.path)
            elif kind == fs.FileType.File:
                self.filesystem.delete_file(self.path)
        except OSError:
            # Stores disagree on whether a folder without files exists, and some fail after deleting all that it held.
            if self.exists():
                raise
