"""The private start-up. Every HTTP request of Ray's processes goes to a mock, never to its real address."""

import json
import os
import textwrap

import pytest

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
import json, os, time
import psutil, ray  # imported first, as in a notebook
from flowcore.ray_session import ray_session

before = dict(os.environ)
facts = []
for _ in range(2):
    with ray_session(cpus=1):
        home = ray.get(ray.remote(lambda: os.environ["HOME"]).remote())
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
changed = [name for name in ("HOME", "RAY_AUTH_TOKEN", "RAY_AUTH_MODE") if os.environ.get(name) != before.get(name)]
print(json.dumps({"sessions": facts, "changed": changed, "running": ray.is_initialized()}))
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


@pytest.fixture
def mocked(tmp_path, python):
    (tmp_path / "sitecustomize.py").write_text(MOCK)
    log = tmp_path / "mock.log"

    def run(code):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "MOCK_LOG": str(log)}
        result = python("-c", textwrap.dedent(code), env=environment)
        assert result.returncode == 0, result.stderr
        return result, [line.split(" ", 1) for line in log.read_text().splitlines()]

    return run


def test_a_private_ray_stays_on_loopback_calls_nobody_and_leaves_nothing(mocked):
    result, log = mocked(SESSIONS)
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
    assert result.stderr == ""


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


def test_a_cluster_named_by_ray_address_is_joined_as_it_is(monkeypatch):
    import ray

    from flowcore.ray_session import ray_session

    calls = []
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    monkeypatch.setattr(ray, "init", lambda **options: calls.append(options))
    with ray_session():
        assert [call["address"] for call in calls] == ["127.0.0.1:1"]
        assert "runtime_env" not in calls[0], "it would clash with a submitted job's"
