"""Edits to a copy of the source: what docs/architecture.md promises of adding to it, and of changing it."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from flowcore.digests import digest

ROOT = Path(__file__).parents[1]
PACKAGES = ("boaflow", "flowcore", "tdaflow")


@pytest.fixture
def copy(tmp_path):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("shipped"))
    return tmp_path


@pytest.fixture
def in_copy(copy, python):
    def run(*arguments):
        done = python(*arguments, cwd=copy, env=os.environ | {"PYTHONPATH": str(copy)})
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_digests_tell_apart_what_concatenation_would_not():
    parts = [(["ab", "c"],), (["a", "bc"],), (b"a", b"b"), (b"ab",), (np.zeros((2, 3)),), (np.zeros((3, 2)),)]
    assert len({digest(*part) for part in parts}) == len(parts)


@pytest.mark.parametrize("imported", ["statistics", "delimited"])
def test_a_code_version_follows_what_the_code_imports_and_nothing_else(copy, in_copy, imported):
    names = ["tdaflow.evaluation", "tdaflow.encoders", "tdaflow.topology.diagram_rows"]
    code = f"from flowcore.digests import code_version; print(*map(code_version, {names}))"
    before = in_copy("-c", code).split()
    edit(copy / f"flowcore/{imported}.py", "\ndef ", "\nCHANGED = 1\ndef ")
    assert [old != new for old, new in zip(before, in_copy("-c", code).split(), strict=True)] == [True, False, False]


def test_only_one_module_uses_rays_private_parts_and_none_uses_mocks():
    private = re.compile(r"\bray\._|ray\.cluster_utils|ray\.train\.v2|unittest")
    users = [file.name for name in PACKAGES for file in (ROOT / name).rglob("*.py") if private.search(file.read_text())]
    assert users == ["ray_internals.py"]


ADDITIONS = {
    "tdaflow/evaluation/blocks/width.py": (
        "def measure(clouds):\n    return [[cloud.std()] for cloud in clouds]",
        "tdaflow/evaluation/blocks/__init__.py",
        "BLOCKS = {",
        '"width": Block("width of the cloud", "width", "cloud"),',
    ),
    "tdaflow/topology/bar_count.py": (
        "import numpy\ndef count(bars):\n    return numpy.bincount(bars.owners, minlength=bars.diagrams)[:, None] / 1",
        "tdaflow/topology/vectorisers.py",
        "VECTORISERS = {",
        '"count": Vectoriser("tdaflow.topology.bar_count:count", ()),',
    ),
    "tdaflow/evaluation/classifiers/linear.py": (
        "import numpy\ndef linear(train, targets, test, seed, scale):\n"
        "    return numpy.array([one * test @ train.T @ (targets - targets.mean(0)) for one in scale])",
        "tdaflow/evaluation/classifiers/__init__.py",
        "CLASSIFIERS = {",
        '"linear": Classifier("Nearest mean", "linear:linear", {"scale": [1.0, 2.0]}),',
    ),
}


@pytest.mark.slow
def test_a_block_a_vectoriser_and_a_classifier_are_a_file_and_a_line_each_and_an_edit_redoes_their_work(copy, in_copy):
    for file, (code, registry, opening, line) in ADDITIONS.items():
        (copy / file).write_text(code)
        edit(copy / registry, opening, opening + line)
    assert {"width,", "count,", "linear,"} <= set(in_copy("-m", "tdaflow", "run", "--help").split())
    random = np.random.default_rng(0)
    clouds = [random.normal(scale=1 + 3 * (number % 2), size=(20, 3)).tolist() for number in range(24)]
    pd.DataFrame({"id": range(24), "label": [0, 1] * 12, "vector": clouds}).to_parquet(copy / "a.parquet")
    options = "--baseline width --vectoriser count --classifier linear --folds 2 --no-controls"
    command = ["-m", "tdaflow", "run", "a.parquet", "--out", "out", *options.split()]
    assert "width of the cloud, the classifiers have an accuracy of 1.000" in in_copy(*command)
    assert "Nearest mean" in (copy / "out/report.html").read_text()

    predictor = (copy / "out/predictor.safetensors").read_bytes()
    edit(copy / "tdaflow/evaluation/predictor/weights.py", "geomspace(0.01, 100, 17)", "geomspace(500, 900, 2)")
    edit(copy / "tdaflow/evaluation/blocks/width.py", "cloud.std()", "float(len(cloud))")
    assert "classifiers have an accuracy of 0.500" in in_copy(*command)
    assert (copy / "out/predictor.safetensors").read_bytes() != predictor
    assert "diagrams" not in json.loads((copy / "out/run.json").read_text())["nodes"]
