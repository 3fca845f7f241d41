"""All that we use of Ray's private modules. It starts a private Ray; joining a cluster needs none of it.

Run `make test-versions` before allowing another version of Ray.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

from flowcore.overrides import attributes


@contextmanager
def without_metadata_requests(folder: str) -> Iterator[None]:
    """A head that is started here does not ask cloud metadata addresses where it runs.

    It skips that if its home has a launcher's file, so `folder` becomes the home of the head's own processes. A
    raylet keeps the user's home: jobs and workers descend from it, and need the user's caches and credentials.
    """
    from ray._private import ray_constants, services

    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    start = services.start_ray_process

    def start_in_private_home(command: list[str], process_type: str, **options: Any) -> Any:
        if process_type != ray_constants.PROCESS_TYPE_RAYLET:
            options["env_updates"] = (options.get("env_updates") or {}) | {"HOME": folder, "USERPROFILE": folder}
        return start(command, process_type, **options)

    with attributes(services, start_ray_process=start_in_private_home):
        yield


def read_settings_again() -> None:
    """Ray's native code remembers its settings and its token. Call this after changing the environment."""
    from ray._raylet import AuthenticationTokenLoader, Config

    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def on_loopback_only() -> Iterator[None]:
    """Ray read the variables for these two settings when it was imported."""
    from ray._private import ray_constants

    with attributes(ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False):
        yield


@cache
def threads_that_may_not_start_ray() -> WeakSet[threading.Thread]:
    """Most of Ray's functions start a Ray with its defaults if none is running. In these threads they raise."""
    from ray._private import auto_init_hook

    threads: WeakSet[threading.Thread] = WeakSet()
    start = auto_init_hook.auto_init_ray
    auto_init_hook.auto_init_ray = lambda: None if threading.current_thread() in threads else start()
    return threads


def temporary_folder_option(folder: str) -> dict[str, str]:
    """For `ray.init`."""
    return {"_temp_dir": folder}


def empty_cluster() -> Any:
    """The class with which Ray's own tests run several nodes on one machine."""
    from ray.cluster_utils import Cluster

    return Cluster()
