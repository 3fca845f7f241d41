import contextlib
import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowcore.errors import UserError
from flowcore.run_folder import open_run
from flowcore.settings import Settings
from tdaflow.corpus.labels import read_label
from tdaflow.corpus.reading import open_corpus
from tdaflow.corpus.ted import RATINGS
from tdaflow.pipeline.summary import account_for
from tdaflow.report.answer import accounting_lines, label_lines

TABLE = pd.DataFrame({"id": ["007", "NA"], "text": ['Ça, "va"; oui.\nBien.', "x" * 200_000], "label": ["a", "b"]})
CSV = TABLE.to_csv(index=False)
SAVED = {
    "clean.csv": CSV.encode(),
    "semicolons.csv": TABLE.to_csv(index=False, sep=";").encode(),
    "tabs.tsv": TABLE.to_csv(index=False, sep="\t").encode(),
    "excel.CSV": TABLE.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "headers.csv": CSV.replace("id,text,", " ID ,Text ,").encode(),
    "title.csv": f"My corpus, 2020,,\n\n{CSV},,\n\n".encode(),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "lines.jsonl": TABLE.to_json(orient="records", lines=True).encode(),
    "classic-mac.jsonl": TABLE.to_json(orient="records", lines=True).replace("\n", "\r").encode(),
    "table.parquet": TABLE.to_parquet(),
    "array.json": TABLE.to_json(orient="records", indent=1).encode(),
    "columns.json.gz": gzip.compress(TABLE.to_json().encode()),
    "wrapped.json": TABLE.to_json(orient="table", index=False).encode(),
    "indexed.json": TABLE.set_index("id").to_json().encode(),
    "lines.json": TABLE.to_json(orient="records", lines=True).encode(),
}


def records_of(path):
    corpus = open_corpus(path)
    return [record for part in corpus.parts for record in part.records(dict.fromkeys(corpus.columns))]


def reasons_of(described):
    return described.documents.table()["reason"].to_pylist()


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    records = records_of(tmp_path / name)
    assert [[record.id, record.text, record.fields["label"]] for record in records] == TABLE.to_numpy().tolist()


