"""Scales against their definitions and pandas, and files against the DataFrames that they were saved from."""

import operator
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_iris

import boaflow
from boaflow import Context, read_context, scale
from boaflow.cli import main
from boaflow.settings import ReadingOptions
from flowcore.errors import UserError

NUMBERS = st.lists(
    st.integers(-3, 3).map(float) | st.floats() | st.floats(-9, 9).map(lambda x: round(x, 1)), min_size=1, max_size=25
).filter(lambda values: not np.isnan(values).all())
COMPARISONS = {"≥": operator.ge, "≤": operator.le, "<": operator.lt, "=": operator.eq}


def meant_by(name, values):
    """The objects of which an attribute's name is true."""
    low, sign, threshold = re.fullmatch(r"(?:(\S+) ≤ )?x ?([≥≤<=]) ?(\S+)", name).groups()
    return COMPARISONS[sign](values, float(threshold)) & (values >= float(low or "-inf"))


def extents(values, choice="auto"):
    context = scale({"x": values}, {"x": choice})
    return {name: list(context.extent(name)) for name in context.attributes}


@pytest.fixture(scope="module")
def flowers():
    iris = load_iris(as_frame=True)
    return iris.data.rename(columns=lambda title: title[:-5]).assign(species=iris.target_names[iris.target])


@pytest.fixture
def read(tmp_path):
    def read_text(text, scale="auto", **options):
        (tmp_path / "a.csv").write_text(text, "utf-8")
        return read_context(tmp_path / "a.csv", scale=scale, **options)

    return read_text


@settings(max_examples=300)
@given(
    NUMBERS,
    st.sampled_from(["ordinal", "ordinal-down", "interordinal", "bins"]),
    st.sampled_from(["", "/2", "/3", "/7", "=0.5,-1,2"]),
)
def test_a_name_is_true_of_exactly_the_objects_that_have_the_attribute(values, name, detail):
    values = np.array(values)
    context = scale({"x": values}, name + detail)
    table = context.to_array()
    assert context == Context(
        np.transpose([meant_by(one, values) for one in context.attributes]), None, context.attributes
    )
    assert context.scaling[0].missing == np.isnan(values).sum()
    if name == "bins":
        assert (table.sum(1) == ~np.isnan(values)).all()
    if detail.startswith("/") and name != "interordinal":
        assert np.unique(table, axis=1).shape == table.shape or name == "bins"
        assert table.shape[1] <= int(detail[1:])


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=12))
def test_the_elementary_scales(values):
    column, levels = np.array(values)[:, None], np.unique(values)
    for name, table in {
        "nominal": column == pd.unique(column[:, 0]),
        "ordinal": column >= levels,
        "ordinal-down": column <= levels,
        "interordinal": np.hstack([column <= levels, column >= levels]),
    }.items():
        assert np.array_equal(scale(column, name).to_array(), table)


@pytest.mark.parametrize("groups", [2, 3, 4, 10])
def test_bins_agree_with_pandas(groups):
    values = np.random.default_rng(groups).lognormal(size=60)
    edges = np.sort(values[:groups])
    assert np.array_equal(scale({"x": values}, {"x": groups}).to_array(), pd.get_dummies(pd.qcut(values, groups)))
    expected = pd.get_dummies(pd.cut(values, [-np.inf, *edges, np.inf], right=False))
    assert np.array_equal(scale({"x": values}, {"x": edges}).to_array(), expected)


