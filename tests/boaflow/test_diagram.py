import json
import shutil
import subprocess
from fractions import Fraction
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from boaflow import Context
from boaflow.contexts.sets import sets_from_table
from boaflow.diagram.geometry import count_crossings, new_drawing
from boaflow.diagram.line_diagram import line_diagram
from boaflow.diagram.repair import repair
from flowcore.errors import UserError


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def numbers_of(svg, tag, *names):
    rows = [[float(element.get(name)) for name in names] for element in svg.findall(f".//{{*}}{tag}")]
    return np.array(rows).reshape(-1, len(names))


def distances(points, start, stop):
    along = np.clip((points - start) @ (stop - start) / np.sum((stop - start) ** 2), 0, 1)
    return np.linalg.norm(points - start - along[:, None] * (stop - start), axis=1)


def check_picture(diagram):
    """The promises, on the SVG itself."""
    svg = ElementTree.fromstring(diagram.svg())
    circles, lines = numbers_of(svg, "circle", "cx", "cy", "r"), numbers_of(svg, "line", "x1", "y1", "x2", "y2")
    centres, radii = circles[:, :2], circles[:, 2:]
    assert np.array_equal(centres, diagram.positions)
    assert np.array_equal(lines, centres[diagram.edges].reshape(-1, 4))
    for edge, line in zip(diagram.edges, lines, strict=True):
        assert line[3] < line[1]
        assert set(np.flatnonzero(distances(centres, line[:2], line[2:]) < radii[:, 0] + 1)) == set(edge)
    x, y, width = numbers_of(svg, "text", "x", "y", "textLength").T
    low = np.vstack((centres - radii, np.column_stack((x - width / 2, y - 9))))
    high = np.vstack((centres + radii, np.column_stack((x + width / 2, y + 2.2))))
    assert np.array_equal(((low[:, None] < high) & (low < high[:, None])).all(axis=2), np.eye(len(low)))
    assert (low >= 0).all()
    assert (high <= (diagram.width, diagram.height)).all()


def labels_in(diagram, kind):
    """Each concept's label as one text, with a check that it is on the right side of its node."""
    labels = [[] for _ in diagram.positions]
    for text in ElementTree.fromstring(diagram.svg()).find(f"*[@class='{kind}']"):
        concept = int(text.get("data-concept"))
        assert (float(text.get("y")) < diagram.positions[concept, 1]) == (kind == "attributes")
        labels[concept].append(text.text)
    return [" ".join(lines) for lines in labels]


@pytest.fixture(scope="module")
def awkward(ordered, awkward_context):
    return ordered(awkward_context).diagram()


@pytest.mark.parametrize("part", ["whole", "iceberg", "any"])
@pytest.mark.parametrize("seed", range(3))
def test_any_concepts_get_reduced_labels_and_a_clear_picture(ordered, definition, part, seed):
    random = np.random.default_rng(seed)
    table = random.random((9 + 2 * seed, 8)) < 0.4
    concepts = definition(table, 3 if part == "iceberg" else 0).concepts
    context = Context(table, map(str, range(len(table))))
    order = ordered(context, [one for one in concepts if part != "any" or random.random() < 0.4])
    diagram = order.diagram()
    check_picture(diagram)
    for kind, sets, inherits in [
        ("attributes", order.intents, order.is_below),
        ("objects", order.extents, order.is_below.T),
    ]:
        own = [one.difference(*(sets[k] for k in np.flatnonzero(row))) for one, row in zip(sets, inherits, strict=True)]
        names = [[str(member) for member in sorted(one)] for one in own]
        if kind == "attributes":
            names = [
                [
                    f"{k} ({len(extent)} of {table[:, k].sum()})" if len(extent) < table[:, k].sum() else str(k)
                    for k in sorted(one)
                ]
                for one, extent in zip(own, order.extents, strict=True)
            ]
        assert labels_in(diagram, kind) == list(map(", ".join, names))


@pytest.mark.parametrize(
    ("table", "crossings"),
    [(np.ones((2, 2)), 0), (np.tri(7), 0), (np.eye(6), 0), (1 - np.eye(3), 2)],
    ids=["one concept", "chain", "antichain with top and bottom", "cube"],
)
def test_familiar_lattices_have_their_usual_crossings(ordered, table, crossings):
    diagram = ordered(Context(table)).diagram()
    check_picture(diagram)
    assert diagram.crossings == crossings


def test_a_product_of_chains_has_no_crossings(ordered):
    table = np.block([[np.tri(3, k=-1), np.ones((3, 4))], [np.ones((4, 3)), np.tri(4, k=-1)]])
    diagram = ordered(Context(table)).diagram()
    assert (len(diagram.positions), diagram.crossings) == (20, 0)


