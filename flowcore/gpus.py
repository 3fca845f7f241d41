"""Whether work goes to GPUs. Ray counts any that a node has, even those that its torch cannot use."""

from contextlib import suppress

from flowcore.cluster import cancel_unfinished, live_nodes, on_node
from flowcore.demand import shortage_after_asking
from flowcore.devices import CPU, best_device
from flowcore.progress import tell

_PROBE_SECONDS = 120


def worker_device() -> str:
    """For torch: the GPU that Ray has given this worker, if it can use it."""
    import ray

    return best_device() if ray.get_gpu_ids() else CPU


def usable_gpus() -> set[str]:
    """The kinds of GPU that torch can use on the cluster. If it has no GPU, its autoscaler is asked for one."""
    import ray
    from ray.exceptions import RayError

    if shortage_after_asking("GPU", 1):
        return set()
    probe = ray.remote(num_cpus=0, num_gpus=1, max_retries=0)(worker_device)
    answers = [probe.options(scheduling_strategy=on_node(node)).remote() for node in live_nodes("GPU")]
    devices: set[str] = set()
    try:
        while answers and not devices - {CPU}:
            ready, answers = ray.wait(answers, timeout=_PROBE_SECONDS)
            if not ready:
                tell(f"Other jobs have held the GPUs for {_PROBE_SECONDS} s. Working on the cores.")
                break
            with suppress(RayError):  # the node has left, or its driver crashed the probe
                devices.add(ray.get(ready[0]))
    finally:
        cancel_unfinished(answers)
    if devices == {CPU}:
        tell("Ray reports a GPU, but torch cannot use it. Working on the cores.")
    return devices - {CPU}
