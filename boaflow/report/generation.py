"""The report of `boaflow generate`."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from boaflow.lattice.expectation import expected_concepts
from boaflow.settings import GenerateSettings
from flowcore.report.page import Page, Picture, Section, Table, time_section
from flowcore.report.plots import Figure, picture

_MOST_POINTS, _MOST_KEPT = 10_000, 50_000


class Tally:
    """Exact counts of a set's contexts, and the facts of all of them or, in a large set, of a random sample."""

    def __init__(self, contexts: int) -> None:
        self.splits: Counter[str] = Counter()
        self.estimated = 0
        self._share, self._random = _MOST_KEPT / contexts, np.random.default_rng(0)
        self._kept: list[pa.Table] = []

    def add(self, facts: pa.Table) -> None:
        self.splits.update(facts["split"].to_pylist())
        self.estimated += int(facts["estimated"].to_numpy().sum())
        self._kept.append(facts.filter(self._random.random(len(facts)) < self._share))

    @cached_property
    def sample(self) -> pd.DataFrame:
        return pa.concat_tables(self._kept).to_pandas()


def _number(value: float) -> str:
    return f"{value:,.1f}" if value < 1e3 else f"{value:,.0f}" if value < 1e12 else f"{value:.2e}"


def _spread(values: pd.Series) -> str:
    largest = values.max() or 1  # the square of an estimate can overflow
    return f"{_number(values.mean())} ± {_number((values / largest).std(ddof=0) * largest)}"


def _answer(tally: Tally) -> list[str]:
    splits = ", ".join(f"{count:,} {split}" for split, count in tally.splits.items())
    facts, estimated, total = tally.sample, tally.estimated, tally.splits.total()
    return [
        f"{total:,} contexts ({splits}), with a median of {_number(facts['concepts'].median())} concepts.",
        f"The labels of {estimated:,} are estimated and marked so." if estimated else "Every label is exact.",
        *([f"The median, tables and plot are of a random {len(facts):,}."] if len(facts) < total else []),
    ]


def _by_split(facts: pd.DataFrame) -> Table:
    rows = [
        [
            split,
            f"{len(part):,}",
            _spread(part["objects"]),
            _spread(part["attributes"]),
            f"{part['density'].mean():.3f} ± {part['density'].std(ddof=0):.3f}",
            _spread(part["concepts"]),
        ]
        for split, part in facts.groupby("split", sort=False)
    ]
    return Table(
        ["Split", "Contexts", "Objects", "Attributes", "Density", "Concepts"], rows, "Mean ± standard deviation."
    )


def _by_kind(facts: pd.DataFrame) -> Table:
    rows = [
        [
            generator,
            f"{objects}x{attributes}",
            f"{density:g}",
            f"{len(part):,}",
            _spread(part["concepts"]),
            _number(expected_concepts(objects, attributes, density)),
            f"{part['estimated'].sum():,}",
        ]
        for (generator, objects, attributes, density), part in facts.groupby(
            ["generator", "objects", "attributes", "target_density"]
        )
    ]
    header = ["Generator", "Size", "Density", "Contexts", "Concepts", "Expected", "Estimated"]
    return Table(
        header, rows, "Expected is the exact mean for independent cells at that size and density.", text_columns=2
    )


def _scatter(facts: pd.DataFrame) -> Picture:
    shown = facts.sample(min(len(facts), _MOST_POINTS), random_state=0)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for (generator, objects, attributes), part in shown.groupby(["generator", "objects", "attributes"]):
            name = f"{objects}x{attributes}, {generator}"
            alpha = 0.4 if len(shown) > 500 else 0.9
            axes.plot(part["density"], np.log10(part["concepts"]), ".", alpha=alpha, label=name, rasterized=True)
        axes.set(xlabel="density", ylabel="log10 of the number of concepts")
        figure.legend(loc="outside right upper", markerscale=2)

    return picture(draw, f"The number of concepts against the density, for {len(shown):,} contexts.", height=3.8)


def generation_page(tally: Tally, settings: GenerateSettings, seconds: Mapping[str, float]) -> Page:
    method = (
        f"Counts include the top and the bottom concept. Intents are stored for lattices of up to "
        f"{settings.max_intents:,} concepts. Past about {settings.max_exact:,.0f}, the count and the co-intent "
        "matrix are estimated by sampling, and marked so."
    )
    facts = tally.sample
    sections = [
        Section("The set", [_by_split(facts), _by_kind(facts), _scatter(facts)]),
        Section("Labels", [method]),
        time_section(seconds),
    ]
    return Page("Random formal contexts", f"seed {settings.seed}", _answer(tally), sections)
