"""Kaggle's TED Talks layout: `ted_main.csv` and `transcripts.csv`, joined on `url`."""

import ast

from flowcore.errors import UserError, shown
from flowcore.location import Location
from tdaflow.corpus.records import Corpus, Record, required_column
from tdaflow.corpus.tables import read_table, table_in

RATINGS = [
    "beautiful",
    "confusing",
    "courageous",
    "fascinating",
    "funny",
    "informative",
    "ingenious",
    "inspiring",
    "jaw-dropping",
    "longwinded",
    "obnoxious",
    "ok",
    "persuasive",
    "unconvincing",
]


def is_ted(folder: Location) -> bool:
    return table_in(folder, "ted_main") is not None


def _read(folder: Location, stem: str, needed: list[str]) -> tuple[Location, list[dict[str, str]]]:
    if (file := table_in(folder, stem)) is None:
        raise UserError(f"{folder}: the TED layout needs both ted_main.csv and transcripts.csv")
    table = read_table(file, "url")
    names = {name: required_column(name, table.columns, file) for name in needed}
    if nameless := [number for number, row in enumerate(table.rows, 1) if not row[names["url"]].strip()]:
        raise UserError(f"{file}: row {nameless[0]} has no url, by which the two files are joined; mend or remove it")
    return file, [row | {name: row[column] for name, column in names.items()} for row in table.rows]


def _rating_shares(talk: dict[str, str], per: str, file: Location) -> dict[str, str]:
    """Each rating's count divided by the talk's views or votes; blank where there are none."""
    try:
        ratings = ast.literal_eval(talk["ratings"].strip() or "[]")
        counts = {rating["name"].lower(): float(rating["count"]) for rating in ratings}
        total = sum(counts.values()) if per == "votes" else float(talk["views"].strip() or 0)
    except (ValueError, SyntaxError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise UserError(
            f"{file}, talk {shown(talk['url'].strip(), 100)}: `views` must be a plain number and `ratings` "
            "a list such as [{'name': 'Funny', 'count': 3}]"
        ) from error
    return {name: repr(counts.get(name, 0) / total) if counts and total > 0 else "" for name in RATINGS}


def read_ted(folder: Location, ratings_per: str) -> Corpus:
    main, talks = _read(folder, "ted_main", ["url", "ratings", "views"])
    _, transcripts = _read(folder, "transcripts", ["url", "transcript"])
    fields = {talk["url"].strip(): talk | _rating_shares(talk, ratings_per, main) for talk in talks}
    texts = [(row["url"].strip(), row["transcript"]) for row in transcripts]
    records = [Record(url, text, fields.get(url, {})) for url, text in texts]
    transcribed = {url for url, _ in texts}
    records += [Record(url, "", row, "no transcript") for url, row in fields.items() if url not in transcribed]
    columns = list(dict.fromkeys([*RATINGS, *(talks[0] if talks else [])]))
    return Corpus(str(folder), records, columns, [f"{rating}:median" for rating in RATINGS], "title")
