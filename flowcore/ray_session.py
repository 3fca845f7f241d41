"""Ray for the length of a job: the caller's, a cluster's, or a private one on this machine."""

import io
import logging
import os
import secrets
import site
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from flowcore import ray_internals
from flowcore.overrides import attributes, environment

_LOGGERS = ("ray", "ray.data", "ray.tune", "ray.train")


@contextmanager
def _logs_sent_to(log: TextIO) -> Iterator[None]:
    handler = logging.StreamHandler(log)
    handler.setLevel(logging.INFO)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    with ExitStack() as stack:
        for name in _LOGGERS:
            stack.enter_context(attributes(logging.getLogger(name), handlers=[handler], propagate=False))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=r"ray\.")
        # The only way to turn off Ray Data's retries, in the series that we allow.
        warnings.filterwarnings("ignore", message="`ray_remote_args` is deprecated")
        yield


@contextmanager
def private_ray_settings() -> Iterator[str]:
    """Under these settings, a head listens on loopback only and wants a token.

    With HOME set to the yielded folder, it also makes no requests to cloud metadata addresses.
    """
    with ExitStack() as stack:
        # Socket paths are limited to about 100 bytes, which rules out macOS's own temporary folder.
        parent = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
        private = stack.enter_context(tempfile.TemporaryDirectory(prefix="sf", dir=parent, ignore_cleanup_errors=True))
        ray_internals.skip_metadata_requests(home=Path(private))
        stack.enter_context(
            environment(
                RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
                RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
                RAY_USAGE_STATS_ENABLED="0",
                RAY_USAGE_STATS_REPORT_URL="off",
                RAY_AUTH_MODE="token",
                RAY_AUTH_TOKEN=secrets.token_hex(32),
                PYTHONUSERBASE=site.getuserbase(),
            )
        )
        stack.enter_context(ray_internals.settings_read_again())
        yield private


@contextmanager
def _private_head(cpus: int | None, gpus: int | None) -> Iterator[None]:
    import joblib
    import ray

    with ExitStack() as stack:
        private = stack.enter_context(private_ray_settings())
        stack.callback(ray.shutdown)
        real_home = str(Path.home())
        with environment(HOME=private, USERPROFILE=private):
            ray.init(
                address="local",
                num_cpus=cpus or joblib.cpu_count(),
                num_gpus=gpus,
                include_dashboard=False,
                configure_logging=False,
                log_to_driver=False,
                runtime_env={"env_vars": {"HOME": real_home, "USERPROFILE": real_home}},
                **ray_internals.temporary_folder_option(private),
            )
        yield


def has_cluster() -> bool:
    """Whether there is a Ray to use without starting one."""
    is_running = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    return is_running or os.environ.get("RAY_ADDRESS", "local") not in ("", "local")


@contextmanager
def ray_session(log: TextIO | None = None, cpus: int | None = None, gpus: int | None = None) -> Iterator[None]:
    """Use the caller's Ray, or join `RAY_ADDRESS`, or start a private Ray with `cpus` and `gpus`.

    Only what was started or joined here is shut down. Ray's messages go to `log`.
    """
    import ray
    import ray.data  # sets up its loggers on import, so before ours

    with ExitStack() as stack:
        stack.enter_context(_logs_sent_to(log or io.StringIO()))
        if ray.is_initialized():
            pass
        elif not has_cluster():
            stack.enter_context(_private_head(cpus, gpus))
        else:
            stack.callback(ray.shutdown)
            ray.init(address=os.environ["RAY_ADDRESS"], configure_logging=False, log_to_driver=False)
        yield
