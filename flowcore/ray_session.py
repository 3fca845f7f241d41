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
from unittest.mock import patch

_LOGGERS = ("ray", "ray.data", "ray.tune", "ray.train")


@contextmanager
def environment(**values: str) -> Iterator[None]:
    """Set environment variables for a while."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _logs_sent_to(log: TextIO) -> Iterator[None]:
    handler = logging.StreamHandler(log)
    handler.setLevel(logging.INFO)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    with ExitStack() as stack:
        for name in _LOGGERS:
            stack.enter_context(patch.multiple(logging.getLogger(name), handlers=[handler], propagate=False))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=r"ray\.")
        # The only way to bound Ray Data's retries, in the series that we allow.
        warnings.filterwarnings("ignore", message="`ray_remote_args` is deprecated")
        yield


@contextmanager
def private_ray_settings() -> Iterator[str]:
    """Under these, a head listens on loopback only and wants a token. At home in the folder, it calls nobody.

    Left to itself, Ray listens on every interface and asks cloud metadata addresses where it runs.
    """
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader

    with ExitStack() as stack:
        # Socket paths are limited to about 100 bytes, which rules out macOS's own temporary folder.
        parent = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
        private = stack.enter_context(tempfile.TemporaryDirectory(prefix="sf", dir=parent, ignore_cleanup_errors=True))
        # A head that finds this file in its home folder makes no metadata requests.
        Path(private, "ray_bootstrap_config.yaml").write_text("{}")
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
        # This process read the first two when it imported Ray, and may remember an earlier token.
        stack.enter_context(
            patch.multiple(ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False)
        )
        AuthenticationTokenLoader.instance().reset_cache()
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)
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
                _temp_dir=private,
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
