"""Wait for CPUs or GPUs that the cluster lacks, for a bounded time."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from flowcore.cluster import cluster_size
from flowcore.errors import RunError, UserError, shown
from flowcore.progress import tell
from flowcore.ray_session import is_private

WAIT_VARIABLE = "SHAPEFLOW_WAIT_SECONDS"
_WAIT_SECONDS = 600
_REACTION_SECONDS = 20  # an autoscaler looks at the demands every 5 s
_SILENT_SECONDS = 60


class _Autoscaler(Enum):
    ABSENT = auto()
    IDLE = auto()
    ADDING_NODES = auto()
    SILENT = auto()
    """It has not reported, as when it is still starting."""


def _autoscaler() -> _Autoscaler:
    """Ray's public API says nothing of the autoscaler or its limits, so this reads `ray status`."""
    import ray

    if is_private():
        return _Autoscaler.ABSENT
    command = [
        sys.executable,
        "-m",
        "ray.scripts.scripts",
        "status",
        "--address",
        ray.get_runtime_context().gcs_address,
    ]
    status = ""
    with suppress(subprocess.TimeoutExpired):
        status = subprocess.run(command, input="", capture_output=True, text=True, timeout=_REACTION_SECONDS).stdout
    if "Pending:" not in status:
        return _Autoscaler.SILENT
    if re.search(r"Active:\n( 1 node_\w+\n)+Pending:", status):  # the nodes have no types, only ids
        return _Autoscaler.ABSENT
    return _Autoscaler.ADDING_NODES if re.search(r"Pending:\n (?!\(no pending)", status) else _Autoscaler.IDLE


def longest_wait() -> int:
    """In seconds."""
    if not (given := os.environ.get(WAIT_VARIABLE) or str(_WAIT_SECONDS)).isdecimal():
        raise UserError(f"{WAIT_VARIABLE} is {shown(given)}; give a whole number of seconds")
    return int(given)


def _counted(count: int, resource: str) -> str:
    return f"{count} {resource}{'' if count == 1 else 's'}"


def shortage_after_asking(resource: str, wanted: int) -> str | None:
    """Have the cluster grow to so many of "CPU" or "GPU". Returns None once it has them, or else why it has not."""
    from ray.util import placement_group, remove_placement_group

    if cluster_size(resource) >= wanted:
        return None
    if _autoscaler() is _Autoscaler.ABSENT:
        return f"the cluster has {_counted(cluster_size(resource), resource)} at most"
    limit = longest_wait()
    tell(f"Waiting up to {limit} s for the autoscaler to provide {_counted(wanted, resource)}.")
    demand = placement_group([{resource: 1}] * wanted)
    try:
        start = last_active = time.monotonic()
        while (size := cluster_size(resource)) < wanted:
            now, has = time.monotonic(), f"the cluster has {_counted(size, resource)}"
            if now - start > limit:
                return f"{has} after a wait of {limit} s, which {WAIT_VARIABLE} sets"
            if now - last_active > _REACTION_SECONDS:
                return f"{has}, and its autoscaler has not been adding a node for {_REACTION_SECONDS} s"
            if (state := _autoscaler()) is _Autoscaler.ABSENT:
                return f"{has} at most"
            if state is _Autoscaler.ADDING_NODES or (state is _Autoscaler.SILENT and now - start < _SILENT_SECONDS):
                last_active = time.monotonic()
            time.sleep(1)
        return None
    finally:
        remove_placement_group(demand)


def require(resource: str, wanted: int, option: str) -> None:
    if reason := shortage_after_asking(resource, wanted):
        raise UserError(f"{option} is {wanted}, but {reason}; lower it or leave it out")


def require_a_core() -> None:
    if reason := shortage_after_asking("CPU", 1):
        raise UserError(f"{reason}; start a worker node")


@dataclass
class Need:
    """What work that has begun cannot go on without. Ray would wait for ever for a lost node to be replaced."""

    resource: str
    count: int = 1
    memory: int = 0
    """The bytes that a node must have to count."""
    _unmet_since: float | None = None

    def check(self) -> None:
        """Call this regularly. It raises once the need has been unmet for the longest wait."""
        if (size := cluster_size(self.resource, self.memory)) >= self.count:
            self._unmet_since = None
            return
        with_memory = f" with {self.memory / 2**30:.1f} GiB of memory" if self.memory else ""
        shortage = f"the work needs {_counted(self.count, self.resource)}{with_memory}, and the cluster has {size} left"
        if self._unmet_since is None:
            self._unmet_since = time.monotonic()
            tell(f"A node was lost: {shortage}. Waiting up to {longest_wait()} s for another.")
        elif time.monotonic() - self._unmet_since > longest_wait():
            raise RunError(
                f"a lost node was not replaced in {longest_wait()} s: {shortage}; the same command resumes the run"
            )