def test_no_concepts_give_an_empty_picture(ordered):
    diagram = ordered(Context([[1]]), []).diagram()
    check_picture(diagram)
    assert (diagram.crossings, "->" in diagram.dot(), r"\node" in diagram.tikz()) == (0, False, False)


def test_a_thousand_concepts_with_a_wide_level_stay_clear(ordered):
    table = np.random.default_rng(0).random((300, 20)) < 0.5
    intents = [intent for size in range(4) for intent in combinations(range(20), size)][:1000]
    concepts = [(np.flatnonzero(table[:, list(intent)].all(axis=1)), intent) for intent in intents]
    diagram = ordered(Context(table), concepts).diagram()
    assert len(diagram.edges) > 2500
    check_picture(diagram)


def test_repair_takes_nodes_off_an_edge_that_runs_through_all_of_them():
    edges = np.array([[9, 0], *([k + 1, k] for k in range(9))])
    drawing = new_drawing(edges, np.zeros((10, 2, 2)), np.zeros(10), np.arange(10) * 30)
    repair(drawing, 30.0, np.random.default_rng(0))
    points = np.column_stack((drawing.x, drawing.y))
    assert distances(points[1:9], points[0], points[9]).min() > 7
    assert (np.diff(drawing.y) > 0).all()


def test_crossings_are_the_pairs_of_edges_that_meet_inside_both():
    def cross(a, b, c, d):
        (p, q), (r, s), (u, v) = (b - a).tolist(), (d - c).tolist(), (c - a).tolist()
        determinant = p * s - q * r
        return determinant != 0 and all(0 < Fraction(top, determinant) < 1 for top in (u * s - v * r, u * q - v * p))

    random = np.random.default_rng(0)
    points, edges = random.integers(6, size=(20, 2)), random.integers(20, size=(60, 2))
    expected = sum(cross(*points[one], *points[other]) for one, other in combinations(edges, 2))
    assert count_crossings(points, edges) == expected > 100


def test_long_lists_of_names_become_counts(ordered):
    diagram = ordered(Context(np.arange(100_000)[:, None] < [100_000, 2])).diagram()
    assert labels_in(diagram, "objects") == ["99,998 objects", "#0, #1"]
    assert labels_in(ordered(Context(np.ones((4, 1)))).diagram(), "objects") == ["4 objects"]
    diagram = ordered(Context(np.ones((30, 1)), [f"object number {k}" for k in range(30)])).diagram()
    assert labels_in(diagram, "objects")[0].endswith("object number 5, object number 6 and 23 more")


def test_awkward_names_stay_text_and_the_bytes_repeat(ordered, awkward_context, awkward):
    check_picture(awkward)
    text = " ".join(labels_in(awkward, "objects"))
    assert all(name in text for name in ["petal length ≥ 4.3", "</script>", "new line", "('pair', 1)", '""', "W…"])
    again = ordered(awkward_context).diagram()
    assert (again._repr_svg_(), again.dot(), again.tikz()) == (awkward.svg(), awkward.dot(), awkward.tikz())


def test_edges_that_point_down_or_are_too_many_are_refused():
    context, sets = Context(np.eye(300)), sets_from_table(np.eye(300, dtype=bool))
    with pytest.raises(ValueError, match="lower, upper"):
        line_diagram(context, sets, sets, np.array([[0, 1]]))
    with pytest.raises(UserError, match="44,850 edges"):
        line_diagram(context, sets, sets, np.argwhere(np.tri(300, k=-1)))


@needs("dot")
@pytest.mark.parametrize("command", [["dot"], ["neato", "-n"]])
def test_graphviz_draws_the_names_and_neato_keeps_the_positions(awkward, command):
    result = subprocess.run([*command, "-Tjson"], input=awkward.dot(), capture_output=True, text=True, check=True)
    assert not result.stderr
    graph = json.loads(result.stdout)
    assert sorted([edge["tail"], edge["head"]] for edge in graph["edges"]) == awkward.edges.tolist()
    drawn = [step["text"] for node in graph["objects"] for step in node.get("_ldraw_", []) if "text" in step]
    assert drawn == [line.text for line in awkward.lines()]
    positions = np.array([node["pos"].split(",") for node in graph["objects"]], float) * (1, -1)
    assert (np.diff(positions[awkward.edges, 1]) < 0).all()
    if command != ["dot"]:
        assert np.ptp(positions - awkward.positions, axis=0).max() < 0.1


@needs("pdflatex")
@pytest.mark.parametrize("file", ["diagram.tex", "paper.tex"])
def test_the_tikz_compiles_alone_and_in_a_paper(awkward, tmp_path, file):
    assert r"petal length $\geq$ 4.3" in awkward.tikz()
    (tmp_path / "diagram.tex").write_text(awkward.tikz(), "utf-8")
    body = r"\resizebox{\linewidth}{!}{\input{diagram}}"
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{tikz}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", file]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    assert "(1 page" in result.stdout