def test_plain_tsv_may_open_a_text_with_a_quotation(tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\t"Hi," he said.\n')
    assert records_of(tmp_path / "a.tsv")[0].text == '"Hi," he said.'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"id,body\n1,x\n", "no column 'text'.*--text-column.*'body'"),
        ("a.csv", b"id,text\n1,x\n2,y, and z\n", "line 3: 3 cells under 2 headers"),
        ("a.csv", b'id,text\n1,"open\n2,y\n', "line 2: broken quoting"),
        ("a.csv", b"id,text\n1,caf\xe9\n", "line 2: not UTF-8"),
        ("a.csv", b"id,text\n1,x\n1,y\n", "two different rows have the id '1'"),
        ("a.csv", b"text,text\nx,y\n", "2 columns are called 'text'"),
        ("a.csv", b"", "empty"),
        ("a.csv", b"id,text\n", "no documents"),
        ("a.csv.gz", b"not gzip", "cannot be read"),
        ("a.jsonl", b'{"text": "x"}\n{oops\n', "line 2: not JSON"),
        ("a.json", b'{"train": [{"text": "x"}], "test": [{"text": "y"}]}', r"several tables \(train, test\)"),
        ("a.json", b'[{"text": [{"role": "user"}]}]', "column 'text' holds objects"),
        ("a.tsv", b"pos\t" + b"So it goes. " * 9, "add a header"),
        ("a.parquet", b"PAR1", "not a whole Parquet file"),
        ("a.xlsx", b"", "not a whole .xlsx workbook"),
        ("a.xls", b"", "save it as .xlsx"),
        ("a.docx", b"", "unknown kind of table"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, read_documents, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read_documents(tmp_path / name)


def test_a_folder_is_labelled_by_its_subfolders_or_by_a_table(tmp_path):
    for name in ["pos/a.txt", "neg/b.TXT", ".hidden/c.txt"]:
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(name)
    assert {r.id: r.fields["label"] for r in records_of(tmp_path)} == {"pos/a": "pos", "neg/b": "neg"}
    (tmp_path / "labels.csv").write_text("id,stars\npos/a.txt,5\ngone,1\n")
    found = {r.id: (r.fields.get("stars"), r.skipped) for r in records_of(tmp_path)}
    assert found == {"pos/a": ("5", ""), "neg/b": (None, ""), "gone": ("1", "no text file")}


@pytest.mark.parametrize(("per", "funny"), [("views", [1, 1, 0, 0]), ("votes", [0, 0, 1, 1])])
def test_the_ted_layout_accounts_for_every_row_and_splits_shares_at_the_median(tmp_path, read_documents, per, funny):
    def ratings(talk):
        counts = dict.fromkeys(RATINGS, talk + 1) | {"funny": 10 * (talk + 1) ** 2}
        return str(
            [{"id": 0, "name": name.title(), "count": counts[name]} for name in sorted(counts, reverse=talk % 2)]
        )

    urls = [f"talk/{talk}\n" for talk in range(6)]
    main = {"url": urls, "views": [10**talk for talk in range(6)], "ratings": map(ratings, range(6))}
    pd.DataFrame(main).to_csv(tmp_path / "ted_main.csv.gz", index=False)
    texts = [f"One.Two.(Laughter)Three.Talk {talk}." for talk in range(4)] + ["(Music)"]
    pd.DataFrame({"transcript": [*texts, texts[0]], "url": [*urls[:5], urls[0]]}).to_csv(tmp_path / "transcripts.csv")

    described, task = read_documents(tmp_path, with_task=True, folds=2, ratings_per=per)
    labels = {label.name: label.codes.tolist() for label in task.labels}
    reasons = ["only tags or punctuation", "repeats an earlier row", "no transcript"]
    assert reasons_of(described) == [""] * 4 + reasons
    assert list(labels) == RATINGS
    assert labels["funny"] == funny


def test_a_files_accents_match_the_tables_however_they_are_spelt(tmp_path):
    (tmp_path / "e\u0301te\u0301.txt").write_text("Text.")
    (tmp_path / "labels.csv").write_text("id,stars\n\xe9t\xe9,5\n", "utf-8")
    assert [record.fields["stars"] for record in records_of(tmp_path)] == ["5"]


def test_texts_without_sentences_say_why(tmp_path, read_documents):
    texts = ["so we went on " * 30, "(Music)", "", "One. Two. Three. Four."]
    pd.DataFrame({"id": list("abcd"), "text": texts}).to_csv(tmp_path / "a.csv", index=False)
    described = read_documents(tmp_path / "a.csv")
    reasons = ["no punctuation or line breaks to split at", "only tags or punctuation", "no text", ""]
    assert reasons_of(described) == reasons


SMALL = pd.DataFrame(
    {"id": list("aabb"), "text": [f"One, {k}. (Music)Two." for k in range(4)], "label": ["1,5", "1,5", "2", "2"]}
)
RATED = SMALL.assign(url=list("abcd"), views=9, ratings="[{'name': 'Funny', 'count': 3}]", transcript=SMALL["text"])
POINTS = SMALL.drop(columns="text").assign(vector=[[k, 0.5] for k in range(4)])
WHOLE = {
    "a.csv": SMALL.assign(id=list("abcd")).to_csv(index=False),
    "a.tsv": SMALL.drop(columns="id").to_csv(index=False, sep="\t"),
    "a.jsonl": SMALL.drop(columns="id").to_json(orient="records", lines=True),
    "vectors.csv": POINTS.to_csv(index=False),
    "vectors.jsonl": POINTS.to_json(orient="records", lines=True),
    "ted_main.csv": RATED.to_csv(index=False),
}
PIECES = st.sampled_from([*"01e9,;.-\"'\n\r\t []{}:()²\0", "\\ud800", "null", "1e999", "text", "id", "9" * 400])


def test_a_rating_past_any_float_is_named(tmp_path, read_documents):
    (tmp_path / "ted_main.csv").write_text(WHOLE["ted_main.csv"].replace(": 3}", f": {'9' * 400}}}"))
    (tmp_path / "transcripts.csv").write_text(WHOLE["ted_main.csv"])
    with pytest.raises(UserError, match="must be a plain number"):
        read_documents(tmp_path)


@settings(max_examples=1500)
@given(st.sampled_from(list(WHOLE.items())), st.data())
@pytest.mark.slow
def test_a_damaged_corpus_gives_documents_or_our_own_error(tmp_path, read_documents, file, data):
    name, text = file
    start, noise = data.draw(st.integers(0, len(text))), "".join(data.draw(st.lists(PIECES, max_size=5)))
    (tmp_path / name).write_text(text[:start] + noise + text[start + data.draw(st.integers(0, 40)) :], "utf-8")
    (tmp_path / "transcripts.csv").write_text(WHOLE["ted_main.csv"])
    corpus = tmp_path if name.startswith("ted") else tmp_path / name
    with contextlib.suppress(UserError):
        described, task = read_documents(corpus, with_task=True, min_sentences=1, folds=2)
        assert len(described.documents) == described.rows_in_source
        assert all(described.documents.ids.to_pylist())
        assert len(task.folds) == len(described.used)


@pytest.fixture
def parts(essays, tmp_path):
    """Twelve files, whose names do not sort as their numbers do, beside what Spark leaves there."""
    (folder := tmp_path / "parts").mkdir()
    for number in range(12):
        essays[3 * number : 3 * number + 3].drop(columns="id").to_csv(folder / f"part-{number}.csv", index=False)
    (folder / "about").mkdir()
    (folder / "part-99.csv").touch()
    for name in ("_SUCCESS", ".part-0.csv.crc", "about/README.txt"):
        (folder / name).write_text("Not. A. Part. At all.")
    return folder


@pytest.mark.parametrize("pattern", ["", "/*", "/part-*.csv", "/../p?rts/*.csv", "/**/*.csv"])
def test_a_folder_or_glob_of_tables_is_read_as_one_table(parts, essays, read_documents, monkeypatch, pattern):
    monkeypatch.setattr("tdaflow.corpus.text_tables.PART_BYTES", 5000)
    documents = read_documents(f"{parts}{pattern}", limit=35).documents
    assert documents.ids.to_pylist() == [f"row {number}" for number in range(1, 36)]
    assert documents.rows.read(["text"])[0].to_pylist() == essays["text"][:35].tolist()


def test_every_table_is_read_and_other_files_are_named(parts, read_documents):
    (parts / "_new.csv").write_text("text\nOne. Two. Three. Four.")
    (parts / "more.csv.zip").write_text("x")
    lines = accounting_lines(account_for(read_documents(parts)))
    assert lines[0].startswith("Of 37 rows")
    assert lines[-1] == "Files in the folder that were not read: about/README.txt, more.csv.zip."


def test_a_part_keeps_its_ids_when_the_first_has_none(parts, read_documents):
    (parts / "part-12.csv").write_text("ID,text\nlast,One. Two. Three. Four.")
    assert read_documents(parts).documents.ids.to_pylist()[-2:] == ["row 36", "last"]


def test_a_row_without_vectors_is_accounted_for(tmp_path, read_documents):
    pd.DataFrame({"id": list("abc"), "vector": [[], np.eye(4).tolist(), None]}).to_parquet(tmp_path / "a.parquet")
    assert reasons_of(read_documents(tmp_path / "a.parquet")) == ["no vectors", "", "no vectors"]


def test_a_column_in_folders_names_and_the_row_groups_of_a_large_file_are_read(essays, tmp_path, monkeypatch):
    monkeypatch.setattr("tdaflow.corpus.text_tables.PART_BYTES", 1)
    essays.to_parquet(tmp_path, partition_cols=["label"], row_group_size=5, use_threads=False)
    assert len(open_corpus(tmp_path).parts) >= 8
    assert {record.id: record.fields["label"] for record in records_of(tmp_path)} == dict(
        zip(essays["id"], essays["label"], strict=True)
    )


@pytest.mark.parametrize(
    ("name", "content", "pattern", "message"),
    [
        ("part-12.csv", "text\nOne. Two. Three. Four.", "", r"part-12.csv: no column 'label' \(set by --label\)"),
        ("copy.jsonl", '{"text": "x"}', "", "holds both .jsonl tables and part-0.csv"),
        ("part-12.json", "[]", "", "holds both .csv tables and part-12.json"),
        ("requirements.txt", "ray", "", "holds both .csv tables and requirements.txt"),
        ("other", "", "/*.tsv", "no file matches"),
    ],
)
def test_parts_that_do_not_fit_together_are_named(parts, read_documents, name, content, pattern, message):
    (parts / name).write_text(content)
    with pytest.raises(UserError, match=message):
        read_documents(f"{parts}{pattern}", with_task=True)


@pytest.mark.parametrize("out", [".", "runs/first"])
def test_what_a_run_wrote_inside_a_corpus_is_no_part_of_it(parts, out):
    with open_run(parts / out, "test", Settings(), ["labels.parquet"]) as run:
        run.write_table("labels.parquet", TABLE)
        (run.stage_folder("stage", "x") / "shard.parquet").write_bytes(TABLE.to_parquet())
    assert len(records_of(parts)) == 36


def label_of(cells, rule=None):
    return read_label(cells.split("|"), "y", rule, "file")


@pytest.mark.parametrize(
    ("cells", "rule", "codes"),
    [
        ("Yes|no| yes |NO||NA", None, [1, 0, 1, 0, -1, -1]),
        ("\xe9t\xe9|e\u0301te\u0301|ЗИМА|зима", None, [0, 0, 1, 1]),
        ("a|b|c|c|b|a", None, [0, 1, 2, 2, 1, 0]),
        ("0|1|2|2.0|1|0", None, [0, 1, 2, 2, 1, 0]),
        ("1|2|3|4|5|5", "median", [0, 0, 0, 1, 1, 1]),
        ("0.5|10|2e0|-1", None, [0, 1, 1, 0]),
        ("0,5|10|2,25|-1", None, [0, 1, 1, 0]),
        ("1,200,000|999|1,500|3.5", None, [1, 0, 1, 0]),
        ("1.10|1.1|2|2.0|1.1|1.10", "classes", [1, 0, 2, 2, 0, 1]),
        ("1|5|5|5|2.5", None, [0, 1, 1, 1, 0]),
        ("|".join(map(str, [*range(20)] * 2)), None, [*range(20)] * 2),
        ("|".join(map(str, [*range(18, 38)] * 2)), None, ([0] * 10 + [1] * 10) * 2),
        ("|".join(["90071992547409920", "90071992547409921"] * 2), None, [0, 1, 0, 1]),
    ],
)
def test_labels_are_classes_or_numbers_split_at_the_median(cells, rule, codes):
    assert label_of(cells, rule).codes.tolist() == codes


@pytest.mark.parametrize(
    ("cells", "rule", "message"),
    [
        ("a|A|a", None, "every usable document has the value 'a'"),
        ("a|b|c|d|e", None, "5 classes for 5 documents"),
        ("1|2|1e999", "median", "'1e999' is not a number"),
        ("1|2|high", "median", "'high' is not a number"),
        ("|".join(map(str, range(30))) + "|12o", None, "'12o' is not a number"),
        ("110|990|1.100|2.200", None, "'1.100' could have a decimal or a thousands point"),
        ("1|2|3|-|1|2|3|-", None, "'-' is not a number"),
        ("1,500|999|2,100|5", None, "'1,500' could have a decimal or a thousands comma"),
    ],
)
def test_a_doubtful_label_is_refused(cells, rule, message):
    with pytest.raises(UserError, match=message):
        label_of(cells, rule)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ("20240102|20240101|20240102|20240101", ["20240101", "20240102"]),
        ("007|1.50|007|1.50", ["1.50", "007"]),
        ("20240101.5|20240102|20240104|20240105", ["up to 20240103", "above 20240103"]),
        ("1.00001|1.00002|1.00004|1.00005", ["up to 1.00003", "above 1.00003"]),
    ],
)
def test_a_class_keeps_its_own_spelling(cells, classes):
    assert label_of(cells).classes == classes


