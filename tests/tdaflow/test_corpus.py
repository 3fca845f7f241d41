import contextlib
import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowcore.errors import UserError
from tdaflow.corpus.documents import Document
from tdaflow.corpus.labels import read_label
from tdaflow.corpus.reading import read_corpus
from tdaflow.corpus.ted import RATINGS
from tdaflow.pipeline.inputs import plan_task, read_documents
from tdaflow.settings import StudySettings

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
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    records = read_corpus(tmp_path / name).records
    assert [[record.id, record.text, record.fields["label"]] for record in records] == TABLE.to_numpy().tolist()


def test_plain_tsv_may_open_a_text_with_a_quotation(tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\t"Hi," he said.\n')
    assert read_corpus(tmp_path / "a.tsv").records[0].text == '"Hi," he said.'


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
        ("a.parquet", b"PAR1", "not a whole Parquet file"),
        ("a.xlsx", b"", "unknown kind of table"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read_corpus(tmp_path / name)


def test_a_folder_is_labelled_by_its_subfolders_or_by_a_table(tmp_path):
    for name in ["pos/a.txt", "neg/b.TXT", ".hidden/c.txt"]:
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(name)
    assert {r.id: r.fields["label"] for r in read_corpus(tmp_path).records} == {"pos/a": "pos", "neg/b": "neg"}
    (tmp_path / "labels.csv").write_text("id,stars\npos/a.txt,5\ngone,1\n")
    found = {r.id: (r.fields.get("stars"), r.skipped) for r in read_corpus(tmp_path).records}
    assert found == {"pos/a": ("5", ""), "neg/b": (None, ""), "gone": ("1", "no text file")}


@pytest.mark.parametrize(("per", "funny"), [("views", [1, 1, 0, 0]), ("votes", [0, 0, 1, 1])])
def test_the_ted_layout_accounts_for_every_row_and_splits_shares_at_the_median(tmp_path, per, funny):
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

    settings = StudySettings.load(corpus=tmp_path, out="unused", folds=2, ratings_per=per)
    corpus, documents = read_documents(settings)
    labels = {label.name: label.codes.tolist() for label in plan_task(corpus, documents, settings).labels}
    reasons = ["only tags or punctuation", "repeats an earlier row", "no transcript"]
    assert [document.skipped for document in documents] == [""] * 4 + reasons
    assert list(labels) == RATINGS
    assert labels["funny"] == funny


def test_a_files_accents_match_the_tables_however_they_are_spelt(tmp_path):
    (tmp_path / "e\u0301te\u0301.txt").write_text("Text.")
    (tmp_path / "labels.csv").write_text("id,stars\n\xe9t\xe9,5\n", "utf-8")
    assert [record.fields["stars"] for record in read_corpus(tmp_path).records] == ["5"]


def test_texts_without_sentences_say_why(tmp_path):
    texts = ["so we went on " * 30, "(Music)", "", "One. Two. Three. Four."]
    pd.DataFrame({"id": list("abcd"), "text": texts}).to_csv(tmp_path / "a.csv", index=False)
    documents = read_documents(StudySettings.load(corpus=tmp_path / "a.csv", out="unused"))[1]
    reasons = ["no punctuation or line breaks to split at", "only tags or punctuation", "no text", ""]
    assert [document.skipped for document in documents] == reasons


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


@settings(max_examples=1500)
@given(st.sampled_from(list(WHOLE.items())), st.data())
def test_a_damaged_corpus_gives_documents_or_our_own_error(tmp_path, file, data):
    name, text = file
    start, noise = data.draw(st.integers(0, len(text))), "".join(data.draw(st.lists(PIECES, max_size=5)))
    (tmp_path / name).write_text(text[:start] + noise + text[start + data.draw(st.integers(0, 40)) :], "utf-8")
    (tmp_path / "transcripts.csv").write_text(WHOLE["ted_main.csv"])
    corpus = tmp_path if name.startswith("ted") else tmp_path / name
    options = StudySettings.load(corpus=corpus, out="unused", min_sentences=1, folds=2)
    with contextlib.suppress(UserError):
        source, documents = read_documents(options)
        assert len(documents) == len(source.records)
        assert all((document.id + document.text).encode() for document in documents)
        plan_task(source, documents, options)


def label_of(cells, rule=None):
    return read_label([Document("", "", {"y": cell}, "", [], "") for cell in cells.split("|")], "y", rule, "file")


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
        ("1|5|5|5|2.5", None, [0, 1, 1, 1, 0]),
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
        ("1,500|999|2,100|5", None, "'1,500' could have a decimal or a thousands comma"),
    ],
)
def test_a_doubtful_label_is_refused(cells, rule, message):
    with pytest.raises(UserError, match=message):
        label_of(cells, rule)
