"""The file system behind a URI, set up so that a store which does not answer is soon an error."""

import os
from functools import partial
from typing import Any

import pyarrow as pa
from pyarrow import fs

from flowcore.errors import UserError, first_line
from flowcore.interrupts import in_thread
from flowcore.uris import Uri

_FIRST_ANSWER_SECONDS = 40
_S3_PATIENCE = {"connect_timeout": 5, "request_timeout": 8}
_S3_TRIES = 4
_GCS_RETRY_SECONDS = 15  # Arrow's default is 15 minutes


class _S3(fs.S3FileSystem):
    """Sent to another node, it takes that node's endpoint, unless the URI named one or the node has none."""

    def __init__(self, options: dict[str, Any], has_own_endpoint: bool) -> None:
        self._arguments = options, has_own_endpoint
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        if endpoint and not has_own_endpoint:
            options = options | {"endpoint_override": endpoint}
        super().__init__(**options | _S3_PATIENCE, retry_strategy=fs.AwsStandardS3RetryStrategy(_S3_TRIES))

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any], bool]]:
        return _S3, self._arguments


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
    # Arrow's errors quote the URI, so they stay out of the traceback.
    try:
        return in_thread(partial(_connect, uri), _FIRST_ANSWER_SECONDS)
    except OSError as error:
        cause = first_line(error)
        raise UserError(f"{uri}: cannot be reached ({cause}); check its name, the endpoint and your access") from None
    except (pa.ArrowException, ValueError, ImportError) as error:
        raise UserError(f"{uri}: {first_line(error)}; give a path, s3:// or gs://") from None
