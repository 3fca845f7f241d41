"""The report of `boaflow embed`."""

from collections.abc import Mapping

import pandas as pd

from boaflow.lattice.estimate import Estimate
from boaflow.models.storage import StoredModel
from boaflow.report.training import model_caption
from flowcore.location import Location
from flowcore.report.page import Page, Section, time_section
from flowcore.report.plots import Figure, picture, short

_MOST_NAMED = 40


def embedding_page(
    file: str,
    frames: dict[str, pd.DataFrame],
    predicted: float,
    counted: Estimate,
    stored: StoredModel,
    seconds: Mapping[str, float],
) -> Page:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for (kind, points), marker in zip(frames.items(), "os", strict=True):
            few = len(points) <= _MOST_NAMED
            (line,) = axes.plot(
                points["x"], points["y"], marker, markersize=5 if few else 2, alpha=0.7, label=kind, rasterized=not few
            )
            for place, names in points.round(4).groupby(["x", "y"])["name"] if few else ():
                axes.annotate(
                    short(", ".join(names), 28),
                    place,
                    (4, 3),
                    textcoords="offset points",
                    color=line.get_color(),
                    fontsize=8,
                )
        axes.margins(0.1)
        figure.legend(loc="outside upper center", ncols=2)

    answer = [
        f"The model predicts {predicted:,.0f} concepts; the enumerator finds {counted}.",
        "Vectors of {:,} objects and {:,} attributes are in objects.parquet and attributes.parquet.".format(
            *map(len, frames.values())
        ),
    ]
    caption = f"The first two principal components. Names are shown for up to {_MOST_NAMED} points of a kind."
    sections = [Section("Map", [picture(draw, caption, height=6.5)]), time_section(seconds)]
    return Page("Embedding", f"{Location.of(file)}, with {model_caption(stored)}", answer, sections)
