"""The file system behind a URI, set up for real stores' limits, and so that silence is soon an error."""

import os
import shutil
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
from pyarrow import fs

from flowcore.errors import UserError, first_line
from flowcore.interrupts import in_thread
from flowcore.uris import Uri

_FIRST_ANSWER_SECONDS = 40
_S3_CONNECT_SECONDS, _S3_SILENT_SECONDS = 5, 8
_LARGEST_COPY_BYTES = 5 * 10**9  # what S3 copies in one request
_QUICK_COPY_BYTES, _SLOW_COPY_SECONDS = 1 << 23, 900
_S3_TRIES = 4
_GCS_RETRY_SECONDS = 15  # Arrow's default is 15 minutes


class _S3(fs.S3FileSystem):
    """Sent to another node, it takes that node's endpoint, unless the URI named one or the node has none."""

    def __init__(self, options: dict[str, Any], has_own_endpoint: bool, silent_seconds: int | None = None) -> None:
        self._arguments = options, has_own_endpoint
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        if endpoint and not has_own_endpoint:
            options = options | {"endpoint_override": endpoint}
        timeouts = {"connect_timeout": _S3_CONNECT_SECONDS, "request_timeout": silent_seconds or _S3_SILENT_SECONDS}
        super().__init__(**options | timeouts, retry_strategy=fs.AwsStandardS3RetryStrategy(_S3_TRIES))

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any], bool]]:
        return _S3, self._arguments

    @cached_property
    def for_slow_copies(self) -> _S3:
        """It is kept, because making a client holds the GIL until every other client's request has ended."""
        return _S3(*self._arguments, _SLOW_COPY_SECONDS)


def _upload_again(filesystem: fs.FileSystem, source: str, target: str) -> None:
    with filesystem.open_input_file(source) as file:
        stream = filesystem.open_output_stream(target, compression=None)
        try:
            with stream:
                shutil.copyfileobj(file, stream, 1 << 24)
        except BaseException:
            filesystem.delete_file(target)  # Arrow cannot abort an upload: closing it stored the part that was sent
            raise


def move_object(filesystem: fs.FileSystem, source: str, target: str, check: Callable[[], object]) -> None:
    """On S3 a move is a copy, during which a server may say nothing. An error of `check` ends that wait."""
    size = (filesystem.get_file_info(source).size or 0) if isinstance(filesystem, _S3) else 0
    if size <= _QUICK_COPY_BYTES:
        filesystem.move(source, target)
    elif size <= _LARGEST_COPY_BYTES:
        in_thread(partial(filesystem.for_slow_copies.move, source, target), check=check)
    else:
        _upload_again(filesystem, source, target)
        filesystem.delete_file(source)


def _connect(uri: Uri) -> tuple[fs.FileSystem, str]:
    if uri.scheme in ("gs", "gcs") and "retry_limit_seconds=" not in uri.query:
        uri = uri._replace(query=f"{uri.query}&retry_limit_seconds={_GCS_RETRY_SECONDS}".lstrip("&"))
    filesystem, path = fs.FileSystem.from_uri(str(uri))
    if isinstance(filesystem, fs.S3FileSystem):
        (options,) = filesystem.__reduce__()[1]  # what Arrow read from the URI, and the bucket's region
        filesystem = _S3(options, "endpoint_override=" in uri.query)
    filesystem.get_file_info(path := path.rstrip("/"))
    return filesystem, path


def open_store(uri: Uri) -> tuple[fs.FileSystem, str]:
    """The file system, which has answered, and the path within it."""
    if not uri.path.partition("/")[0] and uri.scheme != "file":
        raise UserError(f"{uri.public}: names no bucket")
    # Arrow's errors quote the URI, so they stay out of the traceback.
    try:
        return in_thread(partial(_connect, uri), _FIRST_ANSWER_SECONDS)
    except OSError as error:
        cause = first_line(error)
        if "ACCESS_DENIED" not in cause:
            raise UserError(f"{uri.public}: cannot be reached ({cause}); check its name and the endpoint") from None
        in_uri = "the key and the secret, and write any @ of the path as %40"
        mend = in_uri if uri.user else "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the machine's role"
        raise UserError(f"{uri.public}: the store denies access; check the bucket's name, {mend}") from None
    except (pa.ArrowException, ValueError, ImportError) as error:
        mend = "" if uri.scheme in ("s3", "gs") else "; give a path, s3:// or gs://"
        raise UserError(f"{uri.public}: {first_line(error)}{mend}") from None
