"""Ray's real autoscalers, with the node provider that starts nodes on this machine. Their GPUs are logical ones."""

import json
import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from huggingface_hub.constants import HF_HOME
from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID, FakeMultiNodeProvider

from flowcore import ray_internals
from flowcore.local_cluster import free_ports
from flowcore.overrides import environment
from flowcore.private_ray import private_ray_settings, starting_nodes

pytestmark = pytest.mark.slow
STORE = {"object_store_memory": 300 * 2**20}


SLOW_PROVIDER = f"""
import time
from {FakeMultiNodeProvider.__module__} import FakeMultiNodeProvider

class Provider(FakeMultiNodeProvider):
    def create_node_with_resources_and_labels(self, *arguments, **options):
        time.sleep(%d)
        return super().create_node_with_resources_and_labels(*arguments, **options)
"""


def launcher_file(folder, port, most):
    kinds = {"ray.head.default": {"CPU": 0}, "cpu": {"CPU": 1}, "gpu": {"CPU": 1, "GPU": 1}}
    provider = {
        "type": "external",  # Ray's wheel lacks the defaults of the type "fake_multinode"
        "module": "slow_provider.Provider",
        "gcs_address": f"127.0.0.1:{port}",
    }
    flags = ["use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check", "launch_multiple"]
    commands = ["initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray"]
    settings = {f"{name}_commands": [] for name in commands} | {
        "cluster_name": "test",
        "provider": provider | dict.fromkeys(flags, True),
        "max_workers": sum(most.values()),
        "head_node_type": "ray.head.default",
        "available_node_types": {
            kind: {
                "resources": resources | STORE,
                "node_config": {},
                "min_workers": 0,
                "max_workers": most.get(kind, 0),
            }
            for kind, resources in kinds.items()
        },
        "idle_timeout_minutes": 10,
        "upscaling_speed": 1.0,
        "auth": {},
        "docker": {},
        "file_mounts": {},
        "cluster_synced_files": [],
    }
    (file := Path(folder, "launcher.json")).write_text(json.dumps(settings))
    return str(file)


def kill_family(process):
    with suppress(psutil.NoSuchProcess):
        for one in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                one.kill()


@pytest.fixture
def autoscaling():
    """Start a private head with no workers, which may add up to so many nodes of each kind."""

    def start(version, boot_seconds=0, **most):
        private = stack.enter_context(private_ray_settings())
        stack.callback((cluster := ray_internals.empty_cluster()).shutdown)
        (port,) = free_ports(1)
        head = dict.fromkeys(["RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"], FAKE_HEAD_NODE_ID)
        variables = {"RAY_FAKE_CLUSTER": "1", "RAY_enable_autoscaler_v2": str(version - 1), "HF_HOME": HF_HOME}
        Path(private, "slow_provider.py").write_text(SLOW_PROVIDER % boot_seconds)
        path = os.pathsep.join(filter(None, [private, os.environ.get("PYTHONPATH")]))
        with starting_nodes(private), environment(**head, **variables, PYTHONPATH=path):
            file = launcher_file(private, port, most)
            node = cluster.add_node(
                num_cpus=0, gcs_server_port=port, autoscaling_config=file, no_monitor=False, **STORE
            )
        autoscaler = psutil.Process(node.all_processes["monitor"][0].process.pid)
        stack.callback(kill_family, autoscaler)

        def raylets():
            return [one for one in autoscaler.children() if one.name() == "raylet" and one.status() != "zombie"]

        return SimpleNamespace(variables={"RAY_ADDRESS": cluster.address}, autoscaler=autoscaler, raylets=raylets)

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize("version", [1, 2])
def test_a_study_has_cpu_and_gpu_nodes_added_and_works_on_both(
    autoscaling, launch, commands, tmp_path, record, assert_same_results, version
):
    words, expected = commands("study")
    cluster = autoscaling(version, cpu=1, gpu=1)
    output = launch(*words, "--out", tmp_path, cluster=cluster).ends_with(0)
    assert "for the autoscaler to provide 1 GPU" in output
    assert len(cluster.raylets()) == 2
    if record(tmp_path)["devices"]["embed"] == "cpu":
        assert "torch cannot use it" in output
        assert len(record(tmp_path)["nodes"]["embed"]) == 2
        assert_same_results(tmp_path, expected)


@pytest.mark.parametrize("version", [1, 2])
def test_a_job_waits_for_a_node_that_is_slow_to_start(autoscaling, launch, tmp_path, version):
    cluster = autoscaling(version, boot_seconds=35, cpu=1)
    launch("boaflow", "generate", "--train", 40, "--size", "6x6", "--out", tmp_path, cluster=cluster).ends_with(0)
    assert len(cluster.raylets()) == 1


def test_waiting_jobs_have_more_nodes_added(autoscaling, launch, commands, tmp_path, record, assert_same_results):
    words, expected = commands("long set")
    launch(*words, "--out", tmp_path, cluster=autoscaling(2, cpu=2)).ends_with(0)
    assert len(record(tmp_path)["nodes"]["generate"]) == 2
    assert_same_results(tmp_path, expected)


def test_training_gets_its_workers_and_a_lost_one_again(autoscaling, launch, commands, tmp_path, assert_same_results):
    words, expected = commands("train")
    run = launch(*words, "--out", tmp_path, cluster=(cluster := autoscaling(2, cpu=2)))
    run.until_file(tmp_path, "shards/*/checkpoint.safetensors")
    kill_family(cluster.raylets()[-1])
    assert "A node was lost" in run.ends_with(0)
    assert_same_results(tmp_path, expected)


def test_a_demand_past_the_autoscalers_limit_is_refused_soon(autoscaling, launch, commands, tmp_path):
    words, cluster = commands("train")[0], autoscaling(2, cpu=2)
    start, run = time.monotonic(), launch(*words, "--no-gpu", "--workers", 3, "--out", tmp_path, cluster=cluster)
    assert "--workers is 3, but the cluster has 0 CPUs, and its autoscaler has not been adding" in run.ends_with(2)
    assert time.monotonic() - start < 60


def test_a_wait_for_nodes_ends_when_it_says(autoscaling, launch, tmp_path):
    cluster = autoscaling(2, cpu=1)
    cluster.autoscaler.suspend()
    run = launch("boaflow", "generate", "--out", tmp_path, cluster=cluster, SHAPEFLOW_WAIT_SECONDS="3")
    assert "Waiting up to 3 s" in (output := run.ends_with(2))
    assert "the cluster has 0 CPUs after a wait of 3 s" in output


@pytest.mark.parametrize(
    ("name", "shards"),
    [("train", "*/checkpoint.safetensors"), ("long set", "contexts-*/*.parquet"), ("study", "scores-*/*.parquet")],
)
def test_a_lost_node_that_is_not_replaced_ends_the_run_after_the_stated_wait(
    autoscaling, launch, commands, tmp_path, name, shards
):
    words, cluster = commands(name)[0], autoscaling(2, cpu=2 if name == "train" else 1)
    on_cores = {"train": ["--no-gpu"], "study": ["--gpus", 0, "--limit", 40]}.get(name, [])
    run = launch(*words, *on_cores, "--out", tmp_path, cluster=cluster, SHAPEFLOW_WAIT_SECONDS="20")
    run.until_file(tmp_path, f"shards/{shards}")
    cluster.autoscaler.suspend()
    kill_family(cluster.raylets()[-1])
    output = run.ends_with(1)
    assert "Waiting up to 20 s for another" in output
    assert "a lost node was not replaced in 20 s" in output
    assert "Traceback" not in output