def test_the_summary_says_which_reading_of_numbers_was_taken():
    codes, ages = ("|".join(map(str, [*range(first, first + 20)] * 2)) for first in (0, 18))
    assert label_lines([label_of(codes), label_of(ages)]) == [
        "Numbers read as classes: y (20 classes). For two halves, give --label y:median.",
        "Numbers split at the median: y. If they are codes, give --label y:classes.",
    ]
    assert label_lines([label_of(codes, "median"), label_of("0|1|0|1"), label_of("a|b|c|a|b|c")]) == []


def texts_of(described):
    return described.documents.rows.read(["text"])[0].to_pylist()


@pytest.mark.parametrize(
    ("rows", "line", "quoting", "texts"),
    [
        ('"Fine.\ta\nDull.\tb\nIt is 2"\tb\n', 2, False, ['"Fine.', "Dull.", 'It is 2"']),
        ('"Cold,\nbut ""fine""."\ta\n"Fine" it is.\tb\n', 4, None, None),
        ('"Cold, but fine."\ta\nIt is "fine".\tb\n', 2, True, ["Cold, but fine.", 'It is "fine".']),
        ('"Up\ta\nan "" here\tb\ndown"\tb\n', 2, False, ['"Up', 'an "" here', 'down"']),
        ('"Fine."\ta\nDull.\tb\nGrey.\tb\n', 2, False, ['"Fine."', "Dull.", "Grey."]),
    ],
)
def test_a_tsv_whose_quotes_can_be_read_in_two_ways_is_refused(tmp_path, read_documents, rows, line, quoting, texts):
    (file := tmp_path / "a.tsv").write_text("text\tlabel\n" + rows)
    with pytest.raises(UserError, match=f"line {line}: .*--quoting no"):
        read_documents(file, min_sentences=1)
    if texts:
        assert texts_of(read_documents(file, min_sentences=1, quoting=quoting)) == texts


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("text", ["Two\nlines.", "A\ttab.", '"Hi," he said.', "So, yes."])
def test_a_tsv_that_a_program_quoted_needs_no_option(tmp_path, text, quoting):
    pd.DataFrame({"id": list("abc"), "text": [text, "B.", "C."]}).to_csv(
        tmp_path / "a.tsv", sep="\t", index=False, quoting=quoting
    )
    assert [record.text for record in records_of(tmp_path / "a.tsv")] == [text, "B.", "C."]


