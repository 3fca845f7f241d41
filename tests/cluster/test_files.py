"""The job files and the cluster files."""

import json
import re
import shlex
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import ray
import yaml

from boaflow.cli import COMMANDS as BOAFLOW
from flowcore.cli import parse_arguments
from flowcore.errors import UserError
from tdaflow.cli import COMMANDS as TDAFLOW

ROOT = Path(__file__).parents[2]


def settings_of(line, config):
    program, *words = shlex.split(line)
    command, options = parse_arguments(program, "", {"tdaflow": TDAFLOW, "boaflow": BOAFLOW}[program], words)
    return command.settings.load(**options | {"config": config(options["config"])})


@pytest.mark.parametrize("job", sorted(ROOT.glob("jobs/*.yaml")), ids=lambda job: job.stem)
def test_a_job_file_suits_the_command_in_its_comment_and_a_misspelt_key_is_named(job, tmp_path):
    line = re.search(r"^#   (\w+flow .*)", job.read_text().replace("\\\n#", ""), re.MULTILINE)[1]
    key = next(iter(yaml.safe_load(job.read_text())))
    assert f"--config jobs/{job.name}" in line
    assert key in settings_of(line, ROOT.joinpath).model_fields_set
    (tmp_path / job.name).write_text(job.read_text().replace(f"\n{key}:", f"\n{key}x:"))
    with pytest.raises(UserError, match=f"unknown setting '{key}x'; did you mean '{key}'"):
        settings_of(line, lambda _: tmp_path / job.name)


def test_the_launcher_file_fits_rays_schema_and_opens_nothing():
    launcher = yaml.safe_load((ROOT / "cluster" / "aws.yaml").read_text())
    jsonschema.validate(launcher, json.loads((files("ray.autoscaler") / "ray-schema.json").read_text()))
    for kind in launcher["available_node_types"].values():
        (interface,) = kind["node_config"]["NetworkInterfaces"]
        assert interface["Groups"]
        assert interface["AssociatePublicIpAddress"] is False
    assert launcher["setup_commands"] == []
    assert "--dashboard-host=127.0.0.1" in launcher["head_start_ray_commands"][-1]
    assert "--env RAY_AUTH_MODE=token" in launcher["docker"]["run_options"]


def test_the_ray_job_wants_a_token_scales_and_runs_a_real_command():
    job = yaml.safe_load((ROOT / "cluster" / "rayjob.yaml").read_text())["spec"]
    cluster = job["rayClusterSpec"]
    assert (cluster["authOptions"], cluster["rayVersion"]) == ({"mode": "token"}, ray.__version__)
    assert cluster["enableInTreeAutoscaling"]
    assert all(group["minReplicas"] < group["maxReplicas"] for group in cluster["workerGroupSpecs"])
    assert settings_of(job["entrypoint"], lambda path: ROOT / path.removeprefix("/home/ray/")).out.startswith("s3://")
