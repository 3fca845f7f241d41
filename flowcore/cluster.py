"""What the running cluster has, and what its nodes can see."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from flowcore.errors import UserError, first_line
from flowcore.location import Location, local_path

_SHARE_IT = "give s3://, gs:// or a folder that every node mounts at the same path"
_SET_IN_SUBMITTED_JOBS = "RAY_JOB_CONFIG_JSON_ENV_VAR"


def live_nodes(resource: str | None = None) -> dict[str, dict[str, float]]:
    """The resources of each node by its id, or only of those that have a "CPU" or a "GPU"."""
    import ray

    nodes = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return {node: resources for node, resources in nodes.items() if not resource or resources.get(resource)}


def on_node(node: str) -> Any:
    """A task's scheduling strategy. The task fails if the node has left."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return NodeAffinitySchedulingStrategy(node, soft=False)


def cluster_size(resource: str, memory: int = 0) -> int:
    """How many of "CPU" or "GPU" there are now, on nodes that have so many bytes of memory."""
    return int(sum(node[resource] for node in live_nodes(resource).values() if node.get("memory", 0) >= memory))


def free_memory(resource: str) -> int:
    """Bytes that one job can surely reserve now, on a node that has a "CPU" or a "GPU".

    Ray says how much is reserved in all, but not where.
    """
    import ray

    for _ in range(10):  # what our own last jobs reserved shows as free only after a moment
        if (held := ray.cluster_resources().get("memory", 0) - ray.available_resources().get("memory", 0)) <= 0:
            break
        time.sleep(0.1)
    sizes, held = [node.get("memory", 0) for node in live_nodes(resource).values()] or [0], max(held, 0)
    return int(max(max(sizes) - held, (sum(sizes) - held) / len(sizes), 0))


def node_name() -> str:
    import ray

    return str(ray.get_runtime_context().get_node_id()[-8:])


def check_lasting(output: Location) -> None:
    """A submitted job's working folder is a temporary copy on one node."""
    if _SET_IN_SUBMITTED_JOBS not in os.environ or not output.is_local:
        return
    if not local_path(output.spelling).is_absolute() or "runtime_resources" in Path(output.path).parts:
        raise UserError(f"{output}: a submitted job's own folder is lost when it ends; {_SHARE_IT}")


def check_visible(files: Sequence[Location]) -> None:
    """Run on a worker, before it writes anything where the driver would never find it."""
    for file in files:
        if not file.exists():
            raise UserError(f"{file.spelling.rpartition('/')[0]}: node {node_name()} cannot see it; {_SHARE_IT}")


def check_visible_everywhere(files: Sequence[Location]) -> None:
    import ray
    from ray.exceptions import RayError, RayTaskError

    others = live_nodes().keys() - {ray.get_runtime_context().get_node_id()}
    probe = ray.remote(num_cpus=0, max_retries=0)(check_visible)
    for answer in [probe.options(scheduling_strategy=on_node(node)).remote(files) for node in others]:
        try:
            ray.get(answer)
        except RayTaskError as error:
            raise UserError(first_line(error.cause)) from None
        except RayError:
            continue  # the node has left


def cancel_unfinished(tasks: list[Any], force: bool = False) -> None:
    """Ray gives a task's result before it marks the task as done. A cancellation in between aborts the driver."""
    import ray

    for task in tasks:
        if not ray.wait([task], timeout=0, fetch_local=False)[0]:
            ray.cancel(task, force=force)
