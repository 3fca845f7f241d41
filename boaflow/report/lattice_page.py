"""The report of `boaflow lattice`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from boaflow.diagram.line_diagram import LineDiagram
from boaflow.lattice.concept_lattice import ConceptLattice
from boaflow.report.lattice_explorer import lattice_explorer
from flowcore.errors import counted, first_few
from flowcore.report.page import Page, Section, Table, time_section
from flowcore.report.plots import short

_MOST_LISTED, _MOST_FOR_A_PAPER, _MOST_SCALED_COLUMNS = 20, 60, 200
_HOW_TO_READ = (
    "Each dot is a concept. It has the attributes that are written at or above it, and the objects at or below it. "
    "A label such as “52 objects” stands for that many names, and “#7” for the object in row 7, counted from 0."
)
_OF_A_PART = (
    " Concepts between these are left out, so do not read implications from the diagram: “(42 of 50)” says that only 42"
    " of an attribute's 50 objects are in that concept."
)
_MEASURES = (
    "Support counts a concept's objects. Δ is the fewest of them that one more attribute rules out. "
    "Stability is the share of the subsets of its objects that have just its attributes in common."
)


class Scope(NamedTuple):
    """Which of a context's concepts a run kept."""

    min_support: int
    by: str
    is_top: bool = False
    why_not_all: str = ""
    """If only the top was kept though all were asked for."""


def _answer(lattice: ConceptLattice, scope: Scope, drawn: int) -> list[str]:
    best = "most stable" if scope.by == "stability" else "with the highest Δ"
    large_enough = f" with at least {counted(scope.min_support, 'object')}" if scope.min_support else ""
    concepts, edges = counted(len(lattice), "concept"), counted(len(lattice.edges), "edge")
    if scope.is_top:
        answer = [f"Kept the {len(lattice):,} {best} of the concepts{large_enough}. Their order has {edges}."]
    else:
        answer = [f"The lattice has {concepts}{large_enough}, and {edges}."]
    if scope.why_not_all:
        answer.append(f"Not all were kept, because {scope.why_not_all}. Set --min-support, or raise --max-concepts.")
    if drawn < len(lattice):
        answer.append(f"The diagram shows only the {drawn:,} {best}. All are in concepts.parquet.")
    if drawn > _MOST_FOR_A_PAPER:
        answer.append("For a diagram that fits a page, give --top 40 or a higher --min-support.")
    return answer


def _measures(lattice: ConceptLattice, positions: np.ndarray) -> dict[str, list[str]]:
    return {
        "Support": [f"{support:,}" for support in lattice.support[positions]],
        "Δ": [f"{delta:,}" for delta in lattice.delta[positions]],
        "Stability": ["unknown" if np.isnan(share) else f"{share:.4f}" for share in lattice.stability[positions]],
    }


def _names(names: tuple, most: int) -> str:
    return first_few([short(str(name), 40) for name in names[:most]] + [""] * (len(names) - most), most) or "none"


def _ranking_table(lattice: ConceptLattice, ranking: np.ndarray) -> Table:
    measures = _measures(lattice, listed := ranking[:_MOST_LISTED])
    rows = [
        [position, _names(intent, 30), _names(extent, 4), *values]
        for position, (extent, intent), *values in zip(
            listed.tolist(), map(lattice.concepts.__getitem__, listed), *measures.values(), strict=True
        )
    ]
    return Table(["Concept", "Attributes", "Objects", *measures], rows, _MEASURES, 3)


def _context_section(lattice: ConceptLattice) -> Section:
    context = lattice.context
    (objects, attributes), scaled = context.shape, context.scaling[:_MOST_SCALED_COLUMNS]
    size = f"{counted(objects, 'object')} and {counted(attributes, 'attribute')}; crosses: {context.crosses:,}."
    rows = [
        [short(one.column, 60), ", ".join(filter(None, [one.scale, one.note])), _names(one.attributes, 12), one.missing]
        for one in scaled
    ]
    caption = f"How {len(scaled):,} of the table's {counted(len(context.scaling), 'column')} became attributes."
    return Section(
        "The context",
        [size, *([Table(["Column", "Scale", "Attributes", "Missing"], rows, caption, 3)] if scaled else [])],
    )


def lattice_page(
    file: str,
    lattice: ConceptLattice,
    scope: Scope,
    ranking: np.ndarray,
    diagram: LineDiagram,
    seconds: Mapping[str, float],
) -> Page:
    """`ranking` has the concepts of the diagram, the most stable first."""
    drawn, sections = np.sort(ranking), [_context_section(lattice), time_section(seconds)]
    if len(drawn):
        caption = _HOW_TO_READ + _OF_A_PART * (scope.is_top or len(drawn) < len(lattice))
        sections[:0] = [
            Section("Line diagram", [lattice_explorer(diagram, _measures(lattice, drawn), caption)]),
            Section("The most stable concepts", [_ranking_table(lattice, ranking)]),
        ]
    return Page("Concept lattice", file, _answer(lattice, scope, len(drawn)), sections)
