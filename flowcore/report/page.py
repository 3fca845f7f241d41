"""The parts of a report, and the page that holds them. All text is escaped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

import jinja2


@dataclass(frozen=True)
class Table:
    """The first `text_columns` columns are set as text and the rest as numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    text_columns: int = 1


@dataclass(frozen=True)
class Picture:
    data_uri: str
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Table | Picture]


def time_section(seconds: Mapping[str, float]) -> Section:
    rows = [[stage, f"{spent:,.1f}"] for stage, spent in [*seconds.items(), ("total", sum(seconds.values()))]]
    caption = "Work kept from an earlier run in this folder takes no time here."
    return Section("Time per stage", [Table(["Stage", "Seconds"], rows, caption)])


@dataclass(frozen=True)
class Page:
    """The first sentence of `answer` is the headline."""

    title: str
    subtitle: str
    answer: Sequence[str]
    sections: Sequence[Section]

    def html(self) -> str:
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        template = environment.from_string((files("flowcore.report") / "page.html").read_text(encoding="utf-8"))
        return template.render(vars(self))
