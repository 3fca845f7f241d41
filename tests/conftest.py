import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from flowcore.ray_session import ray_session

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Tests never join a cluster that the developer happens to be pointed at.
os.environ.pop("RAY_ADDRESS", None)
os.environ.pop("RAY_API_SERVER_ADDRESS", None)
# Nor do they let an S3 client ask a metadata address who it is.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# A shell can start us with SIGINT ignored, and children would inherit that. A handler is reset in them.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

SEA = "whale coral tide harbour sailor reef anchor current dolphin island storm lighthouse"
LAW = "judge statute verdict appeal witness contract jury lawyer trial evidence court ruling"
FRAMES = ["The {} was near the {}.", "Nobody expected a {} after the {}!", "Is a {} really like a {}?"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        starts_its_own = hasattr(getattr(item, "module", None), "ray_session") or "ray_session" in item.path.name
        if starts_its_own or "private_ray" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.ray)


@pytest.fixture(scope="session")
def make_essays():
    """Made-up documents whose `label` is their topic, and whose `coin` is noise."""

    def make(count):
        random, rows = np.random.default_rng(0), []
        for number in range(count):
            topic, words = [("sea", SEA.split()), ("law", LAW.split())][number % 2]
            sentences = [random.choice(FRAMES).format(*random.choice(words, 2)) for _ in range(random.integers(15, 30))]
            rows.append({"id": f"{number:03}", "text": " ".join(sentences), "label": topic, "coin": random.random()})
        return pd.DataFrame(rows)

    return make


@pytest.fixture(scope="module")
def private_ray():
    """A running Ray, as a caller of the library might have."""
    with ray_session(cpus=2, gpus=0):
        yield


@pytest.fixture
def python():
    """Run a new interpreter to its end."""

    def run(*arguments, **options):
        return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)

    return run
