"""Everything that we use of Ray beyond its public API. Check each of these before allowing another version of Ray."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flowcore.overrides import attributes, environment


def skip_metadata_requests(home: Path) -> None:
    """A head that finds this file in its home folder does not ask cloud metadata addresses where it runs."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")


@contextmanager
def settings_read_again() -> Iterator[None]:
    """Make this process follow a private Ray's variables. It read two on import, and may remember an earlier token."""
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader

    forget_token = AuthenticationTokenLoader.instance().reset_cache
    with attributes(ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False):
        forget_token()
        try:
            yield
        finally:
            forget_token()


def temporary_folder_option(folder: str) -> dict[str, str]:
    """For `ray.init`."""
    return {"_temp_dir": folder}


def empty_cluster() -> Any:
    """The class with which Ray's own tests run several nodes on one machine."""
    from ray.cluster_utils import Cluster

    return Cluster()


@contextmanager
def raylets_with_home(home: str) -> Iterator[None]:
    """Start raylets with this HOME. Jobs and workers descend from them, and need the user's caches and credentials."""
    from ray._private import services

    start_raylet = services.start_raylet

    def start_with_home(*arguments: Any, **options: Any) -> Any:
        with environment(HOME=home):
            return start_raylet(*arguments, **options)

    with attributes(services, start_raylet=start_with_home):
        yield


def autoscaler_limits() -> dict[str, float]:
    from ray._private.state import state

    return state.get_max_resources_from_cluster_config() or {}


def free_resources_by_node() -> dict[str, dict[str, float]]:
    from ray._private.state import available_resources_per_node

    return available_resources_per_node()


def is_submitted_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def turn_off_backpressure(dataset: Any) -> None:
    dataset.context.set_config("backpressure_policies.enabled", [])


def data_parallel_trainer(loop: Any, **options: Any) -> Any:
    """The base of TorchTrainer, which leaves forming the process group to us."""
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    return DataParallelTrainer(loop, **options)
