"""The longest loops as a diagram whose points show their sentences."""

from flowcore.report.page import Explorer, Point, Section
from flowcore.report.plots import short
from tdaflow.findings import Findings, LoopFindings

_LONGEST_SENTENCE = 400


def _explorer(loops: LoopFindings, encoder: str) -> Explorer:
    points = []
    for loop in loops.quoted:
        lines = [
            (row + 1, short(text, _LONGEST_SENTENCE))
            for row, text in zip(loop.points, loop.first_sentences, strict=False)
        ]
        title = f"Loop {loop.rank}: from {loop.birth:.3g} to {loop.death:.3g}, through {len(loop.points)} points"
        points.append(Point(round(loop.birth, 6), round(loop.death, 6), loop.document, title, lines))
    caption = (
        f"{len(points):,} long loops with {encoder}. Point at one, or choose a "
        "document. Sentences keep their numbers in the text and stand in order round the loop, the last joining "
        f"the first. loops.parquet has {loops.traced:,} loops in full."
    )
    return Explorer([short(loop.title, 90) for loop in loops.quoted if loop.rank == 1], points, caption)


def loop_sections(findings: Findings) -> list[Section]:
    explorers = [_explorer(loops, encoder) for encoder, loops in findings.loops.items() if loops.quoted]
    return [Section("Loops as sentences", explorers)] if explorers else []
