"""The private start-up. Every HTTP request of Ray's processes goes to a mock, never to its real address."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from flowcore.errors import UserError
from flowcore.overrides import environment
from flowcore.ray_session import ray_session

# Loaded by every Python process of the Ray under test. It answers in place of the network, and keeps a log.
MOCK = """
import os, sys
def record(kind, what):
    with open(os.environ["MOCK_LOG"], "a") as log:
        print(kind, what, file=log)
def guard(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        if arguments[1][0] not in ("127.0.0.1", "::1", "localhost"):
            record("connect", arguments[1])
            raise ConnectionRefusedError("mocked")
sys.addaudithook(guard)
import requests
real_send = requests.Session.send
def send(self, request, **options):
    if request.url.startswith("http://127.0.0.1:"):
        return real_send(self, request, **options)
    record("request", request.url)
    raise requests.exceptions.ConnectionError("mocked")
requests.Session.send = send
record("process", os.environ.get("HOME"))
"""

SESSIONS = """
import json, os, signal, threading, time
import joblib, psutil, ray  # imported first, as in a notebook
from flowcore.ray_session import ray_session

signal.signal(signal.SIGTERM, print)
before = dict(os.environ)
facts, is_over, default_starts = [], threading.Event(), []

def outlive_ray():
    is_over.wait()
    try:
        ray.put(1)
    except Exception:
        default_starts.append("refused")

for _ in range(2):
    with ray_session(cpus=1):
        home = ray.get(ray.remote(lambda: os.environ["HOME"]).remote())
        (leftover := threading.Thread(target=outlive_ray, daemon=True)).start()
        time.sleep(2)  # the head looks for its cloud just after it starts
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in family if process.status() != "zombie" for socket in process.net_connections()]
        facts.append({
            "worker_home": home,
            "driver_home": os.environ["HOME"],
            "token": os.environ["RAY_AUTH_TOKEN"],
            "addresses": sorted({end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}),
            "listeners": sum(socket.status == "LISTEN" for socket in sockets),
        })
    alive = psutil.wait_procs(family[1:], timeout=20)[1]
    facts[-1]["left"] = [process.cmdline() for process in alive if process.status() != "zombie"]
changed = sorted({name for name, _ in os.environ.items() ^ before.items()})
changed += ["SIGTERM"] * (signal.getsignal(signal.SIGTERM) is not print)
ray.init = lambda: default_starts.append("started")
is_over.set()
leftover.join()
print(json.dumps(dict(default_starts=default_starts, sessions=facts, changed=changed, running=ray.is_initialized())))
"""


CLUSTER = """
import json, os, subprocess, time
import psutil
from flowcore.local_cluster import local_cluster

with local_cluster() as cluster:
    def submit(**changes):
        command = ["ray", "job", "submit", "--", "printenv", "HOME"]
        return subprocess.run(command, env=os.environ | cluster.variables | changes, capture_output=True, text=True)

    facts = {"job": submit().stdout, "stranger": submit(RAY_AUTH_TOKEN="wrong").returncode}
    family = psutil.Process().children(recursive=True)
    sockets = []
    for process in family:
        try:
            sockets += process.net_connections()
        except psutil.NoSuchProcess:
            pass
    facts["addresses"] = sorted({end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end})
facts["left"] = [one.cmdline() for one in psutil.wait_procs(family, timeout=30)[1] if one.status() != "zombie"]
print(json.dumps(facts))
"""


FOR_ANOTHER_CLUSTER = {
    "RAY_AUTH_MODE": "disabled",
    "RAY_AUTH_TOKEN_PATH": "/absent/token",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
    "RAY_USAGE_STATS_ENABLED": "1",
    "RAY_REDIS_ADDRESS": "127.0.0.1:1",
    "RAY_TMPDIR": "/absent/" + "long" * 20,
    "RAY_TRAIN_V2_ENABLED": "0",
    "RAY_USE_TLS": "1",
}

THREADS = """
import os, sys, time
from concurrent.futures import ThreadPoolExecutor
import boaflow, joblib, ray, threadpoolctl  # some libraries set variables when they are imported
from flowcore.ray_session import ray_session

def task(number):
    with ray_session(cpus=2):
        time.sleep(2 * number)  # the other thread is done first
        return ray.get(ray.remote(runtime_env={"env_vars": {"A": "B"}})(lambda: 2 + 40 * number).remote())

def training(number):
    out = f"{sys.argv[2]}/{number}"
    return len(boaflow.train(out, model="paper", data=sys.argv[2] + "/set", epochs=1 + 20 * number, workers=1).losses)

