"""A private Ray cluster of several nodes on this machine, with the Jobs API, for trying jobs out."""

import os
import shlex
import socket
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveInt

from flowcore import ray_internals
from flowcore.cli import Command, run_program
from flowcore.overrides import environment
from flowcore.private_ray import private_ray_settings, starting_nodes
from flowcore.settings import Settings

_OBJECT_STORE_BYTES = 1 << 30
_CLIENT_SETTINGS = (
    "RAY_AUTH_MODE",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV",
    "RAY_USAGE_STATS_ENABLED",
)


def _node(cpus: int, gpus: int) -> dict[str, Any]:
    # Sharing one folder, a node that unpacks a job's files would delete those that another is working in.
    own = f"runtime_resources/{uuid.uuid4().hex[:8]}"
    return {"num_cpus": cpus, "num_gpus": gpus, "object_store_memory": _OBJECT_STORE_BYTES, "runtime_env_dir_name": own}


@dataclass(frozen=True)
class LocalCluster:
    _cluster: Any
    _folder: str
    variables: dict[str, str]
    """What a process needs in its environment to use the cluster."""

    def add_node(self, cpus: int = 1, gpus: int = 0) -> Any:
        with starting_nodes(self._folder):
            return self._cluster.add_node(**_node(cpus, gpus))

    def remove_node(self, node: Any) -> None:
        self._cluster.remove_node(node, allow_graceful=False)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def local_cluster(nodes: int = 2, cpus: int = 1, gpus: int = 0) -> Iterator[LocalCluster]:
    """Each node has `cpus` and `gpus`. Like a private Ray, it listens on loopback only and wants a token."""
    with ExitStack() as stack:
        private = stack.enter_context(private_ray_settings())
        # Jobs name their commands without a path.
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        stack.enter_context(environment(PATH=path))
        cluster = ray_internals.empty_cluster()
        stack.callback(cluster.shutdown)
        dashboard_port, agent_port = free_ports(2)
        with starting_nodes(private):
            cluster.add_node(
                **_node(cpus, gpus),
                include_dashboard=True,
                dashboard_host="127.0.0.1",
                dashboard_port=dashboard_port,
                dashboard_agent_listen_port=agent_port,
            )
        token = Path(private, "token")  # in a folder that only the user can read
        token.write_text(os.environ["RAY_AUTH_TOKEN"])
        variables = {name: os.environ[name] for name in _CLIENT_SETTINGS} | {
            "RAY_AUTH_TOKEN_PATH": str(token),
            "RAY_ADDRESS": cluster.address,
            "RAY_API_SERVER_ADDRESS": f"http://{cluster.webui_url}",
        }
        started = LocalCluster(cluster, private, variables)
        for _ in range(nodes - 1):
            started.add_node(cpus, gpus)
        yield started


class ClusterSettings(Settings):
    nodes: PositiveInt = Field(2, description="nodes, the head included")
    cpus: PositiveInt = Field(1, description="CPUs of each node")
    gpus: NonNegativeInt = Field(0, description="GPUs of each node")
    run: str | None = Field(None, title="COMMAND", description="run this shell command against the cluster, then stop")


def start(config: str | None = None, **options: Any) -> None:
    settings = ClusterSettings.load(config, **options)
    with local_cluster(settings.nodes, settings.cpus, settings.gpus) as cluster:
        if settings.run:
            raise SystemExit(subprocess.call(settings.run, shell=True, env=os.environ | cluster.variables))
        print(f"{settings.nodes} nodes are up until Ctrl-C. To use them, paste this into another terminal:")
        print("export", *(f"{name}={shlex.quote(value)}" for name, value in cluster.variables.items()), flush=True)
        threading.Event().wait()


def main(argv: Sequence[str] | None = None) -> int:
    command = Command("cluster", __doc__ or "", ClusterSettings, "flowcore.local_cluster:start")
    return run_program("shapeflow", "What tdaflow and boaflow share.", [command], argv)
