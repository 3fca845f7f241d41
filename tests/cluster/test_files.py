"""The job files and the cluster files."""

import json
import os
import re
import shlex
from importlib.resources import files
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml

from boaflow.cli import COMMANDS as BOAFLOW
from flowcore.cli import parse_arguments
from flowcore.errors import UserError
from tdaflow.cli import COMMANDS as TDAFLOW

ROOT = Path(__file__).parents[2]
*ACCOUNTS, RAY_JOB = yaml.safe_load_all((ROOT / "cluster" / "rayjob.yaml").read_text())
IMAGES_RAY = re.search("^ray==(.*)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]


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
    job = RAY_JOB["spec"]
    cluster = job["rayClusterSpec"]
    assert (cluster["authOptions"], cluster["rayVersion"]) == ({"mode": "token"}, IMAGES_RAY)
    assert cluster["enableInTreeAutoscaling"]
    assert all(group["minReplicas"] < group["maxReplicas"] for group in cluster["workerGroupSpecs"])
    assert settings_of(job["entrypoint"], lambda path: ROOT / path.removeprefix("/home/ray/")).out.startswith("s3://")


def test_each_pod_of_the_ray_job_is_valid_and_has_one_of_its_service_accounts():
    cluster = RAY_JOB["spec"]["rayClusterSpec"]
    pods = [group["template"] for group in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]]
    for resource in ACCOUNTS + [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}} | pod for pod in pods]:
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)
    assert {pod["spec"]["serviceAccountName"] for pod in pods} == {one["metadata"]["name"] for one in ACCOUNTS}


@pytest.mark.skipif("KUBERAY_CRD" not in os.environ, reason="set KUBERAY_CRD to KubeRay's ray.io_rayjobs.yaml")
def test_the_ray_job_fits_kuberays_schema():
    def closed(schema):
        """Kubernetes would drop an unknown field in silence."""
        if not isinstance(schema, dict):
            return schema
        is_record = schema.get("type") == "object" and "properties" in schema
        return {name: closed(part) for name, part in schema.items()} | (
            {"additionalProperties": False} if is_record else {}
        )

    versions = yaml.safe_load(Path(os.environ["KUBERAY_CRD"]).read_text())["spec"]["versions"]
    (schema,) = (version["schema"]["openAPIV3Schema"] for version in versions if version["name"] == "v1")
    jsonschema.validate(RAY_JOB, closed(schema))


def test_the_launcher_mounts_the_token_in_the_images_home_and_the_head_has_ssh():
    image, launcher = ((ROOT / "cluster" / name).read_text() for name in ("Dockerfile", "aws.yaml"))
    assert "~/.ray/auth_token" in yaml.safe_load(launcher)["file_mounts"]
    assert re.search("^ENV HOME=(.*)", image, re.MULTILINE)[1] == re.search("^WORKDIR (.*)", image, re.MULTILINE)[1]
    assert "openssh-client" in image
