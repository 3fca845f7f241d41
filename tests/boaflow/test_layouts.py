"""No row of a table is guessed away, and a refusal's advice leads to the right context."""

import re
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import boaflow
from boaflow import Context, read_context, write_context
from boaflow.cli import COMMANDS, main
from flowcore.cli import parse_arguments
from flowcore.errors import UserError

POND = Context([[1, 0], [1, 1], [0, 0]], ["duck", "swan", "frog"], ["flies", "white"])
BASKETS = "rice\nrice,beans,salt\nbeans,rice\nsalt,rice\n"
BOUGHT = [[1, 0, 0], [1, 1, 1], [1, 1, 0], [1, 0, 1]]
ITEMS = ["rice", "beans", "salt"]
RCF = "[Binary Relation]\nBirds\nduck | swan | frog |\nflies | white\n1 0\n1 1\n0 0\n"


def read(tmp_path, text, name="a.csv", **options):
    (tmp_path / name).write_text(text, options.get("encoding", "utf-8"))
    return read_context(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("text", "options", "expected", "notice"),
    [
        ("Pond\nname,flies,white\nduck,x,\nswan,x,x\nfrog,,\n", {}, POND, "line 1: left out as a title"),
        ("Pond\nname,flies,white\nduck,x,\nswan,x,x\nfrog\n", {"format": "table"}, POND, "line 1: left out as a title"),
        ("frog\nduck,x,\nswan,x,x\n", {}, Context([[0, 0], [1, 0], [1, 1]], ["frog", "duck", "swan"]), ""),
        ("flies,name,white\n1,duck,0\n1,swan,1\n0,frog,0\n", {}, POND, ""),
        ("flies,white,bird\nx,,duck\nx,x,swan\n,,frog\n", {}, POND, "column 'bird' names the objects"),
        ("a,b,n\n1,0,5\n1,1,7\n", {"names": "n"}, Context([[1, 0], [1, 1]], "57", "ab"), ""),
        ("name,flies,white\nduck,1.0000,-0.0\nswan,+1,1e0\nfrog,00,0.000e+00\n", {}, POND, ""),
        ("1.0e+00 0.0e+00\n0.0e+00 1.0e+00\n", {}, Context(np.eye(2)), ""),
        ("a,b\nx,x\n,\nx,\n", {}, Context([[1, 1], [0, 0], [1, 0]], None, "ab"), "line 3, are objects without"),
        (",\nx,x\n,x\n", {}, Context([[0, 0], [1, 1], [0, 1]]), "line 1, are objects without"),
        ("a\nx\n\nx\n", {}, Context([[1], [0], [1]], None, "a"), "line 3, are objects without"),
        ("a,b\n1,1\n,\n1,0\n", {}, Context([[1, 1], [1, 0]], None, "ab"), ""),
        ("r\np,a\np,b\nq,b\n", {}, Context([[0, 0], [1, 1], [0, 1]], "rpq", "ab"), "'r' is read as an object"),
        ("r,\np,5\nq,7\n", {"format": "pairs"}, Context([[0, 0], [1, 0], [0, 1]], "rpq", "57"), "'r' is read as"),
        ("Ours\nobject,attribute\nr\np,a\n", {}, Context([[0], [1]], "rp", "a"), "line 1: left out as a title"),
        ("Ours\nwho,what\n1,a\n2,a\n", {}, Context([[1], [1]], "12", "a"), "line 1: left out as a title"),
        ("Ours, 2020\nid,u,v\np,a,b\n", {"scale": "nominal"}, Context([[1, 1]], "p", ["u=a", "v=b"]), "as a title"),
        (",x\nx,x\nx,\n", {}, Context([[0, 1], [1, 1], [1, 0]]), ""),
        ("A, Jo;p\nB, Al;p\n", {}, Context([[1], [1]], ["A, Jo", "B, Al"], "p"), ""),
        ("object,attribute\np,x\nq,y\nq,x\n", {}, Context([[1, 0], [1, 1]], "pq", "xy"), ""),
        ("user_id,item_id\n1,1\n1,2\n2,1\n", {}, Context([[1, 1], [1, 0]], "12", "12"), ""),
        ("order_id,product_id\n1,10\n1,11\n2,10\n", {}, Context([[1, 1], [1, 0]], "12", ["10", "11"]), ""),
        ("flies,name\n1,duck\n0,frog\n", {}, Context([[1], [0]], ["duck", "frog"], ["flies"]), ""),
        ("name flies white\nduck 1 0\nswan 1 1\nfrog 0 0\n", {}, POND, ""),
        (",name,flies,white\n0,duck,1,0\n1,swan,1,1\n5,frog,0,0\n", {}, POND, "only numbers the rows"),
        (",name,hue\n0,p,u\n1,q,u\n", {"scale": "nominal"}, Context([[1], [1]], "pq", ["hue=u"]), "numbers the rows"),
        ("| | flies | white |\n|---|---|---|\n| duck | ✓ | ✗ |\n| swan | ✓ | ✓ |\n| frog | ✗ | ✗ |\n", {}, POND, ""),
        ("a,b\nx,x\n  \nx,\n", {}, Context([[1, 1], [1, 0]], None, "ab"), ""),
        ("0,1\n1,1\n", {}, Context([[0, 1], [1, 1]]), "give --header yes"),
        (BASKETS, {}, Context(BOUGHT, None, ITEMS), "read as baskets"),
        (BASKETS.replace(",", " "), {"format": "baskets"}, Context(BOUGHT, None, ITEMS), "separated by spaces"),
        ("a,b\n\nc\n", {"format": "baskets"}, Context([[1, 1, 0], [0, 0, 1]], None, "abc"), "1 empty row(s)"),
        (
            "r,t\n1.5,u\n2.5,u\n",
            {"scale": "nominal"},
            Context([[1, 0, 1], [0, 1, 1]], None, ["r=1.5", "r=2.5", "t=u"]),
            "line 1: taken as the header",
        ),
        (f"# ours\n[Relational Context]\nPond\n{RCF}[END Relational Context]\n", {"name": "a.txt"}, POND, ""),
        (f"{RCF.replace('1', '0')}{RCF}[Scaling Binary Relation]\n", {"name": "a.rcf", "part": 2}, POND, "is left out"),
        (
            "B\n\n1\n1\n\nBär\nFell\nX\n",
            {"name": "a.cxt", "encoding": "latin-1"},
            Context([[1]], ["Bär"], ["Fell"]),
            "",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_left_out_or_assumed_is_said(tmp_path, capsys, text, options, expected, notice):
    assert read(tmp_path, text, **options) == expected
    said = capsys.readouterr().err
    assert notice in said if notice else not said


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("name,a,b\nduck,x,\nswan,x,x,,ask the keeper\nfrog,,\n", {}, "line 3: 'ask the keeper'.*mend or remove it$"),
        ("name,a,b\nduck,,,ask,the,keeper\nfrog,x,\n", {"format": "table"}, "line 2: 'ask'"),
        ("1,0\n0,1\n1,1\n0,0\nl,1\n", {}, "line 5: 'l'.*mend or remove it$"),
        ("1,0,1\n1,1\n1,1,1\n", {}, "line 2: 2 cells"),
        ("name,a,b\np,✓,✓\nq,x,✓\n", {}, "marked in several ways"),
        ("name,a,b,Total\np,1,1,2\nq,0,1,1\n", {}, "remove the totals"),
        ("legs,a,b\n2,1,1\n4,0,1\n4,0,0\n", {}, "'2' is neither"),
        ("duck flies\nswan swims\n", {"format": "pairs"}, "--separator space"),
        (BASKETS + "Salt,rice\n", {}, "'salt' and 'Salt' could be one name"),
        ("Dear all\nthe pond is full\nof ducks\n", {}, "no context in a known format"),
        ("Dear all,\nthe pond is full\nof ducks, swans, and frogs\nthis year\n", {}, "no context in a known format"),
        ("radius,a,b\n17.99,1,0\n20.57,0,1\n", {}, "column 'radius' holds measurements"),
        ("name,size,weight\np,1.5,2\nq,2.5,3\n", {}, "column 'size' holds measurements"),
        ("radius,texture\n17.99,rough\n20.57,smooth\n", {}, "holds measurements"),
        ("age,hue,n\n31,red,u\n25,red,v\n", {"scale": "nominal"}, "column 'age' could name the objects or hold values"),
        ("who,what\np,5\nq,7\n", {"format": "pairs"}, "could be a header or data"),
        ("Ours\nwho,what\np,a\nq,b\n", {}, "line 2: .*could be a header or data"),
        ("milk, 1l;rice\nrice\n", {"format": "baskets"}, "give --separator"),
        ("", {"name": "a.ods"}, "save it as .xlsx"),
        ("", {"encoding": "klingon"}, "unknown encoding"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, text, options, message):
    (file := tmp_path / options.pop("name", "a.csv")).write_text(text)
    with pytest.raises(UserError, match=message):
        read_context(file, **options)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (BASKETS, {"scale": "nominal"}, Context(BOUGHT, None, ITEMS)),
        ("item 1,item 2,item 3\n" + BASKETS, {}, Context(BOUGHT, None, ITEMS)),
        ("p,rice\nq,rice,beans,salt\nr,beans,rice\ns,salt,rice\n", {}, Context(BOUGHT, "pqrs", ITEMS)),
        (
            'id,items\np,rice\nq,"rice, beans, salt"\nr,"beans,rice"\ns,"salt,rice"\n',
            {},
            Context(BOUGHT, "pqrs", ITEMS),
        ),
        ("id,items\np,rice\nq,rice|beans|salt\nr,beans|rice\ns,salt|rice\n", {}, Context(BOUGHT, "pqrs", ITEMS)),
        ("flies,white,bird\n1,0,duck\n1,1,swan\n0,0,frog\n", {"format": "table"}, POND),
        ("bird,flies,white\nduck,1,0\nswan,1,1\nfrog,0,0\n", {"format": "matrix"}, POND),
        ("name,hue,n\np,red,u\nq,red,u\n", {}, Context([[1, 1], [1, 1]], "pq", ["hue=red", "n=u"])),
    ],
)
def test_following_the_advice_gives_the_right_context(tmp_path, text, options, expected):
    with pytest.raises(UserError) as refusal:
        read(tmp_path, text, **options)
    advice = shlex.split(re.search(r"give((?: --\w+ \w+)+)", str(refusal.value))[1])
    assert main(["convert", str(tmp_path / "a.csv"), "--out", str(tmp_path / "b.cxt"), *advice]) == 0
    assert read_context(tmp_path / "b.cxt") == Context(
        expected.to_array(), map(str, expected.objects), expected.attributes
    )


@pytest.mark.parametrize("command", ["concepts", "implications", "convert", "embed", "evaluate"])
@pytest.mark.parametrize("option", ["format", "scale", "header", "names", "part", "separator", "quoting", "encoding"])
def test_every_command_that_reads_a_context_has_the_options_that_refusals_name(command, option):
    given = parse_arguments("boaflow", "", COMMANDS, [command, f"--{option}", "1"])[1][option]
    assert given == (["1"] if option == "scale" else "1")


def test_a_workbook_is_read_under_any_name_and_its_sheet_can_be_chosen(tmp_path):
    frame = pd.DataFrame(POND.to_array(), POND.objects, POND.attributes)
    frame.astype(int).to_excel(tmp_path / "a.xlsx", startrow=1, startcol=2)
    assert read_context((tmp_path / "a.xlsx").rename(tmp_path / "a.csv")) == POND
    with pd.ExcelWriter(tmp_path / "b.xlsx") as workbook:
        frame.to_excel(workbook, sheet_name="named")
        frame[::-1].map({True: "x", False: None}.get).to_excel(workbook, sheet_name="bare", index=False)
    with pytest.raises(UserError, match="--part from 1 'named', 2 'bare'"):
        read_context(tmp_path / "b.xlsx")
    assert read_context(tmp_path / "b.xlsx", part=1) == POND
    assert read_context(tmp_path / "b.xlsx", part=2) == Context(POND.to_array()[::-1], None, POND.attributes)


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16"])
def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path, encoding):
    write_context(context := Context([[1, 0]], ["<Bär> & co"], ["a", "b"]), file := tmp_path / "a.cex")
    file.write_text(file.read_text("utf-8").replace("UTF-8", encoding), encoding)
    assert read_context(file) == context


