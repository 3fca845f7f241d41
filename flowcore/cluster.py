"""What the running cluster has, what it could grow to, and what its nodes can see."""

import time
from collections.abc import Sequence
from pathlib import Path

from flowcore import ray_internals
from flowcore.errors import UserError
from flowcore.location import Location

_SHARE_IT = "give s3://, gs:// or a folder that every node mounts at the same path"


def cluster_size(resource: str) -> int:
    """How many of "CPU" or "GPU" there are now."""
    import ray

    return int(ray.cluster_resources().get(resource, 0))


def capacity(resource: str) -> int:
    """How many there are, or the autoscaler may add up to."""
    return max(cluster_size(resource), int(ray_internals.autoscaler_limits().get(resource, 0)))


def free_memory(resource: str) -> int:
    """The most bytes that one job could reserve now, on a node that has a "CPU" or a "GPU"."""
    import ray

    nodes = {one["NodeID"]: one["Resources"] for one in ray.nodes() if one["Alive"] and one["Resources"].get(resource)}
    whole, most = max((node.get("memory", 0) for node in nodes.values()), default=0), 0.0
    for _ in range(10):  # what our own last jobs reserved shows as free only after a moment
        free = ray_internals.free_resources_by_node()
        if (most := max([most, *(free.get(node, {}).get("memory", 0) for node in nodes)])) >= whole:
            break
        time.sleep(0.1)
    return int(most)


def check_demand(resource: str, wanted: int, option: str) -> None:
    if wanted > (most := capacity(resource)):
        raise UserError(
            f"{option} is {wanted}, but the cluster has {most} {resource}s at most; lower it or leave it out"
        )


def node_name() -> str:
    import ray

    return str(ray.get_runtime_context().get_node_id()[:8])


def check_lasting(output: Location) -> None:
    """A submitted job's working folder is a temporary copy on one node."""
    if not ray_internals.is_submitted_job() or not output.is_local:
        return
    if not Path(output.spelling).expanduser().is_absolute() or "runtime_resources" in Path(output.path).parts:
        raise UserError(f"{output}: a submitted job's own folder is lost when it ends; {_SHARE_IT}")


def check_visible(files: Sequence[Location]) -> None:
    """Run on a worker, before it writes anything where the driver would never find it."""
    for file in files:
        if not file.exists():
            raise UserError(f"{file.spelling.rpartition('/')[0]}: node {node_name()} cannot see it; {_SHARE_IT}")


def check_cluster(files: Sequence[Location]) -> None:
    """Refuse a cluster that cannot work, or that has a node without these files."""
    import ray
    from ray.exceptions import RayError, RayTaskError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    if not capacity("CPU"):
        raise UserError("the cluster has no CPUs for tasks and cannot add any; start a worker node")
    own = ray.get_runtime_context().get_node_id()
    others = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["NodeID"] != own]
    probe = ray.remote(num_cpus=0, max_retries=0)(check_visible)
    places = [NodeAffinitySchedulingStrategy(node, soft=False) for node in others]
    for answer in [probe.options(scheduling_strategy=place).remote(files) for place in places]:
        try:
            ray.get(answer)
        except RayTaskError as error:
            raise UserError(str(error.cause)) from None
        except RayError:
            continue  # the node has left


def worker_device() -> str:
    """For torch: "cuda" if Ray has given this worker a GPU."""
    import ray

    return "cuda" if ray.get_gpu_ids() else "cpu"
