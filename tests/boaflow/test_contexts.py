import contextlib
import gzip

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from boaflow import Context, random_context, read_context, write_context
from flowcore.errors import UserError

TABLE = [[1, 0, 1], [0, 0, 0], [1, 1, 0]]
NAMED = Context(TABLE, ["fish", "007", "größe x"], ["fish", "has legs", "NA"])
NAMES = "fish\n007\ngröße x\nfish\nhas legs\nNA\n"
CSV = ",fish,has legs,NA\nfish,X,,X\n007,,,\ngröße x,X,X,\n"
CEX = (
    "<Context><Attributes>"
    + "".join(
        f'<Attribute Identifier="{9 - k}"><Name>{name}</Name></Attribute>' for k, name in enumerate(NAMED.attributes)
    )
    + "</Attributes><Objects>"
    + "".join(
        f"<Object><Name>{name}</Name><Intent>"
        + "".join(f'<HasAttribute AttributeIdentifier="{9 - k}"/>' for k in np.flatnonzero(row))
        + "</Intent></Object>"
        for name, row in zip(NAMED.objects, TABLE, strict=True)
    )
    + "</Objects></Context>"
)
SYSTEM = "<ConceptualSystem><Contexts>{}</Contexts></ConceptualSystem>"
FILES = {
    "plain.cxt": f"B\n\n3\n3\n\n{NAMES}X.X\n...\nXX.\n",
    "named.ctx": f"B\nPond life\n3\n3\n\n{NAMES}x.x\n...\nxx.".replace("\n", " \r\n"),
    "numbered.cxt": f"\ufeffB\n2020\n3\n3\n\n{NAMES}\nX.X\n...\nXX.\n\n",
    "tight.cxt": f"B\n3\n3\n{NAMES}X.X\n...\nXX.\n",
    "galicia.slf": "[Lattice]\n3\n3\n[Objects]\nfish\n007\ngröße x\n[Attributes]\nfish\nhas legs\nNA\n[relation]\n"
    "1 0 1 \n0 0 0\n1 1 0\n",
    "conexp.cex": SYSTEM.format(CEX),
    "mislabelled.cxt": '<?xml version="1.0" encoding="UTF-8"?>\n' + SYSTEM.format(CEX),
    "crosses.csv": CSV,
    "semicolons.csv": "animal" + CSV.replace(",", " ; ").replace("X", "x"),
    "tabs.tsv": CSV.replace(",", "\t"),
    "titled.csv": f"Pond life,,,\n,,,\n{CSV}\n,,,\n",
    "comma-title.csv": f"Pond life, 2020\n{CSV}",
    "margins.csv": "".join(f",{line},\n" for line in CSV.splitlines()),
    "booleans.csv": pd.DataFrame(np.array(TABLE, bool), NAMED.objects, NAMED.attributes).to_csv(),
    "floats.csv": pd.DataFrame(np.array(TABLE, float), NAMED.objects, NAMED.attributes).to_csv(),
    "from-r.csv": '"fish","has legs","NA"\n"fish",1,0,1\n"007",0,0,0\n"größe x",1,1,0\n',
}


def read(tmp_path, name, text, **options):
    content = text.encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return read_context(tmp_path / name, **options)


def test_arrays_frames_and_sparse_matrices_keep_names_and_order():
    frame = pd.DataFrame(TABLE, NAMED.objects, NAMED.attributes)
    assert Context(frame) == Context(frame.astype("boolean")) == Context(frame.astype("Sparse[int]")) == NAMED
    with_stored_zero = scipy.sparse.coo_array(([1, 1, 0, 1, 1], ([2, 0, 1, 0, 2], [1, 2, 1, 0, 0])))
    assert Context(with_stored_zero) == Context(scipy.sparse.csc_matrix(TABLE)) == Context(TABLE)
    assert Context(TABLE).attributes == [0, 1, 2]
    assert NAMED.to_array().tolist() == TABLE


@pytest.mark.parametrize(
    "table",
    [
        [[0, np.nan]],
        [[1, 2]],
        [[0, 0.5]],
        [[1, None]],
        pd.DataFrame([[True, None]], dtype="boolean"),
        scipy.sparse.csr_array([[0, 3]]),
    ],
)
def test_a_cell_that_is_not_0_or_1_is_named(table):
    with pytest.raises(UserError, match="row 0, column 1"):
        Context(table)


@pytest.mark.parametrize("packing", ["", ".gz"])
@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_context(tmp_path, name, packing):
    assert read(tmp_path, name + packing, FILES[name]) == NAMED