def test_a_title_is_said_and_a_row_of_data_is_not_taken_for_the_header(tmp_path, read_documents):
    (tmp_path / "a.csv").write_text("text\nOne; two.")
    (tmp_path / "b.csv").write_text("Notes\nmade in May\nid,text\n1,One.")
    described = read_documents(tmp_path, min_sentences=1)
    assert texts_of(described) == ["One; two.", "One."]
    assert accounting_lines(account_for(described))[-1].endswith("b.csv, lines 1 to 2: left out as a title ('Notes').")
    (tmp_path / "c.csv").write_text("n,kind,body\n1,image,One.\n2,text,Two.\n3,text,Three.")
    with pytest.raises(UserError, match=r"no column 'text'.*'body'"):
        read_documents(tmp_path / "c.csv", min_sentences=1)


def test_a_workbook_gives_the_sheet_that_has_the_texts(tmp_path, read_documents):
    table = pd.DataFrame({"id": [7, 8], "text": ["One.", "=Two."], "day": pd.to_datetime(["2024-01-01", None])})

    def save(*sheets):
        with pd.ExcelWriter(tmp_path / "a.xlsx") as workbook:
            pd.DataFrame({"About": ["nothing"]}).to_excel(workbook, sheet_name="about")
            for name in sheets:
                table.to_excel(workbook, sheet_name=name, startrow=2, startcol=1, index=False)
                workbook.sheets[name]["A1"] = "My texts"
                workbook.sheets[name]["C5"].data_type = "s"

    save("first")
    assert [(one.id, one.text, one.fields["day"]) for one in records_of(tmp_path / "a.xlsx")] == [
        ("7", "One.", "2024-01-01"),
        ("8", "=Two.", ""),
    ]
    assert read_documents(tmp_path, min_sentences=1).notices[-1].endswith("sheets that were not read: 'about'.")
    save("first", "second")
    with pytest.raises(UserError, match="'first', 'second'; name one with --sheet"):
        read_documents(tmp_path / "a.xlsx")
    assert len(read_documents(tmp_path / "a.xlsx", min_sentences=1, sheet="second").used) == 2
    table.to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(UserError, match="row 3: has a formula without a result"):
        read_documents(tmp_path / "a.xlsx")