def test_quantile_thresholds_are_short_and_still_even():
    context = scale({"x": np.random.default_rng(0).normal(size=100_000)}, "bins/4")
    assert max(map(len, re.findall(r"[\d.]+", " ".join(context.attributes)))) <= 4
    assert context.to_array().mean(0) == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize(
    ("values", "choice", "expected"),
    [
        ([True, False, None], "auto", {"x": [0]}),
        (["No", "YES", "?"], "auto", {"x": [1]}),
        ([0.0, 1.0, np.nan], "auto", {"x": [1]}),
        (pd.array([2, None, 1, 2, 1]), "auto", {"x=1": [2, 4], "x=2": [0, 3]}),
        (["1,5", "NA", "?", " 2,5"], "auto", {"x ≥ 2": [3]}),
        (["EU", "NA", "", "EU "], "auto", {"x=EU": [0, 3], "x=NA": [1]}),
        ([7.5, 7.5], "auto", {"x=7.5": [0, 1]}),
        ([0] * 9 + [5], "bins/4", {"x < 5": list(range(9)), "x ≥ 5": [9]}),
        (np.float32([4.3, 4.2]), "ordinal", {"x ≥ 4.2": [0, 1], "x ≥ 4.3": [0]}),
        (["-inf", "1", "Inf"], "bins=-inf,1,inf", {"x < 1": [0], "x ≥ 1": [1, 2]}),
        (["High", "low", "?"], ["low", "mid", "high"], {"x ≥ low": [0, 1], "x ≥ mid": [0], "x ≥ high": [0]}),
        (["b", "a"], ("ordinal-down", ["b", "a"]), {"x ≤ b": [0], "x ≤ a": [0, 1]}),
        (pd.Categorical(["S", "L", None], ["S", "M", "L"], True), "auto", {"x ≥ S": [0, 1], "x ≥ L": [1]}),
        (pd.Categorical(["S", "L"], ["S", "M", "L"], True), "ordinal=M", {"x ≥ M": [1]}),
        (pd.to_datetime(["2021-03-01", None, "2020-01-01"]), "auto", {"x ≥ 2021-03-01": [0]}),
        (["2020-01-01 09:00", "2020-01-01 11:00"], "ordinal=2020-01-01 10:30", {"x ≥ 2020-01-01 10:30:00": [1]}),
        (["2020-01-01T09:00+05:00", "2020-01-01T05:00Z"], "auto", {"x ≥ 2020-01-01 05:00:00 UTC": [1]}),
        ([2**60, 2**60 + 1, 2**60], "auto", {f"x={2**60}": [0, 2], f"x={2**60 + 1}": [1]}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_kinds_of_column(values, choice, expected):
    assert extents(values, choice) == expected


def test_ids_free_text_and_empty_columns_give_no_attributes(capsys):
    table = {"b": [0, 1] * 15, "PatientId": range(100, 130), "remark": [f"no. {k}" for k in range(30)], "c": None}
    context = scale(table)
    assert (context.objects[0], context.attributes) == ("100", ["b"])
    assert [one.scale for one in context.scaling] == ["boolean", "names", "left out", "left out"]
    assert "remark: left out, as its 30 different values look like ids" in capsys.readouterr().err
    assert scale(table, names="remark").objects == table["remark"]
    assert scale(pd.DataFrame(table).set_index("remark")).objects == table["remark"]


def test_attribute_names_are_distinct():
    frame = pd.DataFrame([["u", "u", 1, 0], ["u", "v", 0, 1]], columns=["a", "a", "a=u", "a (2)"])
    assert scale(frame).attributes == ["a=u", "a (3)=u", "a (3)=v", "a=u (2)", "a (2)"]


def test_a_scale_for_all_columns_goes_to_those_that_can_take_it(flowers):
    scales = [one.scale for one in scale(flowers, ["bins/3", {"Sepal_Width": "skip"}]).scaling]
    assert scales == ["bins", "left out", "bins", "bins", "nominal"]
    answers = {"q": ["low", "high", "low"], "hue": ["red", "red", "red"], "n": [1, 1, 1]}
    assert scale(answers, "ordinal=low,high").attributes == ["q ≥ low", "q ≥ high", "hue=red", "n"]


def test_auto_gives_usable_lattices_and_a_short_account(flowers, capsys):
    context = scale(flowers)
    assert 30 < boaflow.count_concepts(context) < 300
    assert "petal length: ordinal, at quartiles: petal length ≥ 1.6, petal" in capsys.readouterr().err
    assert [name for one in context.scaling for name in one.attributes] == context.attributes
    assert context.transpose().scaling == Context([[1]]).scaling == []
    wide = scale(load_breast_cancer(as_frame=True).frame)
    assert wide.shape == (569, 31)
    assert boaflow.count_concepts(wide) < 2e6
    assert len(capsys.readouterr().err.splitlines()) == 10


def test_other_tables_give_what_the_dataframe_gives(flowers):
    assert (
        scale(pa.table(flowers)) == scale(flowers.to_dict("list")) == scale(flowers.convert_dtypes()) == scale(flowers)
    )
    assert scale(flowers.to_numpy()).attributes[0] == "column 0 ≥ 5.2"


@pytest.mark.parametrize("choice", ["auto", "nominal", "interordinal", {"*": "bins/3", "age": [18, 65]}])
def test_a_file_gives_what_its_dataframe_gives(read, choice):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "who": [f"p{k}" for k in range(40)],
            "age": random.integers(1, 90, 40),
            "weight": np.where(random.random(40) < 0.2, np.nan, random.normal(70, 9, 40)),
            "smokes": random.random(40) < 0.5,
            "town": random.choice(["Ely", "Bath, UK", None], 40),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 999, 40), "D"),
        }
    )
    from_file, from_frame = read(frame.to_csv(index=False), choice), scale(frame, choice)
    assert (from_file, from_file.scaling) == (from_frame, from_frame.scaling)
    assert from_file.objects[:2] == ["p0", "p1"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda frame: frame.to_csv(),
        lambda frame: frame.to_csv(index=False, sep=";", decimal=","),
        lambda frame: frame.to_csv(index=False, decimal=","),
        lambda frame: frame.to_csv(index=False, sep="\t", float_format="%.3e"),
        lambda frame: (
            "\ufeffOur flowers\n\n" + frame.to_csv(index=False, lineterminator="\n").replace("\n", ",\r\n,,\r\n")
        ),
    ],
)
def test_files_as_people_save_them(read, flowers, saved):
    assert read(saved(flowers)) == scale(flowers)


