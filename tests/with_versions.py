"""Run a short set of tests in fresh environments with other versions of the libraries.

    python tests/with_versions.py            # both ends: "oldest", and the Ray in constraints.txt
    python tests/with_versions.py oldest     # every lower bound of pyproject.toml, exactly
    python tests/with_versions.py 2.59.0     # this Ray, with the other versions of constraints.txt

The environments have the Python that runs this script.
"""

import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
TESTS = [
    "tests/flowcore/test_ray_session.py",  # that a private Ray stays private
    "tests/flowcore/test_stage.py",
    "tests/test_format_1.py",
    "tests/tdaflow/test_encoders.py",
    "tests/tdaflow/test_corpus.py",
    "tests/tdaflow/test_in_memory.py",
    "tests/cluster/test_jobs.py::test_a_submitted_study_works_on_both_nodes_and_equals_the_local_one",
    "tests/cluster/test_jobs.py::test_submitted_training_has_a_worker_on_each_node_and_gives_the_local_weights",
    "tests/cluster/test_jobs.py::test_a_folder_that_would_be_lost_with_the_job_is_refused",
    "tests/cluster/test_jobs.py::test_a_need_that_the_cluster_can_never_meet_is_refused_before_any_work",
    "tests/cluster/test_autoscaler.py::test_a_demand_past_the_autoscalers_limit_is_refused_soon",
    "tests/cluster/test_autoscaler.py::test_waiting_jobs_have_more_nodes_added",
    "tests/cluster/test_object_store.py::test_a_run_finishes_with_credentials_in_its_uri_and_keeps_none",
]


def lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["use"]
    return [re.sub(r"(\[.*\])?>=([\w.]+).*", r"==\2", one) for one in requirements if ">=" in one]


def passes(pins):
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True, symlinks=True)
        (constraints := Path(folder, "constraints.txt")).write_text("\n".join(pins))
        python = Path(folder, "bin", "python")
        install = [python, "-m", "pip", "install", "--quiet", "--constraint", constraints, "--editable", ".[dev]"]
        test = [python, "-m", "pytest", "-m", "slow or not slow", "-rs", *TESTS]
        return all(subprocess.call(command, cwd=ROOT) == 0 for command in (install, test))


def main(wanted):
    current = (ROOT / "constraints.txt").read_text().splitlines()
    (newest,) = (pin.removeprefix("ray==") for pin in current if pin.startswith("ray=="))
    results = {}
    for version in wanted or ["oldest", newest]:
        with_that_ray = [f"ray=={version}" if pin.startswith("ray==") else pin for pin in current]
        results[version] = passes(lower_bounds() if version == "oldest" else with_that_ray)
    for version, has_passed in results.items():
        print(f"{version}: {'passed' if has_passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