def test_sets_of_names_and_arrow_tables_are_contexts():
    assert Context({"duck": {"flies"}, "swan": ["white", "flies"], "frog": ()}) == POND
    assert Context([{"flies"}, {"white", "flies"}, set()], POND.objects) == POND
    assert Context(pa.table({"flies": [1, 1, 0], "white": [0, 1, 0]}), POND.objects) == POND
    assert Context(pd.Series([{"flies"}, {"white", "flies"}, set()], POND.objects)) == POND
    assert Context(pd.DataFrame({"a": [1], "schema": [0]})).attributes == ["a", "schema"]
    assert boaflow.count_concepts({"duck": {"flies"}, "frog": set()}) == 2
    for mistaken in ({"flies": [1, None, 0]}, {"flies": ["x", ""]}, {"duck": "flies"}, {"duck": {"flies": False}}):
        with pytest.raises(UserError, match="set"):
            Context(mistaken)


def test_a_context_shows_itself_in_a_notebook_with_names_as_text():
    page = Context([[1, 0]], ["<b>"], ["a", "b"])._repr_html_()
    assert "<th>&lt;b&gt;</th><td>×</td><td></td>" in page


@pytest.mark.parametrize(("share", "count"), [(0.07, 7), (0.5, 50), (0.101, 11), (np.float32(0.3), 30), (20.0, 20)])
def test_a_minimum_support_below_one_is_a_share(tmp_path, capsys, share, count):
    chain = Context(np.tri(100, dtype=bool))  # one concept for each number of objects
    assert boaflow.count_concepts(chain, share) == len(list(boaflow.concepts(chain, share))) == 101 - count
    write_context(chain, tmp_path / "a.cxt")
    assert main(["concepts", str(tmp_path / "a.cxt"), "--count", "--min-support", str(share)]) == 0
    assert capsys.readouterr().out == f"{101 - count}\n"


@pytest.mark.parametrize("support", [1.0, 1.5, -1, np.nan, "many"])
def test_a_minimum_support_that_is_neither_a_count_nor_a_share_is_refused(support):
    with pytest.raises(UserError, match="min_support is"):
        boaflow.count_concepts(POND, support)