def test_row_numbers_give_way_to_names(read):
    assert read(",bird,kg\n4,duck,1.5\n2,swan,9.5\n", "ordinal/2") == Context([[0], [1]], ["duck", "swan"], ["kg ≥ 9"])


def test_files_without_a_header(read, flowers):
    numbered = flowers.set_axis(range(5), axis=1)
    assert read(flowers.to_csv(index=False, header=False)) == read(numbered.to_csv(index=False)) == scale(numbered)
    with_ids = flowers.set_axis(range(8000, 8300, 2)).to_csv(header=False)
    with pytest.raises(UserError, match="could name the objects or hold values; add --names 1"):
        read(with_ids)
    assert np.array_equal(read(with_ids, names=1).to_array(), scale(flowers).to_array())


def test_a_table_of_marks_stays_as_it_is(read):
    assert read(text := "name,flies,white,red\nduck,1,0,0\nswan,1,1,0\nfrog,0,0,0\n") == read(text, None)


@pytest.mark.parametrize(
    ("text", "choice", "message"),
    [
        ("a,b\n1.5,u\n", "ordnal", "unknown scale 'ordnal'; did you mean 'ordinal'"),
        ("a,b\n1.5,u\n", "a:bins=4", "column 'a': .*write bins/4 or bins=4.0"),
        ("a,b\n1.5,u\n", "a:bins/1", "column 'a': .*give 2 to"),
        ("a,b\n1.5,u\n", "a:nominal/3", "takes neither"),
        ("a,b\n1.5,u\n", ["auto", "nominal"], "two scales are given for all columns"),
        ("age,b\n1.5,u\n", "aeg:bins", "a.csv: the table has no column 'aeg'; did you mean 'age'"),
        ("a,b\n1.5,u\n", "a:bins=1,nan", "a.csv: column 'a' cannot be cut at 'nan'"),
        ("a,b\n1.5,u\n", "b:ordinal", "column 'b' has 'u', which is not a number; .*ordinal=low,mid,high"),
        ("a,b\n1.5,u\n", "b:ordinal=v,w", "column 'b' has 'u', which is not in its order"),
        ("a,b\n1.5,u\n", "b:boolean", "column 'b' has 'u'; for boolean"),
        ("a,b\n1.5,u\n", "skip", "no column gives an attribute"),
        ("a,b\n1.5,Red\n2.5,red\n", "auto", "'Red' and 'red'"),
        ("a;b\n1,200;u\n990;u\n", "auto", "column 'a' has '1,200', whose comma could mark decimals or thousands"),
        ("a;b\n1,5;u\n1.200;u\n", "auto", "keep to one decimal mark"),
        ("a,b\n" + "".join(f"{k}.5,u\n" for k in range(9)) + "1.5 cm,u\n", "auto", "'a' has '1.5 cm' among numbers"),
        ("a;b\n1.234;0,5\n2.501;1,5\n", "auto", "column 'a' has '1.234', whose point could mark decimals or thousands"),
        ("a,b\n1.200,u\n950,v\n", "auto", "column 'a' has '1.200', whose point"),
        ("name;a\nu;$1,200\nv;$950\n", "auto", "column 'a' has '1,200', whose comma"),
        ("name,v\n,cm\nA,1.2\nB,2.2\n", "auto", "'v' has 'cm' among numbers"),
        ("a,b\n1.5,u\n2.5,v\n", "bins=2,x5", "column 'a' cannot be cut at 'x5'"),
        ("id,b\nA,low\nB,mid\nC,high\n", "ordinal=low,mid,hihg", "'high', which is not in its order.*--missing"),
        ("a,b,c\n1.5,2,u\n1,5,2,u\n2.5,3,v\n", "auto", "line 3: 4 cells where other rows have 3"),
        ("1,5;2,5\n3,5;4,5\n", "auto", "give --separator ';'"),
        ("a b\n1.5 2.5\n3.5 4.5\n", "auto", "give --separator space"),
    ],
)
def test_a_mistake_gets_its_mend(read, text, choice, message):
    with pytest.raises(UserError, match=message):
        read(text, choice)


