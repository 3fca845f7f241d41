"""Kaggle's TED Talks layout: `ted_main.csv` and `transcripts.csv`, joined on `url`."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from flowcore.errors import UserError, shown
from flowcore.location import Location
from tdaflow.corpus.files import table_called
from tdaflow.corpus.records import Corpus, Record, SizedFile, Wanted, required_column, with_notices
from tdaflow.corpus.tables import open_table
from tdaflow.corpus.tables.table import FileOptions, Table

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
_TALK_COLUMNS = ["url", "ratings", "views"]


def is_ted(files: Mapping[str, int]) -> bool:
    return table_called("ted_main", files) is not None


def _open(file: Location, options: FileOptions, needed: list[str]) -> Table:
    """Its rows also have the needed columns under our own spellings."""
    table = open_table(file, options, "url")
    names = {name: required_column(name, table.columns, file) for name in needed}

    def rows() -> Iterator[dict[str, str]]:
        for number, row in enumerate(table.rows(), 1):
            if not row[names["url"]].strip():
                raise UserError(
                    f"{file}: row {number} has no url, by which the two files are joined; mend or remove it"
                )
            yield row | {name: row[column] for name, column in names.items()}

    return Table(list(dict.fromkeys([*table.columns, *needed])), rows, table.notices)


def _rating_shares(talk: dict[str, str], per: str, file: Location) -> dict[str, str]:
    """Each rating's count divided by the talk's views or votes; blank where there are none."""
    try:
        ratings = ast.literal_eval(talk["ratings"].strip() or "[]")
        counts = {rating["name"].lower(): float(rating["count"]) for rating in ratings}
        total = sum(counts.values()) if per == "votes" else float(talk["views"].strip() or 0)
    except (ValueError, SyntaxError, TypeError, KeyError, AttributeError, RecursionError, OverflowError) as error:
        raise UserError(
            f"{file}, talk {shown(talk['url'].strip(), 100)}: `views` must be a plain number and `ratings` "
            "a list such as [{'name': 'Funny', 'count': 3}]"
        ) from error
    return {name: repr(counts.get(name, 0) / total) if counts and total > 0 else "" for name in RATINGS}


@dataclass(frozen=True)
class _Talks:
    first_file: SizedFile
    transcripts: Location
    options: FileOptions
    ratings_per: str

    def records(self, wanted: Wanted) -> Iterator[Record]:
        talks = _open(self.first_file.location, self.options, _TALK_COLUMNS)
        transcripts = _open(self.transcripts, self.options, ["url", "transcript"])
        return with_notices(self._joined(talks, transcripts), [*talks.notices, *transcripts.notices])

    def _joined(self, talks: Table, transcripts: Table) -> Iterator[Record]:
        main = self.first_file.location
        fields = {talk["url"].strip(): talk | _rating_shares(talk, self.ratings_per, main) for talk in talks.rows()}
        transcribed = set()
        for row in transcripts.rows():
            transcribed.add(url := row["url"].strip())
            yield Record(url, row["transcript"], fields.get(url, {}))
        yield from (Record(url, "", row, "no transcript") for url, row in fields.items() if url not in transcribed)


def open_ted(folder: Location, files: Mapping[str, int], options: FileOptions, ratings_per: str) -> Corpus:
    main, transcripts = (table_called(stem, files) for stem in ("ted_main", "transcripts"))
    if main is None or transcripts is None:
        raise UserError(f"{folder}: the TED layout needs both ted_main.csv and transcripts.csv")
    return Corpus(
        str(folder),
        [_Talks(SizedFile(folder / main, files[main]), folder / transcripts, options, ratings_per)],
        files[main] + files[transcripts],
        list(dict.fromkeys([*RATINGS, *_open(folder / main, options, _TALK_COLUMNS).columns])),
        [folder / main, folder / transcripts],
        [f"{rating}:median" for rating in RATINGS],
        "title",
        is_ted=True,
    )
