import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import boaflow
from boaflow.pipeline import lattice_run
from flowcore.errors import UserError


@pytest.fixture
def run(tmp_path):
    def run(table, **options):
        boaflow.write_context(table, tmp_path / "a.cxt")
        return boaflow.draw_lattice(tmp_path / "a.cxt", tmp_path / "out", **options)

    return run


def nodes_of(outcome):
    return list(map(int, re.findall(r"^  (\d+) \[", Path(outcome.out, "diagram.dot").read_text(), re.MULTILINE)))


def test_measurements_become_tables_a_diagram_and_a_report(tmp_path):
    frame = load_iris(as_frame=True).data.iloc[:, 2:]
    frame.to_csv(tmp_path / "iris.csv", index=False)
    outcome = boaflow.draw_lattice(tmp_path / "iris.csv", tmp_path / "out", scale="auto")
    expected = boaflow.concept_lattice(boaflow.scale(frame))
    concepts, edges = (pd.read_parquet(tmp_path / "out" / f"{name}.parquet") for name in ("concepts", "edges"))
    assert concepts["intent"].map(tuple).tolist() == [intent for _, intent in expected.concepts]
    assert concepts["extent"].map(len).tolist() == expected.support.tolist()
    measures = ["support", "delta", "stability"]
    pd.testing.assert_frame_equal(
        concepts.set_index("concept")[measures], expected.to_frame()[measures], check_index_type=False
    )
    np.testing.assert_array_equal(edges[["lower", "upper"]], expected.edges)
    assert outcome.answer == [f"The lattice has {len(expected)} concepts, and {len(edges)} edges."]
    assert nodes_of(outcome) == list(range(len(expected)))
    svg = ElementTree.parse(tmp_path / "out" / "diagram.svg")
    assert set(expected.context.attributes) <= {text.text for text in svg.findall(".//{*}text")}
    assert r"\geq" in (tmp_path / "out" / "diagram.tex").read_text()
    assert "2 columns became attributes" in Path(outcome.report).read_text()


@pytest.mark.parametrize("by", ["stability", "delta"])
def test_a_lattice_too_large_to_draw_is_written_whole_and_shows_its_most_stable(run, monkeypatch, lopsided, by):
    monkeypatch.setattr(lattice_run, "MOST_DRAWN", 9)
    whole = run(table := lopsided(200, 12, 0.4, seed=0), by=by)
    assert len(whole.concepts) == boaflow.count_concepts(table)
    assert "The diagram shows only the 9 " in whole.answer[1]
    drawn = whole.concepts.loc[nodes_of(whole)]
    assert drawn[by].min() >= whole.concepts.query("support > 0").drop(drawn.index)[by].max()
    top = run(table, by=by, top=9)
    assert "Kept the 9 " in top.answer[0]
    assert set(top.concepts["intent"].map(tuple)) == set(drawn["intent"].map(tuple))


def test_a_diagram_with_too_many_edges_shows_fewer_concepts(run, monkeypatch):
    monkeypatch.setattr("boaflow.diagram.line_diagram.MOST_EDGES", 10)
    outcome = run(1 - np.eye(4))
    assert len(outcome.edges) == 32
    assert 0 < len(outcome.diagram.edges) <= 10
    assert f"only the {len(nodes_of(outcome))} most stable" in outcome.answer[1]


def test_a_lattice_over_the_limit_keeps_its_top_and_says_why(run, monkeypatch):
    monkeypatch.setattr(lattice_run, "MOST_DRAWN", 41)
    monkeypatch.setattr("boaflow.lattice.most_stable._MOST_COMPARED", 1000)
    outcome = run(1 - np.eye(40))
    assert outcome.concepts["support"].tolist() == [40] + [39] * 40
    assert "the 41 with the highest Δ" in outcome.answer[0]
    assert "over the limit of 2e+07" in outcome.answer[1]
    with pytest.raises(UserError, match="--by delta"):
        run(1 - np.eye(40), top=41, by="stability")
    assert json.loads(Path(outcome.out, "run.json").read_text())["scope"]["by"] == "delta"


def test_a_low_limit_or_a_hopeless_search_still_gives_a_diagram(run, monkeypatch):
    monkeypatch.setattr(lattice_run, "MOST_DRAWN", 20)
    table = np.random.default_rng(0).random((24, 24)) < 0.8
    expected = boaflow.concept_lattice(table, top=20)
    assert run(table, max_concepts=10).concepts["support"].tolist() == expected.support.tolist()
    monkeypatch.setattr(lattice_run, "_MOST_SEARCHED_UNASKED", 10)
    monkeypatch.setattr(lattice_run, "_SMALL_ICEBERG", 500)
    outcome = run(table, max_concepts=10)
    least = int(re.search(r"with at least (\d+) objects", outcome.answer[0])[1])
    assert boaflow.count_concepts(table, least) <= 500 < boaflow.count_concepts(table, least - 1)
    assert outcome.concepts["support"].tolist() == boaflow.concept_lattice(table, least, top=20).support.tolist()


def test_a_label_that_is_not_at_its_attributes_concept_says_so():
    lattice = boaflow.concept_lattice(boaflow.Context({"a": {"x", "y"}, "b": {"x", "y"}, "c": {"x"}, "d": {"y"}}))
    diagram = lattice.diagram([lattice.attribute_concept("x"), lattice.attribute_concept(["x", "y"])])
    assert [above.lines for above, _ in diagram.labels] == [("x",), ("y (2 of 3)",)]


def test_a_support_that_no_concept_has_gives_empty_results(run):
    outcome = run(np.eye(3), min_support=50)
    assert outcome.answer == ["The lattice has 0 concepts with at least 50 objects, and 0 edges."]
    assert (len(outcome.concepts), len(outcome.edges), nodes_of(outcome)) == (0, 0, [])
