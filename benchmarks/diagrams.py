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
from boaflow.diagram.geometry import count_crossings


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
        lattice = boaflow.concept_lattice(boaflow.read_context(path))
        edges = lattice.diagram().edges  # so that no compilation is timed
        start = time.process_time()
        diagram = lattice.diagram()
        seconds = time.process_time() - start
        crossings = [diagram.crossings, *(crossings_of_odis(path, name, edges) for name in ("sugiyama", "dimdraw"))]
        totals += crossings
        numbers = " | ".join(f"{number:,}" for number in (len(lattice), len(edges), *crossings))
        print(f"| {path.stem} | {numbers} | {seconds:.2f} |", flush=True)
    print("| Total | | | {:,} | {:,} | {:,} | |".format(*totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
