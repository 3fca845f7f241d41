"""Data-parallel training with Ray Train."""

import socket
import tempfile
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import psutil

from flowcore.cluster import node_name
from flowcore.demand import Need
from flowcore.devices import CPU, CUDA
from flowcore.errors import RunError, first_line
from flowcore.gpus import worker_device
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


def _connect(rank: int, workers: int, device: str) -> str:
    """Form torch's process group on the address that Ray uses: loopback, in a private run.

    TorchTrainer's own set-up would listen on every interface. Returns the device that all workers can use.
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
    # Torch's wheels for Windows have been built without libuv.
    store = torch.distributed.TCPStore(
        host, port, workers, rank == 0, _TIMEOUT, master_listen_fd=descriptor, use_libuv=False
    )
    store.set(f"device {rank}", device)
    if any(store.get(f"device {other}").decode() != device for other in range(workers)):
        device = CPU
    with environment(GLOO_SOCKET_IFNAME=interface, NCCL_SOCKET_IFNAME=interface):
        torch.distributed.init_process_group(
            "nccl" if device == CUDA else "gloo", store=store, rank=rank, world_size=workers, timeout=_TIMEOUT
        )
        torch.distributed.barrier()  # NCCL connects on first use
    return device


def _trainer(loop: Callable[[], None], workers: int, gpus: bool, name: str, records: str) -> Any:
    from ray.train import FailureConfig, RunConfig, ScalingConfig
    from ray.train.backend import Backend
    from ray.train.torch import TorchConfig, TorchTrainer

    class WithoutProcessGroup(TorchConfig):
        backend_cls = Backend

    return TorchTrainer(
        loop,
        torch_config=WithoutProcessGroup(),
        scaling_config=ScalingConfig(num_workers=workers, use_gpu=gpus),
        run_config=RunConfig(name=name, storage_path=records, failure_config=FailureConfig(max_failures=3)),
    )


def run_worker_group(
    work: Callable[[GroupWorker], None], workers: int, gpus: bool, scratch: Location, watch: Callable[[], object]
) -> list[list[str]]:
    """Run `work` on each of `workers` cores or GPUs, calling `watch` every second meanwhile.

    `work` keeps its own checkpoints: it is started again if a worker dies. All workers must see `scratch`.
    Returns each worker's node and device.
    """
    import ray.train

    name = uuid.uuid4().hex
    running_file = scratch / f"{name}.running"

    def loop() -> None:
        import torch

        torch.set_num_threads(1)
        rank = ray.train.get_context().get_world_rank()
        device = CUDA if worker_device() == CUDA else CPU
        if workers > 1:
            device = _connect(rank, workers, device)
        (scratch / f"{name}.{rank}").write_bytes(f"{node_name()} {device}".encode())
        work(GroupWorker(rank, workers, device, running_file))

    def fit(records: str) -> None:
        try:
            outcome.set_result(_trainer(loop, workers, gpus, name, records).fit())
        except BaseException as error:
            outcome.set_exception(error)

    outcome: Future[object] = Future()
    need = Need("GPU" if gpus else "CPU", workers)
    running_file.write_bytes(b"")
    try:
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as records,
            # Ray Train looks at its workers every two seconds by default, and needs several looks to start and to end.
            environment(RAY_TRAIN_HEALTH_CHECK_INTERVAL_S="0.25"),
        ):
            # Off the main thread, it leaves Ctrl-C alone; its own handler would exit with status 0.
            threading.Thread(target=fit, args=[records], daemon=True).start()
            while wait([outcome], timeout=1).not_done:
                scratch.check_lease()
                need.check()
                watch()
        if error := outcome.exception():
            cause = next(iter(getattr(error, "worker_failures", {}).values()), error)
            raise RunError(f"training failed: {first_line(cause)}") from error
        return [(scratch / f"{name}.{rank}").read_bytes().decode().split() for rank in range(workers)]
    finally:
        with suppress(OSError):  # it must not hide the first error
            scratch.delete()
