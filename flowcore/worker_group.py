"""Data-parallel training with Ray Train."""

import socket
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import psutil

from flowcore import ray_internals
from flowcore.cluster import node_name
from flowcore.errors import RunError, first_line
from flowcore.location import Location
from flowcore.overrides import environment

_TIMEOUT = timedelta(minutes=10)


@dataclass(frozen=True)
class GroupWorker:
    """What a worker knows of its worker group."""

    rank: int
    workers: int
    device: str
    running_file: Location
    """It exists for as long as the driver waits for the group."""

    def add_up(self, tensor: Any) -> None:
        """Sum a tensor over all workers, in place."""
        import torch.distributed

        if self.workers > 1:
            torch.distributed.all_reduce(tensor)

    def driver_is_waiting(self) -> bool:
        """All workers must ask together, and get one answer."""
        import torch

        answer = torch.tensor([float(self.rank == 0 and self.running_file.is_file())], device=self.device)
        self.add_up(answer)
        return bool(answer)


def _connect(rank: int, workers: int, gpus: bool) -> None:
    """Form torch's process group on the address that Ray uses: loopback, in a private run.

    Ray's own TorchTrainer would have torch listen on every interface.
    """
    import ray
    import torch.distributed
    from ray.train.collective import broadcast_from_rank_zero

    own = ray.util.get_node_ip_address()
    interface = next(name for name, entries in psutil.net_if_addrs().items() if own in [one.address for one in entries])
    listener = (
        socket.create_server((own, 0), family=socket.AF_INET6 if ":" in own else socket.AF_INET) if rank == 0 else None
    )
    host, port = broadcast_from_rank_zero(listener.getsockname()[:2] if listener else None)
    descriptor = listener.detach() if listener else None
    store = torch.distributed.TCPStore(host, port, workers, rank == 0, _TIMEOUT, master_listen_fd=descriptor)
    with environment(GLOO_SOCKET_IFNAME=interface, NCCL_SOCKET_IFNAME=interface):
        torch.distributed.init_process_group(
            "nccl" if gpus else "gloo", store=store, rank=rank, world_size=workers, timeout=_TIMEOUT
        )
        torch.distributed.barrier()  # NCCL connects on first use


def run_worker_group(
    work: Callable[[GroupWorker], None], workers: int, gpus: bool, scratch: Location, watch: Callable[[], object]
) -> list[str]:
    """Run `work` on each of `workers` cores or GPUs, calling `watch` every second meanwhile.

    `work` keeps its own checkpoints: it is started again if a worker dies. Ray's records go to `scratch`.
    Returns the workers' nodes.
    """
    import ray.train

    name = uuid.uuid4().hex
    running_file = scratch / f"{name}.running"

    def loop() -> None:
        import torch

        torch.set_num_threads(1)
        rank = ray.train.get_context().get_world_rank()
        (scratch / f"{name}.{rank}.node").write_bytes(node_name().encode())
        if workers > 1:
            _connect(rank, workers, gpus)
        work(GroupWorker(rank, workers, "cuda" if gpus else "cpu", running_file))

    trainer = ray_internals.data_parallel_trainer(
        loop,
        scaling_config=ray.train.ScalingConfig(num_workers=workers, use_gpu=gpus),
        run_config=ray.train.RunConfig(
            name=name,
            storage_path=scratch.path,
            storage_filesystem=scratch.filesystem,
            failure_config=ray.train.FailureConfig(max_failures=3),
        ),
    )
    outcome: Future[object] = Future()

    def fit() -> None:
        try:
            outcome.set_result(trainer.fit())
        except BaseException as error:
            outcome.set_exception(error)

    running_file.write_bytes(b"")
    try:
        # Ray Train looks at its workers every two seconds by default, and needs several looks to start and to end.
        with environment(RAY_TRAIN_HEALTH_CHECK_INTERVAL_S="0.25"):
            # Off the main thread, it leaves Ctrl-C alone; its own handler would exit with status 0.
            threading.Thread(target=fit, daemon=True).start()
            while wait([outcome], timeout=1).not_done:
                watch()
        if error := outcome.exception():
            cause = next(iter(getattr(error, "worker_failures", {}).values()), error)
            raise RunError(f"training failed: {first_line(cause)}") from error
        return [(scratch / f"{name}.{rank}.node").read_text() for rank in range(workers)]
    finally:
        scratch.delete()
