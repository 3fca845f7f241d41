"""Start a Ray that listens on loopback only, wants a token and calls nobody."""

import os
import platform
import secrets
import shlex
import site
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from flowcore import ray_internals
from flowcore.overrides import attributes, environment

# Socket paths are limited to about 100 bytes, of which Ray's own names take 65 and our folder 11.
_LONGEST_TEMPORARY_FOLDER = 27
# A shell has these for the sake of some other cluster.
_OTHER_CLUSTERS_VARIABLES = (
    "RAY_ADDRESS",
    "RAY_API_SERVER_ADDRESS",
    "RAY_AUTH_TOKEN_PATH",
    "RAY_ENABLE_K8S_TOKEN_AUTH",
    "RAY_JOB_CONFIG_JSON_ENV_VAR",
    "RAY_OVERRIDE_RESOURCES",
    "RAY_REDIS_ADDRESS",
    "RAY_RUNTIME_ENV_HOOK",
    "RAY_USE_TLS",
)


def _needs_quotes(path: str) -> bool:
    return os.name == "posix" and shlex.quote(path) != path


def _temporary_parent() -> str | None:
    if os.name != "posix":
        return os.environ.get("RAY_TMPDIR")
    chosen = os.environ.get("RAY_TMPDIR", "")
    suits = len(chosen) <= _LONGEST_TEMPORARY_FOLDER and not _needs_quotes(chosen) and os.access(chosen, os.W_OK)
    return chosen if suits and Path(chosen).is_absolute() else "/tmp"


@contextmanager
def private_ray_settings() -> Iterator[str]:
    """The settings of a private Ray and of its drivers. Yields its folder, for `starting_nodes`."""
    with ExitStack() as stack:
        folder = tempfile.TemporaryDirectory(prefix="sf", dir=_temporary_parent(), ignore_cleanup_errors=True)
        private = stack.enter_context(folder)
        stack.callback(ray_internals.read_settings_again)
        stack.enter_context(environment(**dict.fromkeys(_OTHER_CLUSTERS_VARIABLES)))
        stack.enter_context(
            environment(
                RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
                RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
                RAY_USAGE_STATS_ENABLED="0",
                RAY_USAGE_STATS_REPORT_URL="off",
                RAY_AUTH_MODE="token",
                RAY_AUTH_TOKEN=secrets.token_hex(32),
                RAY_TMPDIR=private,
                PYTHONUSERBASE=site.getuserbase(),
            )
        )
        ray_internals.read_settings_again()
        stack.enter_context(ray_internals.on_loopback_only())
        yield private


def _python_without_spaces(private: str) -> str:
    """Ray starts some workers through a shell, and does not quote Python's path."""
    if not _needs_quotes(sys.executable):
        return sys.executable
    python, link = Path(sys.executable), Path(private, "python")
    if not link.exists():
        link.symlink_to(python.parents[1])  # the folder, so that Python still finds its virtual environment
    return str(link / python.parent.name / python.name)


@contextmanager
def starting_nodes(private: str) -> Iterator[None]:
    with ray_internals.without_metadata_requests(private), attributes(sys, executable=_python_without_spaces(private)):
        yield


def _shut_down(earlier_threads: set[threading.Thread]) -> None:
    """After an error, a background thread may still be calling Ray. That must not start one that is not private."""
    import ray

    leftovers = (thread for thread in threading.enumerate() if thread.daemon and thread not in earlier_threads)
    ray_internals.threads_that_may_not_start_ray().update(leftovers)
    ray.shutdown()


@contextmanager
def private_ray(cpus: int | None, gpus: int | None) -> Iterator[None]:
    """One node, with this process as its driver."""
    import joblib
    import ray

    if gpus is None and (sys.platform, platform.machine()) == ("darwin", "arm64"):
        gpus = 1  # older versions of Ray do not count Apple's
    with ExitStack() as stack:
        private = stack.enter_context(private_ray_settings())
        stack.callback(_shut_down, set(threading.enumerate()))
        with starting_nodes(private):
            ray.init(
                address="local",
                num_cpus=cpus or joblib.cpu_count(),
                num_gpus=gpus,
                include_dashboard=False,
                configure_logging=False,
                log_to_driver=False,
                **ray_internals.temporary_folder_option(private),
            )
        yield