@pytest.mark.parametrize(
    ("name", "text", "options", "expected"),
    [
        ("a.train", "1,0,1\n0,0,0\n1,1,0\n", {}, Context(TABLE)),
        ("a.txt", "1 0 1\n0 0 0\n1 1 0\n", {}, Context(TABLE)),
        ("a.csv", "My data\n1,0,1\n0,0,0\n1,1,0\n", {}, Context(TABLE)),
        ("a.csv", "a,x,y\n1,0,1\n0,0,0\n1,1,0\n", {}, Context(TABLE, None, "axy")),
        ("a.csv", "0,1,2\n1,0,1\n0,0,0\n1,1,0\n", {}, Context(TABLE, None, "012")),
        ("a.csv", "p,1,0,1\nq,0,0,0\nr,1,1,0\n", {}, Context(TABLE, "pqr")),
        ("a.csv", "p,,\nq,x,\nr,x,x\n", {}, Context([[0, 0], [1, 0], [1, 1]], "pqr")),
        ("a.csv", ",0,1\n0,1,0\n1,0,1\n", {}, Context(np.eye(2), "01", "01")),
        ("a.csv", "animal,flies\nowl,1\ncat,0\n", {}, Context([[1], [0]], ["owl", "cat"], ["flies"])),
        ("a.csv", "p,a\np,b\nq,b\np,a\nr,\n", {}, Context([[1, 1], [0, 1], [0, 0]], "pqr", "ab")),
        ("a.csv", "Object,Attribute\np,a\nq,b\n", {}, Context(np.eye(2), "pq", "ab")),
        ("a.csv", "Attribute;Object\na;p\nb;q\n", {}, Context(np.eye(2), "pq", "ab")),
        ("a.csv", "object,attribute\n\xe9,a\ne\u0301,b\n", {}, Context([[1, 1]], "\xe9", "ab")),
        ("a.csv", "object,attribute\np,a\nq,A\n", {"format": "pairs"}, Context(np.eye(2), "pq", "aA")),
        (
            "a.csv",
            'name,a,b\r\n"two\nlines",1,0\r\n' + "w" * 200_000 + ",0,1",
            {},
            Context(np.eye(2), ["two\nlines", "w" * 200_000], "ab"),
        ),
        ("a.csv", ";a;b\np;1,0;0,0\np;0,0;1,0\nq;0;0\n", {}, Context([[1, 0], [0, 1], [0, 0]], "ppq", "ab")),
        ("a.csv", "who,what\np,5\nq,7\n", {}, Context(np.eye(2), "pq", "57")),
        ("a.csv", "who,what\np,a\nq,b\n", {"header": True}, Context(np.eye(2), "pq", "ab")),
        ("a.csv", "p,1\nq,0\n", {"format": "pairs"}, Context(np.eye(2), "pq", "10")),
        (
            "a.csv",
            "name,hue,n\np,red,1\nq,red,\n",
            {"scale": "nominal"},
            Context([[1, 1], [1, 0]], "pq", ["hue=red", "n=1"]),
        ),
        ("a.data", "u,a\nu,b\n", {"scale": "nominal"}, Context([[1, 1, 0], [1, 0, 1]], None, ["0=u", "1=a", "1=b"])),
        ("a.dat", "30 2 \n\n2\t7 7\n\n\n", {}, Context(TABLE, None, [2, 7, 30])),
        ("a.cxt", "B\n\n0\n0\n\n", {}, Context([])),
        ("a.cex", SYSTEM.format("<Context/>" + CEX), {"part": 2}, NAMED),
    ],
    ids=lambda value: str(value)[:40],
)
def test_layouts(tmp_path, name, text, options, expected):
    assert read(tmp_path, name, text, **options) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "who,what\np,a\nq,b\n", "line 1.*--header yes or --header no"),
        ("a.csv", "p,1\nq,0\n", "--format pairs or --format table"),
        ("a.csv", "name,hue,n\np,red,1\n", "line 2: 'red'.*--scale nominal"),
        ("a.csv", "kind,a,b\nu,1,0\nu,0,1\nv,1,1\nv,0,0\n", "--format table or --scale nominal"),
        ("a.csv", "1,0,1\n0,0\n1,1,0\n", "line 2: 2 cells"),
        ("a.csv", "name,a,b\np,1,0\nq,0,1\nSource: us\n", "line 4: 1 cells"),
        ("a.csv", "name,a,b\n,-,-\np,1,0\n", "line 2: an object has no name"),
        ("a.csv", "object,attribute\nDuck,a\nduck,b\n", "'Duck' and 'duck' could be one name or two"),
        ("a.slf", "[Lattice]\n1000000000\n9\n[Objects]\n", "line 2.*do not fit"),
        ("a.csv", "", "empty"),
        ("a.dat", "1 0 1\n0 0 1\n", "--format matrix"),
        ("a.dat", "1 2\n3 -4\n", "line 2: '-4'"),
        ("a.txt", "1 2\n3 4\n", "--format fimi"),
        ("a.cxt", f"B\n\n3\n3\n\n{NAMES}X.X\n.?.\nXX.\n", "line 13: '\\?'"),
        ("a.cxt", f"B\n\n3\n3\n\n{NAMES}X.X\n..\nXX.\n", "line 13: 2 cells for 3"),
        ("a.cxt", "B\n\n1000000000\n1000000000\n\na\n", "line 3.*1,000,000,000 objects"),
        ("a.cex", SYSTEM.format(CEX + CEX), "--part"),
        ("a.cex", '<!DOCTYPE a [<!ENTITY b "c">]>' + SYSTEM.format(CEX.replace("007", "&b;")), "entities"),
    ],
)
def test_a_doubtful_or_broken_file_is_refused_with_the_mend(tmp_path, name, text, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(tmp_path, name, text)


@pytest.mark.parametrize("suffix", [".cxt", ".cex", ".csv", ".csv.gz"])
@pytest.mark.parametrize("objects", [0, 1, 2, 5])
@pytest.mark.parametrize("attributes", [0, 1, 2, 5])
@pytest.mark.parametrize("names", [["0", "1", "x", "B", "2"], ["=1+1", 'a,"b"', "'-c", "d;e", "f g"]])
def test_what_is_written_reads_back(tmp_path, suffix, objects, attributes, names):
    context = Context(random_context(objects, attributes, 0.5).to_array(), names[:objects], names[:attributes])
    write_context(context, tmp_path / f"a{suffix}")
    assert read_context(tmp_path / f"a{suffix}") == context


def test_many_valued_cells_that_differ_only_in_case_are_not_guessed_at(tmp_path):
    with pytest.raises(UserError, match="'Red' and 'red'"):
        read(tmp_path, "a.csv", "name,hue,n\np,Red,1\nq,red,2\n", scale="nominal")
    assert read(tmp_path, "a.csv", "name,hue,n\np,Red,1\nq,red,2\n", scale="nominal", format="table").shape == (2, 4)


def test_fimi_keeps_objects_without_attributes_and_csv_holds_no_formula(tmp_path):
    context = Context([[1, 1], [0, 0]], attributes=[4, 9])
    write_context(context, tmp_path / "a.dat")
    assert read_context(tmp_path / "a.dat") == context
    write_context(Context([[1]], ["=1+1"], ["@a"]), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().split() == ["object,'@a", "'=1+1,1"]


@settings(max_examples=1500)
@given(st.sampled_from([*FILES.items(), ("a.dat", "1 2\n3\n"), ("b.csv", "p,a\n"), ("c.txt", "")]), st.data())
def test_a_damaged_file_gives_a_context_or_our_own_error(tmp_path, file, data):
    name, text = file
    start = data.draw(st.integers(0, len(text)))
    text = (
        text[:start]
        + data.draw(st.text('01x,;"\n\r\t <²\0', max_size=8))
        + text[start + data.draw(st.integers(0, 80)) :]
    )
    with contextlib.suppress(UserError):
        context = read(tmp_path, name, text, scale=data.draw(st.sampled_from([None, None, "nominal", "auto"])))
        assert context.to_array().sum() == context.crosses


@pytest.mark.parametrize("generator", ["independent", "dirichlet", "latent", "taxonomy"])
@pytest.mark.parametrize("density", [0, 0.1, 0.5, 0.8, 1])
def test_generators_have_the_density_asked_for(generator, density):
    tables = np.array(
        [
            random_context(20, 30, density, generator, seed).to_array()
            for seed in range(400 if generator in ("independent", "dirichlet") else 1500)
        ]
    )
    assert tables.mean() == pytest.approx(density, abs=0.02)
    assert np.ptp(tables.mean(axis=(0, 1))) < 0.05, "no column is favoured"


def test_dirichlet_rows_come_in_a_few_sizes():
    """Sizes are spread more widely than those of independent cells, yet more rows share the commonest one."""
    sizes = [random_context(500, 100, 0.5, "dirichlet", seed).rows.sizes for seed in range(10)]
    independent = random_context(500, 100, 0.5).rows.sizes
    assert np.mean([np.bincount(some).max() for some in sizes]) > 1.5 * np.bincount(independent).max()
    assert np.mean([some.std() for some in sizes]) > 3 * independent.std()
