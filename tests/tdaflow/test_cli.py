import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tdaflow.cli import main
from tdaflow.settings import StudySettings


@pytest.fixture
def corpus(essays, tmp_path):
    essays.to_csv(tmp_path / "corpus.csv", index=False)
    return tmp_path / "corpus.csv"


def test_importing_and_help_load_neither_torch_nor_ray(python):
    result = python("-X", "importtime", "-m", "tdaflow", "run", "--help")
    assert "--encoder" in result.stdout
    assert not {"torch", "ray", "numba"} & {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--label lable", "did you mean 'label'"),
        ("--classifier forest", "'forest'"),
        ("--folds 41", "lower --folds"),
        ("--limit 0", "`limit`"),
        ("--min-sentences 99", "no document can be used"),
        ("--max-sentences 20", "raise --max-sentences"),
        ("--group label", "2 groups for 10 folds"),
        ("--encoder ./no/such/model", "neither a folder nor a model"),
        ("--config job.yaml", "job.yaml: unknown setting 'grid.svm.gama'; did you mean 'gamma'"),
        ("job.yaml", "put quotes round a glob"),
        ("--nonsense", "unrecognized"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2_before_any_work(corpus, capsys, monkeypatch, options, message):
    monkeypatch.chdir(corpus.parent)
    Path("job.yaml").write_text("grid: {svm: {gama: 1}}")
    assert main(["run", str(corpus), "--out", "out", *options.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("out").exists()


def test_the_ted_job_is_the_default_study():
    job = Path(__file__).parents[2] / "jobs" / "ted-study.yaml"
    assert StudySettings.load(job, corpus="a", out="b") == StudySettings.load(corpus="a", out="b")


@pytest.mark.slow
def test_an_interrupted_run_fails_leaves_no_process_and_resumes(corpus, tmp_path, python):
    command = ["-m", "tdaflow", "run", corpus, "--out", tmp_path / "out", "--folds", "2", "--classifier", "logistic"]
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE, text=True) as run:
        while not list(tmp_path.glob("out/shards/clouds-*/*.parquet")):
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.05)
        helpers = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(signal.SIGINT)
        assert "interrupted" in run.communicate(timeout=60)[1]
    assert run.returncode == 130
    assert [one for one in psutil.wait_procs(helpers, timeout=20)[1] if one.status() != "zombie"] == []

    result = python(*command)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(("No. ", "Cannot tell "))
    assert all("%|" in line for line in result.stderr.splitlines() if line), "only progress bars"
    assert len(pd.read_parquet(tmp_path / "out" / "scores.parquet")) == 5 * 2
