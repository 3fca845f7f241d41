"""The plots of a tdaflow report."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from flowcore.report.page import Picture
from flowcore.report.plots import picture, short
from tdaflow.evaluation.comparison import gain
from tdaflow.report.findings import Findings

FEATURE_NAMES = {
    "baseline": "doc2vec",
    "topology": "+ topology",
    "length": "+ length",
    "length+topology": "+ length + topology",
}


def per_label(scores: pd.DataFrame, commonest: dict[str, float], title: str) -> Picture:
    """The paper's Figure 2, beside each label's gain over the control."""
    labels, sets = list(commonest), list(scores["features"].unique())
    compared = ("length+topology", "length") if "length" in sets else ("topology", "baseline")
    accuracy = scores.pivot_table("accuracy", "label", "features").loc[labels]
    gains = [gain(scores[scores["label"] == label], *compared) for label in labels]
    rows = np.arange(len(labels))

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
        offsets = np.linspace(-0.24, 0.24, len(sets))
        for features, offset, marker in zip(sets, offsets, "os^D", strict=False):
            left.plot(accuracy[features], rows + offset, marker, markersize=4.5, label=FEATURE_NAMES[features])
        left.plot(list(commonest.values()), rows, "|", color="grey", markersize=12, label="commonest class")
        left.set(xlabel="accuracy", yticks=rows, yticklabels=map(short, labels), ylim=(len(labels) - 0.5, -0.5))
        margins = [100 * (one.high - one.mean) for one in gains]
        right.errorbar([100 * one.mean for one in gains], rows, xerr=margins, fmt="o", color="#333", markersize=4)
        right.axvline(0, color="grey", linewidth=0.8)
        right.set_xlabel(f"topology's gain over {'length' if 'length' in sets else 'doc2vec'}, in points")
        for axes in (left, right):
            for row in rows[::2]:
                axes.axhspan(row - 0.5, row + 0.5, color="#f2f4f7", zorder=0)
        figure.legend(loc="outside upper center", ncols=5)

    caption = f"{title}. The bars are 95% intervals for one label at a time: among many, one may miss zero by chance."
    return picture(draw, caption, height=1.1 + 0.36 * len(labels))


def samples(findings: Findings, encoder: str) -> Picture:
    """Diagrams and images of four documents, from short to long."""
    by_length = np.argsort([len(document.sentences) for document in findings.used], kind="stable")
    rows = list(dict.fromkeys(by_length[(np.array([0.1, 0.4, 0.7, 0.95]) * len(by_length)).astype(int)].tolist()))
    side, window = findings.settings.resolution, findings.window(encoder)
    images = findings.images(encoder, rows).reshape(-1, side, side)
    extent = (window.lowest_birth, window.lowest_birth + window.side, 0, window.side)

    def draw(figure: Figure) -> None:
        grid = figure.subplots(2, len(rows), squeeze=False, sharex="row", sharey="row")
        for (top, bottom), row, image in zip(grid.T, rows, images, strict=True):
            document = findings.used[row]
            for degree, bars in enumerate(findings.shapes[encoder][row].diagrams):
                top.plot(*bars[np.isfinite(bars[:, 1])].T, ".", markersize=4, alpha=0.7, label=f"H{degree}")
            top.axline((0, 0), slope=1, color="grey", linewidth=0.8)
            top.set(title=f"{short(document.title, 28)}\n{len(document.sentences):,} sentences", xlabel="birth")
            bottom.imshow(image.T, origin="lower", extent=extent, vmin=0, vmax=images.max() or 1, aspect="auto")
            bottom.set_xlabel("birth")
        grid[0, 0].set_ylabel("death")
        grid[0, 0].legend(loc="lower right")
        grid[1, 0].set_ylabel("persistence")

    caption = f"Diagrams, and images of their loops (H1) on one colour scale, with {encoder}."
    return picture(draw, caption, height=5, width=2.4 * len(rows))


def loops_by_length(findings: Findings, encoder: str) -> Picture:
    lengths = np.array([len(document.sentences) for document in findings.used])
    loops = np.array([len(shape.diagrams[1]) for shape in findings.shapes[encoder]])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(lengths, loops, ".", markersize=4, alpha=0.5, rasterized=len(loops) > 500)
        axes.set(xlabel="sentences", ylabel="loops")

    varies = np.ptp(lengths) > 0 and np.ptp(loops) > 0
    correlation = f": r = {np.corrcoef(lengths, loops)[0, 1]:.2f}" if varies else ""
    return picture(draw, f"Each document's number of loops against its length{correlation}.", height=2.8, width=5.5)
