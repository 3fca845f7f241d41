"""The report of `boaflow embed`."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from boaflow.diagram.labels import name_as_text
from boaflow.lattice.estimate import Estimate
from boaflow.models.embedding import Embedding
from boaflow.models.embedding_files import SIDES
from boaflow.models.neighbours import Nearest
from boaflow.models.storage import StoredModel
from boaflow.report.embedding_map import embedding_map
from boaflow.report.training import model_caption
from boaflow.settings import EmbedSettings
from flowcore.location import Location
from flowcore.report.page import Page, Section, Table, time_section

_MOST_ROWS, _MOST_NEIGHBOURS, _MOST_MOVED, _LONGEST_NAME = 15, 3, 10, 60


class EmbeddingFindings(NamedTuple):
    embedding: Embedding
    earlier: Embedding | None
    frames: dict[str, pd.DataFrame]
    neighbours: list[Nearest]
    """Of the first objects, and of the first attributes."""
    predicted: float
    counted: Estimate


def _text(name: object) -> str:
    return name_as_text(name, _LONGEST_NAME)


def _with_distance(name: object, distance: float) -> str:
    return f"{_text(name)} ({distance:.2f})"


def nearest_sentences(embedding: Embedding, name: str) -> Iterator[str]:
    for kind in embedding.kinds_of(name):
        found = embedding.neighbours(name, kind=kind)
        listed = ", ".join(map(_with_distance, found["name"], found["distance"], strict=True))
        yield f"Nearest to the {kind} {_text(name)}: {listed or 'it is the only one'}."


def _number(count: float) -> str:
    return f"{count:,.0f}" if count < 1e15 else f"{count:.3g}"


def _count_sentences(counted: Estimate, predicted: float) -> list[str]:
    value, low, high = map(_number, counted[:3])
    known = (
        f"exactly {value} concept{'s' * (counted.value != 1)}"
        if counted.exact
        else f"about {value} concepts, by sampling (95% interval {low} to {high})"
    )
    return [f"The context has {known}.", f"The model, which does not count them, guesses {_number(predicted)}."]


def _axes_sentence(settings: EmbedSettings, findings: EmbeddingFindings, earlier: Embedding) -> str:
    like = Location.of(settings.like or "")
    if settings.place:
        added = np.subtract(findings.embedding.context.shape, earlier.context.shape)
        return (
            f"{added[0]:,} of the objects and {added[1]:,} of the attributes are new, and placed among those of "
            f"{like}. Cells between earlier objects and earlier attributes are kept as they were."
        )
    objects, attributes = (findings.frames[side]["moved"].count() for side in SIDES)
    return (
        f"They are on the axes of {like}, which also has {objects:,} of the objects "
        f"and {attributes:,} of the attributes."
    )


def _neighbour_tables(findings: EmbeddingFindings) -> Iterator[Table]:
    for side, (lines, distances) in reversed(list(zip(SIDES, findings.neighbours, strict=True))):
        if not lines.size:
            continue
        names = getattr(findings.embedding.context, side)
        shown = (slice(_MOST_ROWS), slice(_MOST_NEIGHBOURS))
        rows = [
            [_text(name), *map(_with_distance, map(names.__getitem__, near), far, strict=True)]
            for name, near, far in zip(names, lines[shown], distances[shown], strict=False)
        ]
        header = [side[:-1].title(), *["Nearest", "Second", "Third"][: lines.shape[1]]]
        caption = f"The first {len(rows)} of {len(names):,} {side}. " * (len(rows) < len(names))
        caption += "neighbours.parquet and the map have them for " + (
            "all." if len(lines) == len(names) else f"the first {len(lines):,}; ask for any other with --near."
        )
        yield Table(header, rows, caption, text_columns=len(header))


def _moved_section(frames: dict[str, pd.DataFrame]) -> Section:
    tables = []
    for side in reversed(SIDES):
        if len(moved := frames[side].dropna(subset="moved").nlargest(_MOST_MOVED, "moved")):
            rows = [[_text(name), f"{far:.2f}"] for name, far in zip(moved["name"], moved["moved"], strict=True)]
            tables.append(Table([side[:-1].title(), "Distance from its earlier self"], rows))
    return Section("What moved most", tables)


def embedding_page(
    settings: EmbedSettings, findings: EmbeddingFindings, stored: StoredModel, seconds: Mapping[str, float]
) -> Page:
    embedding, frames = findings.embedding, findings.frames
    answer = [
        *_count_sentences(findings.counted, findings.predicted),
        "Vectors of {:,} objects and {:,} attributes are in objects.parquet and attributes.parquet.".format(
            *embedding.context.shape
        ),
        *([_axes_sentence(settings, findings, findings.earlier)] if findings.earlier else []),
    ]
    caption = (
        f"The first two principal components{' of the earlier embedding' if findings.earlier else ''}. "
        "Points that look close here may be far apart on the other axes; neighbours are found on all of them."
    )
    sections = [Section("Map", [embedding_map([frames[side] for side in SIDES], findings.neighbours, caption)])]
    if "moved" in frames["objects"]:
        sections.append(_moved_section(frames))
    if tables := list(_neighbour_tables(findings)):
        distance = "one less the cosine of two positions" if embedding.space.position_axes else "Euclidean"
        sections.append(Section("Neighbours", [f"The distance, in brackets, is {distance}.", *tables]))
    subtitle = f"{Location.of(settings.file)}, with {model_caption(stored)}"
    return Page("Embedding", subtitle, answer, [*sections, time_section(seconds)])