@pytest.mark.parametrize(
    ("values", "last"),
    [
        (["1%", "20%", "3%"], "x ≥ 20%"),
        (["$1.50", "$20.25", "$3"], "x ≥ $20.25"),
        (["1,5 cm", "20 cm", "3cm"], "x ≥ 20 cm"),
        (["−30", "20", "3"], "x ≥ 20"),
        (["1.234", "20.001", "3"], "x ≥ 20.001"),
        (pd.to_timedelta([1, 20, 3], "D"), "x ≥ 20 days"),
        (pd.to_timedelta([1, 20.5, 3], "s"), "x ≥ 20.5 s"),
        (pd.PeriodIndex(["2020-01", "2021-05", "2020-03"], freq="M"), "x ≥ 2021-05-01"),
        (pd.to_datetime([0, 86_400 * 10**9 + 1, 10**9]), "x ≥ 1970-01-02"),
    ],
)
def test_units_durations_and_periods_have_their_order(values, last):
    context = scale({"x": values, "y": [1.5, 2.5, 3.5]}, {"y": "skip", "*": "ordinal"})
    assert (context.objects, context.rows.sizes.tolist(), context.attributes[-1]) == ([0, 1, 2], [1, 3, 2], last)


def test_cells_can_be_declared_missing(read):
    frame = pd.DataFrame({"id": list("ABC"), "answer": ["No", "don't know", "Yes!"], "age": [99.0, 20, 30]})
    options = {"scale": {"answer": ["No", "Yes!"], "age": "ordinal"}, "missing": ["Don't know", 99]}
    context = scale(frame, **options)
    assert context == read(frame.to_csv(index=False), options["scale"], missing=options["missing"])
    assert (context.intent("A"), context.intent("B")) == (("answer ≥ No",), ("age ≥ 20",))


def test_running_numbers_name_the_objects_and_a_footer_is_no_object(read):
    context = read("Respondent,sex\n" + "".join(f"{1001 + k},F\n" for k in range(8)) + "\nSource: a survey\n")
    assert context == Context(np.ones((8, 1)), map(str, range(1001, 1009)), ["sex=F"])
    assert read("name,smoker\nA,yes\nB,no\n").extent("smoker") == ("A",)


def test_what_cannot_be_scaled_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"column 'x' gives 5,000,050,000 of .*ordinal/4"):
        scale({"x": np.arange(100_000)}, "ordinal")
    for table in ({"a": [1], "b": [1, 2]}, np.zeros((2, 2, 2)), None, Context([[1]])):
        with pytest.raises(UserError, match="give a DataFrame"):
            scale(table)
    boaflow.write_context([[1]], tmp_path / "a.cxt")
    with pytest.raises(UserError, match=r"is read as cxt.*leave out --scale"):
        scale(tmp_path / "a.cxt")


def test_refusals_of_numbers_lead_to_scaling(read, flowers):
    for frame in (flowers, flowers.iloc[:, :2]):
        with pytest.raises(UserError, match="give --scale auto"):
            read(frame.to_csv(index=False), None)
        with pytest.raises(UserError, match=r"boaflow\.scale"):
            Context(frame)


def test_settings_keep_a_choice_in_a_form_that_a_run_can_record():
    given = {"x": np.array([1.5, 3]), 7: "ordinal/2"}
    recorded = ReadingOptions.model_validate_json(ReadingOptions(scale=given).model_dump_json()).scale
    table = {"x": [1, 2, 3], 7: [4, 5, 6]}
    assert scale(table, recorded) == scale(table, given)
    assert ReadingOptions(scale=None).scale == []


def test_options_job_files_and_python_say_the_same(flowers, tmp_path, monkeypatch, python):
    monkeypatch.chdir(tmp_path)
    (frame := flowers.rename(columns={"sepal length": "size: cm"})).to_csv("a.csv", index=False)
    scaled = scale(frame, {"*": "ordinal/2", "size: cm": ("bins", [5, 6.5]), "species": "skip"})
    (tmp_path / "job.yaml").write_text('scale:\n  "*": {ordinal: 2}\n  "size: cm": [5, 6.5]\n  species: skip\n')
    options = ["--scale", "ordinal/2", "--scale", "size: cm:bins=5,6.5", "--scale", "species:skip"]
    assert main(["convert", "a.csv", "--out", "job.cxt", "--config", "job.yaml"]) == 0
    imports = python("-X", "importtime", "-m", "boaflow", "convert", "a.csv", "--out", "options.cxt", *options).stderr
    assert not {"torch", "ray", "pandas"} & {line.split("|")[-1].strip() for line in imports.splitlines()}
    expected = Context(scaled.to_array(), map(str, scaled.objects), scaled.attributes)
    assert read_context("job.cxt") == read_context("options.cxt") == expected
