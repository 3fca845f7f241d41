import json
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest

import boaflow
from boaflow.cli import main
from boaflow.contexts.formats import FORMAT_OF_SUFFIX, FORMATS

POND = boaflow.Context([[1, 0], [1, 1], [0, 0]], ["duck", '=swan, "mute"', "frog"], ["flies", "white"])


@pytest.fixture(autouse=True)
def pond(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boaflow.write_context(POND, "pond.cxt")


@pytest.fixture
def output(capsys):
    def run(command):
        assert main(command.split()) == 0
        return capsys.readouterr().out

    return run


def test_a_small_context_is_answered_without_ray_torch_or_pandas(python):
    for options, lines in ((["--count"], 1), ([], 3)):
        result = python("-X", "importtime", "-m", "boaflow", "concepts", "pond.cxt", *options)
        assert len(result.stdout.splitlines()) == lines
        assert not {"torch", "ray", "pandas"} & {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_help_lists_the_registries_without_loading_numba(python):
    result = python("-X", "importtime", "-m", "boaflow", "concepts", "--help")
    assert all(name in result.stdout for name in [*FORMATS, *FORMAT_OF_SUFFIX])
    assert not {"torch", "ray", "numba"} & {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_answers_on_the_terminal(output):
    assert output("concepts pond.cxt --count") == "3\n"
    assert output("concepts pond.cxt --estimate") == "3 (exact)\n"
    assert (
        output("concepts pond.cxt --min-support 2").splitlines()[1] == '{duck, "=swan, \\"mute\\""}\t{flies}\tsupport 2'
    )
    assert output("concepts pond.cxt --maximal") == '{"=swan, \\"mute\\""}\t{flies, white}\tsupport 1\n'
    assert output("concepts pond.cxt --min-size 1 --max-size 1 --count") == "1\n"
    assert output("implications pond.cxt") == "{white} -> {flies}\tsupport 1\n"
    assert output("implications pond.cxt --min-support 2") == ""
    Path("shop.basket").write_text("m,b\nb,u,j\nm,b,u\nc,m\nb\nm,b,j,u\n")
    assert "{m} -> {b}\tsupport 3\tconfidence 0.75\tlift 0.9\n" in output("rules shop.basket")
    assert output("rules pond.cxt --min-confidence 0.6") == "{} -> {flies}\tsupport 2\tconfidence 0.6667\tlift 1\n"


@pytest.mark.parametrize(
    ("context", "concepts", "implications"),
    [
        (boaflow.Context([[1, 0]], ["one object"], ["has legs", "can fly"]), 2, "{} -> {has legs}\tsupport 1\n"),
        (boaflow.Context([[1], [0]], ["a b", "c"], ["one attribute"]), 2, ""),
        (boaflow.Context(np.zeros((2, 0)), "ab"), 1, ""),
        (boaflow.Context(np.zeros((0, 1)), None, ["a b"]), 1, "{} -> {a b}\tsupport 0\tvacuous\n"),
        (boaflow.Context([]), 1, ""),
    ],
)
def test_contexts_with_one_line_or_none(output, context, concepts, implications):
    boaflow.write_context(context, "a.cxt")
    assert output("concepts a.cxt --count") == f"{concepts}\n"
    assert len(output("concepts a.cxt").splitlines()) == concepts
    assert output("implications a.cxt") == implications
    output("implications a.cxt --out basis.parquet")
    assert len(pd.read_parquet("basis.parquet")) == len(implications.splitlines())
    assert len(output("rules a.cxt --min-support 0").splitlines()) == concepts - 1
    assert output("lattice a.cxt --out lattice").startswith(f"The lattice has {concepts} concept")
    assert main(["embed", "a.cxt", "--out", "out"]) == (2 if 0 in context.shape else 0)


def test_no_cell_of_a_csv_file_is_a_formula(output):
    boaflow.write_context(boaflow.Context([[1, 1], [1, 0]], ["=1+1", "-2"], ["@a", "+b"]), "a.cxt")
    for command in (
        "concepts a.cxt --out",
        "concepts a.cxt --co-intent",
        "implications a.cxt --out",
        "rules a.cxt --out",
        "convert a.cxt --out",
    ):
        output(f"{command} out.csv")
        cells = pd.read_csv("out.csv", header=None, dtype=str).to_numpy().ravel()
        assert any("@a" in cell for cell in cells)
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_answers_in_files(output, tmp_path):
    expected = [
        {"extent": list(extent), "intent": list(intent), "support": len(extent)}
        for extent, intent in boaflow.concepts(POND)
    ]
    for suffix in ("jsonl", "parquet", "csv"):
        output(f"concepts pond.cxt --out concepts.{suffix}")
    assert list(map(json.loads, (tmp_path / "concepts.jsonl").read_text().splitlines())) == expected
    assert pq.read_table("concepts.parquet").to_pylist() == expected
    assert pd.read_csv("concepts.csv")["intent"].tolist() == ["{}", "{flies}", "{flies, white}"]
    assert output("concepts pond.cxt --co-intent pairs.csv") == "3\n"
    np.testing.assert_allclose(pd.read_csv("pairs.csv", index_col=0), [[1, 2 / 3], [2 / 3, 1]])
    output("convert pond.cxt --out pond.csv")
    assert boaflow.read_context("pond.csv") == POND


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_rules_and_implications_have_their_measures_in_every_format(output, suffix):
    context = boaflow.random_context(12, 7)
    boaflow.write_context(context, "a.cxt")
    read = {"jsonl": partial(pd.read_json, lines=True), "csv": pd.read_csv, "parquet": pd.read_parquet}[suffix]
    output(f"rules a.cxt --out rules.{suffix}")
    np.testing.assert_allclose(read(f"rules.{suffix}").iloc[:, 2:], boaflow.association_rules(context).iloc[:, 2:])
    output(f"implications a.cxt --out basis.{suffix}")
    expected = [[one.support, one.is_vacuous] for one in boaflow.canonical_basis(context)]
    assert read(f"basis.{suffix}")[["support", "vacuous"]].to_numpy().tolist() == expected
    assert {is_vacuous for _, is_vacuous in expected} == {True, False}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("concepts missing.cxt", "missing.cxt: no such file"),
        ("concepts pond.cxt --count --estimate", "choose one"),
        ("concepts pond.cxt --out a.xlsx", "a.xlsx: cannot write"),
        ("convert pond.cxt --out ./pond.cxt", "is the input"),
        ("concepts hopeless.cxt --count", "--max-concepts"),
        ("concepts hopeless.cxt --out all.txt", "--max-concepts"),
        ("concepts pond.cxt --count --max-concepts 2", "at least 3 concepts"),
        ("concepts pond.cxt --co-intent a.csv --max-concepts 2", "at least 3 concepts"),
        ("concepts pond.cxt --out a.txt --max-concepts 2", "at least 3 concepts"),
        ("implications pond.cxt --max-concepts 2", "at least 3 concepts"),
        ("concepts pond.cxt --co-intent a.csv --out ./a.csv", "two outputs"),
        ("concepts pond.cxt --maximal --estimate", "only with a list or --count"),
        ("concepts pond.cxt --min-size 3 --max-size 2", "mend one"),
        ("rules pond.cxt --min-confidence 80", "min_confidence"),
        ("rules hopeless.cxt --out all.txt", "higher --min-support"),
        ("lattice pond.cxt --out out --by size", "choose from 'stability', 'delta'"),
        ("lattice pond.cxt --out out --top 0", "`top`"),
        ("generate --out set --generator latnt", "did you mean 'latent'"),
        ("generate --out set --size 20", "such as 20x30"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2_and_writes_nothing(capsys, tmp_path, command, message):
    boaflow.write_context(1 - np.eye(80), "hopeless.cxt")
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert sorted(file.name for file in tmp_path.iterdir()) == ["hopeless.cxt", "pond.cxt"]


@pytest.mark.slow
def test_an_interrupted_count_fails_leaves_no_process_and_resumes(tmp_path, python):
    context = boaflow.random_context(330, 330)
    boaflow.write_context(context, "large.cxt")
    command = ["-m", "boaflow", "concepts", "large.cxt", "--count", "--work", "work"]
    with subprocess.Popen(
        [sys.executable, *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not list(tmp_path.glob("work/shards/*/*.parquet")):
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.02)
        helpers = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(signal.SIGINT)
        assert run.communicate(timeout=60)[0] == b""
    assert run.returncode == 130
    assert [one for one in psutil.wait_procs(helpers, timeout=20)[1] if one.status() != "zombie"] == []
    resumed = python(*command)
    assert resumed.stdout == f"{boaflow.count_concepts(context)}\n"
    assert "kept" in resumed.stderr