def test_texts_in_class_folders_may_have_any_text_suffix_or_none(tmp_path, read_documents):
    files = {"a/1.md": "# Top\n*One.*", "a/2.srt": "1\n00:00:00,000 --> 00:00:01,000\nTwo.\n", "b.c/103": "Three."}
    for name, text in (files | dict.fromkeys(["README.md", "a/x.png", "about.json", "a/~$1.txt"], "No.")).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    described, task = read_documents(tmp_path, with_task=True, min_sentences=1, folds=2)
    assert described.used.ids.to_pylist() == ["a/1", "a/2", "b.c/103"]
    assert [text.split() for text in texts_of(described)] == [["Top", "One."], ["Two."], ["Three."]]
    assert task.labels[0].classes == ["a", "b.c"]
    assert described.notices == ["Files in the folder that were not read: README.md, a/x.png, about.json."]
    assert texts_of(read_documents(tmp_path / "a/2.srt", min_sentences=1)) == ["Two."]
    assert read_documents(tmp_path / "*/*.md", min_sentences=1).used.ids.to_pylist() == ["a/1"]


def test_json_beside_texts_is_no_corpus_but_may_give_their_labels(tmp_path):
    (tmp_path / "a.txt").write_text("One.")
    (tmp_path / "a.json").write_text('{"text": "About it."}')
    (tmp_path / "labels.json").write_text('{"a.txt": "yes"}')
    assert [(record.text, record.fields["label"]) for record in records_of(tmp_path)] == [("One.", "yes")]


