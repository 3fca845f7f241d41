import json

import numpy as np
import pyarrow as pa
import pytest

from flowcore.digests import digest
from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.run_folder import open_run
from flowcore.settings import Settings
from flowcore.shards import Shards


class Seeded(Settings):
    seed: int = 7
    source: str = ""


def rows(*keys):
    return pa.table({"key": list(keys), "value": [key.upper() for key in keys]})


def test_work_is_found_by_key_however_it_was_batched(tmp_path):
    shards = Shards(Location.of(tmp_path))
    shards.write(rows("a", "b"))
    shards.write(rows("b", "c"))
    assert shards.missing(["d", "c", "a", "d"]) == ["d"]
    assert sorted(pa.concat_tables(shards.tables(["b", "c"]))["value"].to_pylist()) == ["B", "C"]


@pytest.mark.parametrize("kept", [0, 10, -10])
def test_a_truncated_shard_counts_as_absent(tmp_path, kept):
    shards = Shards(Location.of(tmp_path))
    file = tmp_path / shards.write(rows("a"))
    file.write_bytes(file.read_bytes()[:kept])
    assert shards.missing(["a"]) == ["a"]


def test_digests_tell_apart_what_concatenation_would_not():
    parts = [(["ab", "c"],), (["a", "bc"],), (b"a", b"b"), (b"ab",), (np.zeros((2, 3)),), (np.zeros((3, 2)),)]
    assert len({digest(*part) for part in parts}) == len(parts)


def test_a_finished_run_records_itself_and_drops_only_its_own_outdated_results(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with open_run(tmp_path, "flow run", Seeded(), ["old.parquet"]) as run:
        run.write_table("old.parquet", rows("a"))
    with open_run(tmp_path, "flow run", Seeded(), ["new.parquet"]) as run, run.stage("work"):
        run.write_table("new.parquet", rows("a"))
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["status"], record["seed"], record["format_version"]) == ("finished", 7, 1)
    assert list(record["seconds"]) == ["work"]
    assert sorted(file.name for file in tmp_path.glob("[!.]*")) == ["new.parquet", "notes.txt", "run.json"]


def test_a_failed_run_keeps_earlier_results_and_says_that_it_is_unfinished(tmp_path):
    with open_run(tmp_path, "flow run", Seeded(), ["a.parquet"]) as run:
        run.write_table("a.parquet", rows("a"))
    with pytest.raises(KeyboardInterrupt), open_run(tmp_path, "flow run", Seeded(), ["a.parquet"]):
        raise KeyboardInterrupt
    assert (tmp_path / "a.parquet").exists()
    assert json.loads((tmp_path / "run.json").read_text())["status"] == "unfinished"


@pytest.mark.parametrize("name", ["report.html", "run.json", "shards"])
def test_someone_elses_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=name), open_run(tmp_path, "flow run", Seeded(), ["report.html"]):
        pass
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_another_command_may_add_to_a_folder_but_not_remove_its_results(tmp_path):
    for command, results in [("flow small", ["a.parquet"]), ("flow large", ["a.parquet", "model.parquet"])]:
        with open_run(tmp_path, command, Seeded(), results) as run:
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
    record.write_text(json.dumps(json.loads(record.read_text()) | {"files": ["../precious", "..", ""]}))
    with open_run(tmp_path / "run", "flow run", Seeded(), []):
        pass
    assert (tmp_path / "precious").exists()


def test_a_uri_works_as_a_folder_and_is_stored_without_credentials(tmp_path):
    settings = Seeded(source="s3://key:secret@bucket/texts.csv?region=us-east-1")
    with open_run(tmp_path.as_uri(), "flow run", settings, []):
        pass
    assert json.loads((tmp_path / "run.json").read_text())["settings"]["source"] == "s3://bucket/texts.csv"
