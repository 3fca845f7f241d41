"""The plots of a tdaflow report."""

from itertools import cycle

import numpy as np
import pandas as pd

from flowcore.report.page import Picture
from flowcore.report.plots import Figure, picture, short
from tdaflow.evaluation.blocks import feature_set_title
from tdaflow.findings import LoopFindings

_MOST_LABELS = 40


def per_label(scores: pd.DataFrame, gains: pd.DataFrame, commonest: dict[str, float]) -> Picture:
    """The paper's Figure 2, beside each label's gain over the control."""
    all_labels, gains = len(gains), gains.nlargest(_MOST_LABELS, "gain").sort_index()
    labels, sets = list(gains["label"]), list(scores["features"].unique())
    accuracy = scores.pivot_table("accuracy", "label", "features").loc[labels]
    rows = np.arange(len(labels))

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
        offsets = np.linspace(-0.24, 0.24, len(sets))
        for features, offset, marker in zip(sets, offsets, cycle("osx^D"), strict=False):
            left.plot(accuracy[features], rows + offset, marker, markersize=4.5, label=feature_set_title(features))
        left.plot(
            [commonest[label] for label in labels], rows, "|", color="grey", markersize=12, label="commonest class"
        )
        left.set(xlabel="accuracy", yticks=rows, yticklabels=map(short, labels), ylim=(len(labels) - 0.5, -0.5))
        margins = 100 * (gains["high"] - gains["gain"])
        right.errorbar(100 * gains["gain"], rows, xerr=margins, fmt="o", color="#333", markersize=4)
        right.axvline(0, color="grey", linewidth=0.8)
        right.set_xlabel(f"topology's gain over {'length' if 'length' in sets else 'the baseline'}, in points")
        for axes in (left, right):
            for row in rows[::2]:
                axes.axhspan(row - 0.5, row + 0.5, color="#f2f4f7", zorder=0)
        figure.legend(loc="outside upper center", ncols=6)

    caption = "Means over classifiers and representations. The bars are 95% intervals for one label at a time."
    if all_labels > len(labels):
        caption += f" These are the {len(labels)} of {all_labels:,} labels that gain most, so they flatter topology."
    return picture(draw, caption, height=1.1 + 0.36 * len(labels))


def examples(loops: LoopFindings, encoder: str) -> Picture:
    """Diagrams and images of a few documents, from short to long."""
    window, count = loops.window, len(loops.examples)
    brightest = max(example.image.max() for example in loops.examples) or 1
    extent = (window.lowest_birth, window.lowest_birth + window.side, 0, window.side)

    def draw(figure: Figure) -> None:
        grid = figure.subplots(2, count, squeeze=False, sharex="row", sharey="row")
        for (top, bottom), (title, sentences, diagrams, image) in zip(grid.T, loops.examples, strict=True):
            for degree, bars in enumerate(diagrams):
                top.plot(*bars[np.isfinite(bars[:, 1])].T, ".", markersize=4, alpha=0.7, label=f"H{degree}")
            top.axline((0, 0), slope=1, color="grey", linewidth=0.8)
            top.set(title=f"{short(title, 28)}\n{sentences:,} sentences", xlabel="birth")
            bottom.imshow(image.T, origin="lower", extent=extent, vmin=0, vmax=brightest, aspect="auto")
            bottom.set_xlabel("birth")
        grid[0, 0].set_ylabel("death")
        grid[0, 0].legend(loc="lower right")
        grid[1, 0].set_ylabel("persistence")

    caption = f"Diagrams, and images of their loops (H1) on one colour scale, with {encoder}."
    return picture(draw, caption, height=5, width=2.4 * count)


def loops_by_length(loops: LoopFindings, encoder: str, documents: int) -> Picture:
    plotted = len(loops.some_counts)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(loops.some_lengths, loops.some_counts, ".", markersize=4, alpha=0.5, rasterized=plotted > 500)
        axes.set(xlabel="sentences", ylabel="loops")

    correlation = "" if np.isnan(r := loops.length_correlation) else f": r = {r:.2f}"
    sample = f" The plot shows a random {plotted:,}." if plotted < documents else ""
    caption = f"Each document's number of loops against its length, with {encoder}{correlation}.{sample}"
    return picture(draw, caption, height=2.8, width=5.5)