def test_json_and_markdown_beside_tables_are_taken_to_describe_them(parts, read_documents):
    (parts / "dataset_info.json").write_text("{}")
    for number in range(13):
        (parts / f"card{number}.md").write_text("About. The. Data. Here.")
    assert len(read_documents(parts).used) == 36


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.txt"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_once_it_is_named(tmp_path, read_documents, name, encoding):
    layouts = {"a.csv": "text\n{}", "a.jsonl": '{{"text": "{}"}}', "a.json": '["{}"]', "a.txt": "{}"}
    (tmp_path / name).write_text(layouts[name].format("Ça va."), encoding)
    with pytest.raises(UserError, match=r"not UTF-8.*--encoding"):
        read_documents(tmp_path / name)
    assert texts_of(read_documents(tmp_path / name, min_sentences=1, encoding=encoding)) == ["Ça va."]


def test_text_columns_side_by_side_are_classes_and_a_row_shares_a_fold(tmp_path, essays, read_documents):
    wide = pd.DataFrame({"Human": essays["text"][:20].tolist(), "machine": essays["text"][20:].tolist()})
    wide.loc[0, "Human"] = ""
    wide.to_json(tmp_path / "a.json", orient="records")
    described, task = read_documents(tmp_path / "a.json", True, text_column=["human", "machine"], folds=3, limit=12)
    assert described.used.ids.to_pylist()[:3] == ["row 1/machine", "row 2/Human", "row 2/machine"]
    assert texts_of(described) == wide[:12].to_numpy().ravel().tolist()
    assert (task.labels[0].classes, task.labels[0].codes.tolist()) == (["Human", "machine"], [1] + [0, 1] * 11)
    assert task.folds[1::2].tolist() == task.folds[2::2].tolist()
    assert accounting_lines(account_for(described))[0].startswith("Of the first 24 of 40 texts, 23 were used")
