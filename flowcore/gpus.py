"""Whether work goes to GPUs. Ray counts any that a node has, even those that its torch cannot use."""

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from flowcore.cluster import live_nodes, on_node
from flowcore.demand import ask_for
from flowcore.devices import CPU, best_device
from flowcore.progress import tell

_PROBE_SECONDS = 120


def worker_device() -> str:
    """For torch: the GPU that Ray has given this worker, if it can use it."""
    import ray

    return best_device() if ray.get_gpu_ids() else CPU


@lru_cache(maxsize=1)
def _devices(job: tuple[str, str], nodes: tuple[str, ...]) -> set[str]:
    """What torch makes of the GPUs of these nodes, or of one that the autoscaler adds. `job` keys the cache."""
    import ray
    from ray.exceptions import RayError

    if not nodes and ask_for("GPU", 1):
        return set()
    probe = ray.remote(num_cpus=0, num_gpus=1, max_retries=0)(worker_device)
    answers = [probe.options(scheduling_strategy=on_node(node)).remote() for node in live_nodes("GPU")]
    devices: set[str] = set()
    try:
        while answers and not devices - {CPU}:
            ready, answers = ray.wait(answers, timeout=_PROBE_SECONDS)
            if not ready:
                tell(f"Other jobs have held the GPUs for {_PROBE_SECONDS} s.")
                break
            with suppress(RayError):  # the node has left, or its driver crashed the probe
                devices.add(ray.get(ready[0]))
    finally:
        for answer in answers:
            ray.cancel(answer)
    if devices == {CPU}:
        tell("Ray reports a GPU, but torch cannot use it. Working on the cores.")
    return devices


def usable_gpu(kinds: Collection[str]) -> str | None:
    """Which of these kinds of GPU the cluster has, or gets by asking its autoscaler."""
    import ray

    context = ray.get_runtime_context()
    devices = _devices((context.get_node_id(), context.get_job_id()), tuple(sorted(live_nodes("GPU"))))
    return next((kind for kind in kinds if kind in devices), None)
