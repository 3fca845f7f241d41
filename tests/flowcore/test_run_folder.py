import json
import signal

import pandas as pd
import pyarrow as pa
import pytest

from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.parquet import write_parquet
from flowcore.record import finished_result
from flowcore.result_files import ResultFiles
from flowcore.run_folder import open_run
from flowcore.settings import Settings


class Seeded(Settings):
    seed: int = 7
    source: str = ""


def rows(*keys):
    return pa.table({"key": list(keys), "value": [key.upper() for key in keys]})


def test_a_finished_run_records_itself_and_drops_only_its_own_outdated_results(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with open_run(tmp_path, "flow run", Seeded(), ["old.parquet"]) as run:
        run.write_table("old.parquet", rows("a"))
    with open_run(tmp_path, "flow run", Seeded(), ["new.parquet"]) as run, run.timed("work"):
        run.write_table("new.parquet", rows("a"))
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["status"], record["seed"], record["format_version"]) == ("finished", 7, 2)
    assert list(record["seconds"]) == ["work"]
    assert sorted(file.name for file in tmp_path.glob("[!.]*")) == ["new.parquet", "notes.txt", "run.json"]


def finish(folder, **tables):
    with open_run(folder, "flow run", Seeded(), tables) as run:
        for name, table in tables.items():
            run.write_table(name, table)


def interrupt(folder, **tables):
    with pytest.raises(KeyboardInterrupt), open_run(folder, "flow run", Seeded(seed=8), tables) as run:  # noqa: PT012
        for name, table in tables.items():
            run.write_table(name, table)
        raise KeyboardInterrupt


def test_an_interrupted_run_replaces_no_result_and_no_command_reads_the_folder(tmp_path):
    finish(tmp_path, a=rows("old"))
    assert finished_result(Location.of(tmp_path), "a", "flow run").is_file()
    interrupt(tmp_path, a=rows("new"), b=rows("new"))
    assert pd.read_parquet(tmp_path / "a")["key"].tolist() == ["old"]
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["status"], record["files"], record["seed"], record["previous"]["seed"]) == (
        "unfinished",
        ["a"],
        8,
        7,
    )
    with pytest.raises(UserError, match="has not finished"):
        finished_result(Location.of(tmp_path), "a", "flow run")


@pytest.mark.parametrize("earlier", [finish, interrupt])
def test_a_file_that_the_user_saves_between_runs_is_neither_removed_nor_replaced(tmp_path, earlier):
    earlier(tmp_path, a=rows("a"), b=rows("b"))
    (tmp_path / "b").write_text("mine")
    with pytest.raises(UserError, match=r"holds a `b` that .*; move it"):
        finish(tmp_path, a=rows("a"), b=rows("b"))
    finish(tmp_path, a=rows("a"))
    assert (tmp_path / "b").read_text() == "mine"


def test_a_file_that_the_user_saves_during_a_run_is_not_replaced(tmp_path):
    def run_and_save():
        with open_run(tmp_path, "flow run", Seeded(), ["a"]) as run:
            run.write_table("a", rows("a"))
            (tmp_path / "a").write_text("mine")

    with pytest.raises(UserError, match="`a` that no run wrote"):
        run_and_save()
    assert (tmp_path / "a").read_text() == "mine"


@pytest.mark.parametrize("mine", ["notes.txt", "part-00000.parquet", "part-00007.parquet"])
def test_a_result_can_change_between_a_file_and_parts_but_a_users_file_among_the_parts_stays(tmp_path, mine):
    def in_parts(count):
        with open_run(tmp_path, "flow run", Seeded(), ["a"]) as run:
            run.drafts["a"] = [run.scratch / str(number) for number in range(count)]
            for draft in run.drafts["a"]:
                write_parquet(draft, rows("").schema, [rows(draft.name)])
        return pd.read_parquet(tmp_path / "a")["key"].astype(int).tolist()

    for count in (1, 12, 2, 1, 3):
        assert in_parts(count) == list(range(count))
        assert (tmp_path / "a").is_file() == (count == 1)
    (tmp_path / "a" / mine).write_text("mine")
    with pytest.raises(UserError, match="`a` that has changed"):
        in_parts(2)


def test_ctrl_c_while_results_are_replaced_waits_for_the_last(tmp_path, monkeypatch):
    finish(tmp_path, a=rows("old"), b=rows("old"))
    replace = ResultFiles.replace
    monkeypatch.setattr(ResultFiles, "replace", lambda *given: (replace(*given), signal.raise_signal(signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt):
        finish(tmp_path, a=rows("new"), b=rows("new"))
    assert [pd.read_parquet(tmp_path / name)["key"][0] for name in "ab"] == ["new", "new"]


def test_an_input_that_a_run_would_replace_or_remove_is_refused_through_a_link_too(tmp_path):
    finish(tmp_path / "out", a=rows("a"))
    (tmp_path / "link").symlink_to(tmp_path / "out" / "a")
    for name in ("out/a", "link", "out/shards/scratch/x"):
        with pytest.raises(UserError, match="is an input"), open_run(tmp_path / "out", "flow run", Seeded(), []) as run:
            run.check_inputs([Location.of(tmp_path / name)])
    assert (tmp_path / "out" / "a").exists()


@pytest.mark.parametrize("name", ["report.html", "run.json", "shards"])
def test_someone_elses_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=name), open_run(tmp_path, "flow run", Seeded(), ["report.html"]):
        pass
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_another_command_may_add_to_a_folder_but_not_remove_its_results(tmp_path):
    for command, results in [("flow small", ["a.parquet"]), ("flow large", ["a.parquet", "model.parquet"])]:
        with open_run(tmp_path, command, Seeded(), results, follows=["flow small"]) as run:
            for name in results:
                run.write_table(name, rows("a"))
    with (
        pytest.raises(UserError, match="holds a run of `flow large`"),
        open_run(tmp_path, "flow small", Seeded(), ["a.parquet"]),
    ):
        pass
    assert (tmp_path / "model.parquet").exists()


def test_a_second_run_on_one_folder_is_refused(tmp_path):
    first, second = (open_run(tmp_path, "flow run", Seeded(), []) for _ in range(2))
    with first, pytest.raises(UserError, match="another run"), second:
        pass


def test_a_record_cannot_have_files_outside_its_folder_deleted(tmp_path):
    (tmp_path / "precious").write_text("mine")
    with open_run(tmp_path / "run", "flow run", Seeded(), []):
        pass
    record = tmp_path / "run" / "run.json"
    record.write_text(
        json.dumps(
            json.loads(record.read_text())
            | {
                "files": ["../precious", "..", ""],
                "checksums": {"../precious": [Location.of(tmp_path / "precious").checksum()]},
            }
        )
    )
    with open_run(tmp_path / "run", "flow run", Seeded(), []):
        pass
    assert (tmp_path / "precious").exists()


def test_a_uri_works_as_a_folder_and_is_stored_without_credentials(tmp_path):
    settings = Seeded(source="s3://key:secret@bucket/texts.csv?region=us-east-1")
    with open_run(tmp_path.as_uri(), "flow run", settings, []):
        pass
    assert (
        json.loads((tmp_path / "run.json").read_text())["settings"]["source"]
        == "s3://bucket/texts.csv?region=us-east-1"
    )
