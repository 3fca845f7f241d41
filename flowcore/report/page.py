"""The parts of a report, and the page that holds them. All text is escaped."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files


@dataclass(frozen=True)
class Table:
    """The first `text_columns` columns are set as text and the rest as numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    text_columns: int = 1
    name: str = ""
    """With one, it is also written as files."""


@dataclass(frozen=True)
class Picture:
    svg: bytes
    caption: str
    name: str = ""
    """With one, it is also written as a file."""

    @property
    def data_uri(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    group: int
    title: str
    lines: Sequence[tuple[int, str]]
    """Numbered lines of text."""


@dataclass(frozen=True)
class Explorer:
    """Points above the diagonal, in named groups. Pointing at one shows its lines."""

    groups: Sequence[str]
    points: Sequence[Point]
    caption: str

    @property
    def content(self) -> dict[str, object]:
        return {"groups": self.groups, "points": list(map(vars, self.points))}


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Table | Picture | Explorer]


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
        import jinja2

        page, script = ((files("flowcore.report") / name).read_text("utf-8") for name in ("page.html", "explorer.js"))
        if not any(isinstance(part, Explorer) for section in self.sections for part in section.parts):
            script = ""
        # The page's policy lets this one script run, and no other.
        checksum = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        return environment.from_string(page).render(vars(self), script=script, checksum=checksum)
