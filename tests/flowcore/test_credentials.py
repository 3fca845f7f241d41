"""However a URI is mistyped, its secret is neither shown nor made the name of a folder."""

import traceback

import pytest

import boaflow
from boaflow.cli import main
from flowcore.errors import UserError, shown
from flowcore.uris import below, parse_uri, public_form, without_credentials


@pytest.fixture(autouse=True)
def no_real_store(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")


MISTYPED = [
    "s4://KEY:SEC/RET@bucket/run",
    "s3:/KEY:SEC/RET@bucket/run",
    "s3//KEY:SECRET@bucket/run",
    "s3:KEY:SECRET@bucket/run",
    "s3;//KEY:SECRET@bucket/run",
    "://KEY:SECRET@bucket/run",
    " s3://KEY:SECRET@bucket/run",
    "s33://KEY:SEC@RET@bucket/run",
    "s33://KEY:SEC?RET#@bucket/run",
    "s33://SECRET@bucket/run",
    "s33://:SECRET@bucket/run",
    "s33://KEY:SECRET@<bucket>/run",
    "s3://KEY:SEC/RET@/run",
    "s3://KEY:SECRET@",
    "s3://KEY:SECRET/bucket/run",
    "s3:/KEY:SECRET/bucket/run",
    "s3:/:SECRET@bucket/run",
    "s3:/KEY:SEC RET@bucket/run",
    "s4:KEY:SECRET@bucket/run",
    "s3::/KEY:SECRET@bucket/run",
    "KEY:SEC/RET@bucket/run",
    "s33://bucket/run?X-Amz-Signature=SECRET&region=here",
    "s3://bucket/run?secret_key=SECRET",
    f"s33://KEY:SECRET{'T' * 80}@bucket/run",
]


@pytest.mark.parametrize("uri", MISTYPED)
@pytest.mark.parametrize("line", ["generate --out", "generate --config", "generate --train", "generate", "concepts"])
def test_a_command_refuses_it_without_showing_the_secret(uri, line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([*line.split(), uri]) == 2
    shown = capsys.readouterr().err
    assert not [part for part in ("KEY", "SEC", "RET") if part in shown]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("uri", MISTYPED)
def test_the_librarys_traceback_does_not_show_it_either(uri):
    with pytest.raises(UserError) as raised:
        boaflow.read_context(uri)
    assert "SEC" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "text", ["runs/12:30@lab/a.csv", "me@lab: 1:2", "C:/me@lab", "s3://bucket/to/me@lab:1.csv", "why?a=b"]
)
def test_what_holds_no_credentials_is_left_alone(text):
    assert without_credentials(text) == public_form(text) == text


def test_a_secret_may_hold_any_character_and_is_kept_below_its_folder():
    uri = parse_uri(below("S3://KEY:a/b+c@d?@bucket/my runs/?region=here", "model"))
    assert str(uri) == "s3://KEY:a%2Fb%2Bc%40d%3F@bucket/my%20runs/model?region=here"


@pytest.mark.timeout(20)
def test_any_long_value_can_be_shown():
    assert shown("a" * 500_000) == repr("a" * 57 + "...")
    assert shown("海" * 200 + " https://example.org") == repr("海" * 57 + "...")
