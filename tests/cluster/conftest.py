import json
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from flowcore.local_cluster import local_cluster


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != "zombie"


class Running:
    """A command in a process of its own, which a test can watch and disturb."""

    def __init__(self, arguments, log, env):
        self.log, self.family = log, set()
        with log.open("w") as stream:
            command = [sys.executable, "-m", *map(str, arguments)]
            self.process = psutil.Popen(command, stdout=stream, stderr=stream, env=env, cwd=log.parent)

    def until(self, condition):
        while not (found := condition()):
            assert self.process.poll() is None, f"it ended too soon:\n{self.log.read_text()}"
            time.sleep(0.02)
        self.family |= set(self.process.children(recursive=True))
        return found

    def until_file(self, folder, pattern):
        return self.until(lambda: list(folder.glob(pattern)))

    def worker(self, title, parent=None):
        def find():
            with suppress(psutil.NoSuchProcess):
                return [one for one in (parent or self.process).children(True) if title in " ".join(one.cmdline())]

        return self.until(find)[-1]

    def ends_with(self, status):
        assert self.process.wait(300) == status, self.log.read_text()
        return self.log.read_text()

    def survivors(self, seconds=15):
        deadline = time.monotonic() + seconds
        while (alive := list(filter(_is_alive, self.family))) and time.monotonic() < deadline:
            time.sleep(0.1)
        return alive


@pytest.fixture(scope="session")
def launch(tmp_path_factory):
    """Start a command, on a private Ray of its own unless it is given a cluster."""
    started = []

    def start(*arguments, cluster=None, **variables):
        env = os.environ | (cluster.variables if cluster else {"RAY_ADDRESS": "local"}) | variables
        started.append(Running(arguments, tmp_path_factory.mktemp("command") / "log", env))
        return started[-1]

    yield start
    for one in started:
        if one.process.poll() is None:
            one.process.kill()


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(nodes=2, cpus=1) as started:
        yield started


@pytest.fixture(scope="session")
def seaweedfs():
    """The command that starts a real S3 server, given its folder, its address and its eight ports."""
    if not (program := shutil.which("weed") or shutil.which("weed", path=Path(sys.prefix, "seaweedfs", "bin"))):
        pytest.skip("needs SeaweedFS: put `weed` on the PATH, or install micromamba and run `make setup` again")

    def command(folder, address, ports):
        names = [f"{server}.port{kind}" for server in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        options = "-s3 -s3.port.iceberg=0 -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=30"
        options += " -volume.minFreeSpace=0 -master.raftHashicorp -master.electionTimeout=1s"
        listening = [f"-ip={address}", f"-ip.bind={address}", *map("-{}={}".format, names, ports, strict=True)]
        return [program, "server", f"-dir={folder}", *options.split(), *listening]

    return command


@pytest.fixture(scope="session")
def record():
    return lambda folder: json.loads(Path(folder, "run.json").read_text())


@pytest.fixture(scope="session")
def assert_same_results(record):
    def check(folder, expected):
        assert record(folder)["status"] == "finished"
        assert record(folder)["files"] == record(expected)["files"]
        assert not [file for pattern in ("*.unfinished", ".*.running", "scratch") for file in folder.rglob(pattern)]
        for file in expected.glob("*.parquet"):
            tables = (
                pd.read_parquet(one / file.name).drop(columns="seconds", errors="ignore") for one in (folder, expected)
            )
            pd.testing.assert_frame_equal(*(table.map(_comparable) for table in tables), obj=file.name, atol=1e-6)
        for file in expected.glob("model.safetensors"):
            assert (folder / file.name).read_bytes() == file.read_bytes()

    return check


def _comparable(cell):
    """pandas compares nested arrays slowly, if at all. A list of numbers goes by a weighted sum."""
    if not hasattr(cell, "dtype") or not cell.ndim:
        return cell
    if cell.dtype == object:
        return repr([one.tolist() if hasattr(one, "tolist") else one for one in cell])
    return float(cell.astype(float) @ (1 + np.arange(len(cell)) % 7))


@pytest.fixture(scope="session")
def corpus(make_essays, tmp_path_factory):
    file = tmp_path_factory.mktemp("corpus") / "essays.csv"
    make_essays(210).to_csv(file, index=False)
    return file


@pytest.fixture(scope="session")
def commands(corpus, launch, tmp_path_factory):
    """Each command without its --out, and the folder of an undisturbed local run of it."""
    folder = tmp_path_factory.mktemp("undisturbed")
    lines = {
        "study": f"tdaflow run {corpus} --folds 3",
        "generate": "boaflow generate --train 2400 --test 100 --size 12x12 --size 120x120 --max-intents 200",
        "long set": "boaflow generate --train 4000 --test 0 --size 120x120 --max-intents 0",
        "small set": "boaflow generate --train 300 --test 0 --size 8x8 --size 10x6",
        "train": f"boaflow train --model paper --data {folder / 'small-set'} --epochs 60 --workers 2",
        "ablate": "boaflow ablate --size 20 --size 150 --size-samples 8 --density 0.5 --concept-samples 200",
    }

    def get(name):
        if name == "train":
            get("small set")
        if not (out := folder / name.replace(" ", "-")).exists():
            launch(*lines[name].split(), "--out", out).ends_with(0)
        return lines[name].split(), out

    return get
