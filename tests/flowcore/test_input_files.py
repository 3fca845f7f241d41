"""Odd names, odd settings and files past the limits each get one line."""

import gzip
import json
import os
import sys

import pytest

from boaflow.cli import main
from flowcore import input_files
from flowcore.errors import UserError
from flowcore.input_files import read_lines, read_text
from flowcore.location import Location
from flowcore.run_folder import open_run
from flowcore.settings import Settings

CXT = "B\n\n1\n1\n\na\nb\nX\n"
UNDER_A_CAP = (
    "import importlib, resource, sys; resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30));"
    "sys.exit(importlib.import_module(sys.argv[1] + '.cli').main(sys.argv[2:]))"
)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
@pytest.mark.parametrize(("command", "name"), [("boaflow concepts", "a.cxt.gz"), ("tdaflow features", "a.csv.gz")])
def test_a_small_file_that_unpacks_to_4_gib_is_refused_within_2_gib(tmp_path, python, command, name):
    (tmp_path / name).write_bytes(gzip.compress(b"0,1\n" * (1 << 22)) * 256)
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each would reserve address space
    done = python("-c", UNDER_A_CAP, *command.split(), tmp_path / name, "--out", tmp_path / "out.txt", env=one_thread)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "unpack to over 1 GiB" in done.stderr


def test_only_a_file_that_is_read_whole_has_a_limit_on_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(input_files, "MOST_BYTES", 5000)
    monkeypatch.setattr(input_files, "_PROBED_BYTES", 1000)
    lines = [f"{number**7}\n" for number in range(2000)]
    for name, content in [("a.txt", "".join(lines).encode()), ("a.txt.gz", gzip.compress("".join(lines).encode()))]:
        (tmp_path / name).write_bytes(content)
        assert list(read_lines(Location.of(tmp_path / name))) == lines
        with pytest.raises(UserError, match="the limit for such a file"):
            read_text(Location.of(tmp_path / name))
    (tmp_path / "b.gz").write_bytes(gzip.compress(b"\n" * 10_000))
    with pytest.raises(UserError, match="unpack to over"):
        next(read_lines(Location.of(tmp_path / "b.gz")))


@pytest.mark.parametrize("line", [1, 2, 5000])
def test_the_line_that_is_not_utf8_is_named(tmp_path, line):
    (tmp_path / "a.txt").write_bytes("é é\n".encode() * (line - 1) + b"caf\xe9 \n" + b"more\n" * 5000)
    with pytest.raises(UserError, match=f"line {line}: not UTF-8 text; .*--encoding"):
        read_text(Location.of(tmp_path / "a.txt"))


def test_a_name_with_a_tilde_is_read_and_one_that_is_not_utf8_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~$p.cxt").write_text(CXT)
    assert read_text(Location.of("~$p.cxt")) == CXT
    if sys.platform == "linux":
        (tmp_path / os.fsdecode(b"caf\xe9.cxt")).write_text(CXT)
        for use in (lambda: Location.of(os.fsdecode(b"caf\xe9.cxt")), Location.of(tmp_path).files):
            with pytest.raises(UserError, match=r"caf\\xe9.cxt: its name is not UTF-8; rename it"):
                use()


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("seed: 2024-13-45", "month must be in 1..12"),
        ("seed: " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("seed: " + "9" * 20, "`seed` is too large"),
        ("min_support: " + "9" * 20, "`min_support` is too large"),
        ("seed: " + "9" * 5000, "YAML cannot read"),
        ("seed: [&a0 [x, x], " + ", ".join(f"&a{k + 1} [*a{k}, *a{k}]" for k in range(60)) + "]", "`seed` is"),
    ],
    ids=lambda value: value[:20],
)
def test_an_odd_setting_gets_one_line(tmp_path, capsys, job, message):
    (tmp_path / "job.yaml").write_text(job)
    assert main(["concepts", "a.cxt", "--config", str(tmp_path / "job.yaml")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_record_that_lacks_any_field_opens_or_gets_one_line(tmp_path):
    with open_run(tmp_path, "test", Settings(), ["a.txt"]) as run:
        run.draft("a.txt").write_bytes(b"a")
    record, refused = json.loads((tmp_path / "run.json").read_text()), set()
    for field in record:
        for damaged in ({name: one for name, one in record.items() if name != field}, record | {field: [0.5]}):
            (tmp_path / "run.json").write_text(json.dumps(damaged))
            try:
                with open_run(tmp_path, "test", Settings(), ["a.txt"]) as run:
                    run.draft("a.txt").write_bytes(b"a")
            except UserError:
                refused.add(field)
    assert refused == {"product", "format_version", "command", "status", "files", "checksums"}