def work(number):
    time.sleep(number)  # the second comes while Ray is starting
    return globals()[sys.argv[1]](number)

if sys.argv[1] == "training":
    boaflow.generate(sys.argv[2] + "/set", train=40, test=0, size="6x6")
    import boaflow.pipeline.training, torch._dynamo
before = dict(os.environ)
with ThreadPoolExecutor(2) as pool:
    print(list(pool.map(work, [0, 1])), sorted({name for name, _ in os.environ.items() ^ before.items()}))
"""


@pytest.fixture
def mocked(tmp_path, python):
    (tmp_path / "sitecustomize.py").write_text(MOCK)
    log = tmp_path / "mock.log"

    def run(code, **variables):
        path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
        variables = os.environ | {"PYTHONPATH": path, "MOCK_LOG": str(log)} | variables
        result = python("-c", textwrap.dedent(code), env=variables)
        assert result.returncode == 0, result.stderr
        return result, [line.split(" ", 1) for line in log.read_text().splitlines()]

    return run


def test_a_private_ray_stays_on_loopback_calls_nobody_and_leaves_nothing_whatever_the_shell_says(mocked):
    result, log = mocked(SESSIONS, **FOR_ANOTHER_CLUSTER)
    facts = json.loads(result.stdout)
    assert [entry for entry in log if entry[0] != "process"] == []
    assert len({home for _, home in log}) == 3, "the mock must reach both heads, each with a home of its own"
    for session in facts["sessions"]:
        assert session["listeners"] >= 3
        assert set(session["addresses"]) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        assert session["worker_home"] == session["driver_home"] == os.environ["HOME"]
        assert session["left"] == []
    assert len({session["token"] for session in facts["sessions"]}) == 2
    assert facts["changed"] == []
    assert not facts["running"]
    assert set(facts["default_starts"]) == {"refused"}
    assert result.stderr == ""


@pytest.mark.slow
def test_a_local_cluster_is_as_private_and_its_jobs_have_the_users_home(mocked):
    result, log = mocked(CLUSTER)
    facts = json.loads(result.stdout)
    assert [entry for entry in log if entry[0] != "process"] == []
    assert f"\n{os.environ['HOME']}\n" in facts["job"]
    assert facts["stranger"] != 0
    assert set(facts["addresses"]) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert facts["left"] == []


def test_the_bootstrap_file_is_what_stops_the_metadata_lookup(tmp_path, monkeypatch):
    from ray._common.usage import usage_lib

    lookups = []
    monkeypatch.setattr(usage_lib, "get_cloud_from_metadata_requests", lambda: lookups.append(1) or "mock")
    file = tmp_path / "ray_bootstrap_config.yaml"
    usage_lib.get_cluster_config_to_report(str(file))
    assert len(lookups) == 1
    file.write_text("{}")
    usage_lib.get_cluster_config_to_report(str(file))
    assert len(lookups) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
@pytest.mark.parametrize("work", ["task", "training"])
@pytest.mark.slow
def test_two_threads_share_a_ray_under_a_python_with_a_space_in_its_path_and_a_url_in_ray_address(tmp_path, work):
    (spaced := tmp_path / "My Projects").symlink_to(sys.prefix)
    python = spaced / Path(sys.executable).relative_to(sys.prefix)
    variables = os.environ | FOR_ANOTHER_CLUSTER | {"RAY_ADDRESS": "http://127.0.0.1:1"}
    done = subprocess.run(
        [python, "-c", THREADS, work, tmp_path], env=variables, capture_output=True, text=True, timeout=200
    )
    assert done.stdout == "[2, 42] []\n", done.stderr
    assert "RAY_ADDRESS is a URL, so this runs on this machine" in done.stderr


@pytest.mark.parametrize("address", ["127.0.0.1:1", "head"])
def test_a_head_that_is_not_there_is_named_at_once(monkeypatch, address):
    monkeypatch.setenv("RAY_ADDRESS", address)
    with pytest.raises(UserError, match=f"RAY_ADDRESS is '{address}', which cannot be joined"), ray_session():
        pass


def test_overrides_may_end_in_any_order(monkeypatch):
    monkeypatch.delenv("COLOUR", raising=False)
    first, second = environment(COLOUR="red"), environment(COLOUR="blue")
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert os.environ["COLOUR"] == "blue"
    second.__exit__(None, None, None)
    assert "COLOUR" not in os.environ
