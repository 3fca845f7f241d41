"""A user's file as bytes or text: unpacked, decoded, and refused early if it is too large."""

import codecs
import gzip
import io
import zlib
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from flowcore.errors import UserError
from flowcore.location import Location

MOST_BYTES = 1 << 30
"""Of a file that is read whole, unpacked."""
_PROBED_BYTES, _CHUNK_BYTES = 16 << 20, 1 << 20
_HIGHEST_GZIP_RATIO = 1032
_LONGEST_LINE = 1 << 28
_probed: set[tuple[str, int, int | None]] = set()


def too_large(file: object) -> UserError:
    return UserError(f"{file}: holds over {MOST_BYTES >> 30} GiB, the limit for such a file; split it, or take a part")


def _check_packing(file: Location) -> None:
    """Count what the start of a gzip file unpacks to, keeping none of it."""
    size = (file.size() or 0) if file.is_gzipped else 0
    if size * _HIGHEST_GZIP_RATIO <= MOST_BYTES or (version := (str(file), size, file.modified())) in _probed:
        return
    unpacked = 0
    with suppress(OSError, EOFError, zlib.error), file.opened() as packed:  # reading it proper reports any damage
        stream = gzip.GzipFile(fileobj=io.BytesIO(packed.read(min(size, _PROBED_BYTES))))
        while chunk := stream.read(_CHUNK_BYTES):
            if (unpacked := unpacked + len(chunk)) > MOST_BYTES:
                raise UserError(
                    f"{file}: {min(size, _PROBED_BYTES) / 2**20:.0f} MiB of it unpack to over {MOST_BYTES >> 30} GiB, "
                    "which is the limit; check that it is the file you mean, and split it"
                )
    _probed.add(version)


def read_whole(file: Location) -> bytes:
    if (file.size() or 0) > MOST_BYTES:
        raise too_large(file)
    if not file.is_gzipped:
        return file.read_bytes()
    _check_packing(file)
    content = io.BytesIO()
    with file.unpacked() as stream:
        while content.write(stream.read(_CHUNK_BYTES)):
            if content.tell() > MOST_BYTES:
                raise too_large(file)
    return content.getvalue()


def _decoded_lines(stream: Any, encoding: str | None, source: object) -> Iterator[str]:
    is_utf8 = codecs.lookup(encoding or "utf-8").name == "utf-8"
    text, number = io.TextIOWrapper(stream, "utf-8-sig" if is_utf8 else encoding, newline=""), 0
    try:
        for number, line in enumerate(iter(partial(text.readline, _LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE:
                raise UserError(f"{source}, line {number}: has over {_LONGEST_LINE:,} characters, which is the limit")
            yield line
    except UnicodeError as error:
        # The decoder works a buffer ahead of the lines.
        ahead = error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
        raise UserError(
            f"{source}, line {number + ahead + 1}: not {'UTF-8' if is_utf8 else encoding} text; "
            "name its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from error


def decoded(content: bytes, encoding: str | None, source: object) -> str:
    return "".join(_decoded_lines(io.BytesIO(content), encoding, source))


def read_text(file: Location, encoding: str | None = None) -> str:
    return decoded(read_whole(file), encoding, file)


def read_lines(file: Location, encoding: str | None = None) -> Generator[str]:
    """A line at a time, each with its own ending, so the file may have any size."""
    _check_packing(file)
    with file.unpacked() as stream:
        yield from _decoded_lines(stream, encoding, file)
