import base64
import csv
from xml.etree import ElementTree

from flowcore.report.files import files_of
from flowcore.report.page import Page, Section, Table
from flowcore.report.plots import picture, short

ATTACK = '<script>alert("$x^$")</script>'


def test_users_text_stays_text_everywhere_on_the_page():
    plot = picture(lambda figure: figure.subplots().set_title(short(ATTACK + "\x01", 99)), ATTACK, height=2)
    page = Page(ATTACK, ATTACK, [ATTACK], [Section(ATTACK, [ATTACK, Table([ATTACK], [[ATTACK]], ATTACK), plot])])
    page = page.html()
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 12
    drawing = ElementTree.fromstring(base64.b64decode(plot.data_uri.partition(",")[2]))
    assert ATTACK in [element.text for element in drawing.iter()]


def test_a_named_table_is_csv_that_runs_no_formula_and_latex_that_runs_no_command():
    rows = [["=1+1", "-0.5", "2,455"], ["[x]\\input{é}\n50%", "+1.0", "< 1"]]
    table = Table(["@name", "R²", "n"], rows, "One\n\\two", name="a")
    files = dict(files_of(Page("", "", [], [Section("", [table, Table(["unnamed"], [])])])))
    assert list(files) == ["table-a.csv", "table-a.tex"]
    cells = list(csv.reader(files["table-a.csv"].decode("utf-8-sig").splitlines(keepends=True)))
    assert cells == [["'@name", "R²", "n"], ["'=1+1", "-0.5", "2455"], rows[1]]
    lines = files["table-a.tex"].decode().splitlines()
    assert lines[:2] == [r"% One \textbackslash{}two", r"\begin{tabular}{lrr}"]
    assert lines[5] == r"=1+1 & $-$0.5 & 2,455 \\"
    assert lines[6] == r"{[}x]\textbackslash{}input\{é\} 50\% & +1.0 & \textless{} 1 \\"
