"""The longest loops as a diagram whose points show their sentences."""

import numpy as np
import pyarrow.compute as pc

from flowcore.report.page import Explorer, Point, Section
from flowcore.report.plots import short
from tdaflow.report.findings import Findings

_MOST_LOOPS, _MOST_SENTENCES, _LONGEST_SENTENCE = 6000, 24, 400


def _explorer(findings: Findings, encoder: str, most: int) -> Explorer:
    """Every document's longest loop comes before any document's second."""
    column = findings.by_encoder[encoder].table["loops"]
    sizes, loops = pc.list_value_length(column).to_numpy(), pc.list_flatten(column)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    ranks = np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
    births, deaths = (pc.struct_field(loops, name).to_numpy() for name in ("birth", "death"))
    kept = np.sort(np.lexsort([births - deaths, ranks])[:most])
    shown, groups = np.unique(owners[kept], return_inverse=True)
    points = []
    for place, group, loop in zip(kept, groups.tolist(), loops.take(kept).to_pylist(), strict=True):
        sentences, cycle = findings.used[owners[place]].sentences, loop["points"]
        lines = [(row + 1, short(sentences[row], _LONGEST_SENTENCE)) for row in cycle[:_MOST_SENTENCES]]
        title = f"Loop {ranks[place] + 1}: from {loop['birth']:.3g} to {loop['death']:.3g}, through {len(cycle)} points"
        points.append(Point(round(loop["birth"], 6), round(loop["death"], 6), group, title, lines))
    caption = (
        f"{len(kept):,} long loops with {encoder}. Point at one, or choose a "
        "document. Sentences keep their numbers in the text and stand in order round the loop, the last joining "
        f"the first. loops.parquet has {len(owners):,} loops in full."
    )
    return Explorer([short(findings.used[row].title, 90) for row in shown], points, caption)


def loop_sections(findings: Findings) -> list[Section]:
    most = _MOST_LOOPS // len(findings.by_encoder)
    explorers = [one for name in findings.by_encoder if (one := _explorer(findings, name, most)).points]
    return [Section("Loops as sentences", explorers)] if explorers else []
