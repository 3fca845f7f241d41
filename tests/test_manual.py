"""The commands that the manual shows. Its Python examples run as doctests."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import boaflow
from boaflow import cli as boaflow_cli
from flowcore.cli import parse_arguments
from tdaflow import cli as tdaflow_cli

ROOT = Path(__file__).parents[1]
PROGRAMS = {"boaflow": boaflow_cli, "tdaflow": tdaflow_cli}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"), key=lambda page: (page.stem != "tdaflow", page.stem))]
SHELL = "".join(block for page in PAGES for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
COMMANDS = re.findall(r"^(?:tda|boa)flow .*", SHELL, re.MULTILINE)
# The real sizes would take hours.
SMALLER = {
    "run": "--folds 2 --classifier logistic",
    "generate": "--train 2 --test 0",
    "train": "--epochs 1",
    "ablate": "--size 20 --size-samples 2 --density 0.3 --density-samples 2 --concept-samples 9",
    "evaluate": "--repeats 2",
}


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_has_only_options_that_exist(line, monkeypatch):
    monkeypatch.chdir(ROOT)
    program, *words = shlex.split(line, comments=True)
    command, options = parse_arguments(program, "", PROGRAMS[program].COMMANDS, words)
    assert command.settings.load(**options).model_fields_set or command.name == "demo"


def test_links_lead_to_files():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.usefixtures("private_ray")
def test_the_commands_run_on_small_files_of_their_names(make_essays, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "jobs", "jobs")
    essays, random = (
        make_essays(24).assign(stars=[1, 5] * 12, author=list("abcdef") * 4, year=[2023] * 16 + [2024] * 8),
        np.random.default_rng(0),
    )
    essays.to_csv("reviews.csv")
    essays[:3].to_csv("new.csv")
    answers = {"human": essays["text"][::2].tolist(), "machine": essays["text"][1::2].tolist()}
    Path("answers.json").write_text(json.dumps(answers))
    Path("speeches").mkdir()
    for row in essays[:5].itertuples():
        Path("speeches", f"{row.id}.txt").write_text(row.text)
    for name in ("context", "zoo", "big", "huge"):
        boaflow.write_context(boaflow.random_context(30, 14), f"{name}.cxt")
    iris = load_iris(as_frame=True)
    flowers = iris.data.rename(columns=lambda title: title.removesuffix(" (cm)"))
    flowers.assign(species=iris.target_names[iris.target]).to_csv("flowers.csv", index=False)
    animals = boaflow.Context(boaflow.random_context(32, 15).to_array(), None, [*range(14), "flies"])
    boaflow.write_context(animals, "zoo-later.cxt")
    np.savetxt("SPECT.train", random.random((30, 14)) < 0.3, "%d", ",")
    Path("papers.csv").write_text("".join(f"a{one},{k}\n" for k in range(110) for one in random.choice(40, 2, False)))
    Path("years.json").write_text(json.dumps({paper: 2015 + (paper >= 80) for paper in range(110)}))
    for line in COMMANDS:
        program, name, *words = shlex.split(line, comments=True)
        if name != "demo" and "TED_FOLDER" not in words:  # those need their real data
            assert PROGRAMS[program].main([name, *words, *SMALLER.get(name, "").split()]) == 0, line
