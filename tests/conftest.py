import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from flowcore.ray_session import ray_session

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Tests never join a cluster that the developer happens to be pointed at.
os.environ.pop("RAY_ADDRESS", None)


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
