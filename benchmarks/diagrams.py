"""Crossings in our line diagrams and in those of odis, counted by the same function, and the time of our layout.

python benchmarks/diagrams.py FOLDER    # of .cxt files; needs the bench extra
"""

import sys
import time
from pathlib import Path

from measure import pin

pin(1)

import numpy as np
import odis

import boaflow
from boaflow.contexts.sets import sets_from_table
from boaflow.diagram.geometry import count_crossings
from boaflow.diagram.line_diagram import line_diagram


def lattice_of(context):
    """Extents, intents and covers, by the definition."""
    concepts = []
    for extents, intents in boaflow.concept_batches(context):
        concepts += zip(extents.named(range(context.shape[0])), intents.named(range(context.shape[1])), strict=True)
    concepts.sort(key=lambda concept: (-len(concept[0]), sorted(concept[1])))
    extents, intents = (
        np.array([np.isin(np.arange(size), concept[side]) for concept in concepts])
        for side, size in enumerate(context.shape)
    )
    below = ((extents.astype(float) @ ~extents.T) == 0) - np.eye(len(concepts))
    return sets_from_table(extents), sets_from_table(intents), np.argwhere((below > 0) & (below @ below == 0))


def crossings_of_odis(path, algorithm, edges):
    drawing = odis.FormalContext.from_file(str(path)).draw(algorithm)
    assert len(drawing.edges) == len(edges)
    positions = np.array(drawing.coordinates)
    # Crossings do not depend on the scale. A power of two keeps positions on a grid exact when they are rounded.
    scale = 2 ** np.floor(np.log2(1e7 / np.abs(positions).max()))
    return count_crossings(positions * scale, np.array(drawing.edges))


def main(folder):
    print("| Context | Concepts | Edges | boaflow | odis, Sugiyama | odis, DimDraw | Our CPU seconds |")
    print("|---|---|---|---|---|---|---|")
    totals = np.zeros(3, int)
    for path in sorted(Path(folder).glob("*.cxt")):
        context = boaflow.read_context(path)
        extents, intents, edges = lattice_of(context)
        line_diagram(context, extents, intents, edges)  # so that no compilation is timed
        start = time.process_time()
        diagram = line_diagram(context, extents, intents, edges)
        seconds = time.process_time() - start
        crossings = [diagram.crossings, *(crossings_of_odis(path, name, edges) for name in ("sugiyama", "dimdraw"))]
        totals += crossings
        numbers = " | ".join(f"{number:,}" for number in (len(extents.sizes), len(edges), *crossings))
        print(f"| {path.stem} | {numbers} | {seconds:.2f} |", flush=True)
    print("| Total | | | {:,} | {:,} | {:,} | |".format(*totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
