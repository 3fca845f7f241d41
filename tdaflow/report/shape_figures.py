"""The plots of documents' diagrams, one at a time and by class."""

from typing import Any, NamedTuple, Self

import numpy as np

from flowcore.report.page import Picture
from flowcore.report.plots import COLOURS, Figure, picture, short
from tdaflow.corpus.labels import Label
from tdaflow.findings import FeatureSample, LoopFindings
from tdaflow.topology.bars import Bars

_PIXELS, _LEAST_BLUR_IN_PIXELS, _OUTLYING_SHARE = 60, 1.2, 0.005
_MOST_CLASSES = 5


class _View(NamedTuple):
    """Where nearly all of some loops lie. The features' own square is mostly empty, as loops are short."""

    births: tuple[float, float]
    persistences: tuple[float, float]
    sigma: float

    @classmethod
    def around(cls, loops: Bars, sigma: float) -> Self:
        weighted: dict[str, Any] = {"weights": loops.persistences, "method": "inverted_cdf"}
        first, last = np.quantile(loops.births, [_OUTLYING_SHARE, 1 - _OUTLYING_SHARE], **weighted)
        longest = np.quantile(loops.persistences, 1 - _OUTLYING_SHARE, **weighted)
        margin = 2 * sigma + 0.05 * (last - first)
        return cls((max(first - margin, 0), last + margin), (0, 1.1 * longest + 2 * sigma), sigma)

    def _blurred(self, centres: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
        """Each centre's Gaussian density along one axis."""
        edges = np.linspace(*limits, _PIXELS + 1)
        sigma = max(self.sigma, _LEAST_BLUR_IN_PIXELS * (edges[1] - edges[0]))
        return np.exp(-(((edges[:-1] + edges[1:]) / 2 - centres[:, None]) ** 2) / (2 * sigma**2)) / (sigma * 2.5066)

    def mean_image(self, loops: Bars, diagrams: np.ndarray) -> np.ndarray:
        chosen = np.isin(loops.owners, diagrams)
        births, lengths = loops.births[chosen], loops.persistences[chosen]
        up, across = self._blurred(lengths, self.persistences), self._blurred(births, self.births)
        return up.T * lengths @ across / len(diagrams)

    def show(self, axes: Figure, image: np.ndarray, **colours: Any) -> Any:
        axes.set_xlabel("birth")
        return axes.imshow(image, origin="lower", extent=(*self.births, *self.persistences), aspect="auto", **colours)


def examples(loops: LoopFindings, encoder: str, name: str) -> Picture:
    """Diagrams and images of a few documents, from short to long."""
    count, bars = len(loops.examples), Bars.of(example.diagrams[1] for example in loops.examples)
    view = _View.around(bars, loops.sigma) if len(bars.births) else None

    def draw(figure: Figure) -> None:
        grid = figure.subplots(2 if view else 1, count, squeeze=False, sharex="row", sharey="row")
        for axes, (title, sentences, diagrams) in zip(grid[0], loops.examples, strict=True):
            for degree, own in enumerate(diagrams):
                axes.plot(*own[np.isfinite(own[:, 1])].T, ".", markersize=4, alpha=0.7, label=f"H{degree}")
            axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
            axes.set(title=f"{short(title, 28)}\n{sentences:,} sentences", xlabel="birth")
        grid[0, 0].set_ylabel("death")
        grid[0, 0].legend(loc="lower right")
        if view:
            images = [view.mean_image(bars, np.array([number])) for number in range(count)]
            for axes, image in zip(grid[1], images, strict=True):
                shown = view.show(axes, image, vmin=0, vmax=np.max(images))
            grid[1, 0].set_ylabel("persistence")
            figure.colorbar(shown, ax=grid[1], label="persistence per area", pad=0.01)

    images = ", and images of their loops (H1) in the window where those lie" if view else ", none of which has a loop"
    caption = f"Diagrams with {encoder}{images}."
    return picture(draw, caption, height=5 if view else 2.7, width=2.4 * count + 0.6, name=name)


def loops_by_length(loops: LoopFindings, encoder: str, documents: int, name: str) -> Picture:
    plotted = len(loops.some_counts)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(loops.some_lengths, loops.some_counts, ".", markersize=4, alpha=0.5, rasterized=plotted > 500)
        axes.set(xlabel="sentences", ylabel="loops")

    correlation = "" if np.isnan(r := loops.length_correlation) else f": r = {r:.2f}"
    sample = f" The plot shows a random {plotted:,}." if plotted < documents else ""
    caption = f"Each document's number of loops against its length, with {encoder}{correlation}.{sample}"
    return picture(draw, caption, height=2.8, width=5.5, name=name)


def by_class(sample: FeatureSample, label: Label, sigma: float, name: str) -> Picture | None:
    """None if the sample lacks two classes."""
    codes = label.codes[sample.rows]
    sizes = np.bincount(codes[codes >= 0], minlength=len(label.classes))
    largest = [code for code in np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]) if sizes[code]]
    if len(largest) < 2:
        return None
    members, names = [np.flatnonzero(codes == k) for k in largest], [short(label.classes[k], 18) for k in largest]
    view = _View.around(sample.loops, sigma) if len(sample.loops.births) else None

    def draw_measures(figure: Figure) -> None:
        grid = figure.subplots(1, len(sample.measures), sharey=True)
        for axes, (title, values) in zip(grid, sample.measures.items(), strict=True):
            for place, (rows, colour) in enumerate(zip(members, COLOURS, strict=False)):
                low, lower, middle, upper, high = np.quantile(values[rows], [0.05, 0.25, 0.5, 0.75, 0.95])
                axes.hlines([place] * 2, [low, lower], [high, upper], colour, linewidths=[1, 7])
                axes.plot(middle, place, "o", color="white", markeredgecolor=colour, markersize=5)
            axes.set_xlabel(title)
            axes.locator_params("x", nbins=3)
        grid[0].set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))

    def draw_images(figure: Figure, view: _View) -> None:
        images = [view.mean_image(sample.loops, rows) for rows in members]
        grid = figure.subplots(1, len(images) + (len(images) == 2), sharey=True)
        for axes, image, title in zip(grid, images, names, strict=False):
            shown = view.show(axes, image, vmin=0, vmax=np.max(images) or 1)
            axes.set_title(title)
        grid[0].set_ylabel("persistence")
        figure.colorbar(shown, ax=grid[: len(images)], label="persistence per area", pad=0.02)
        if len(images) == 2:
            reach = np.abs(difference := images[1] - images[0]).max() or 1
            figure.colorbar(view.show(grid[2], difference, vmin=-reach, vmax=reach, cmap="RdBu_r"), ax=grid[2])
            grid[2].set_title(f"{names[1]} − {names[0]}")

    height = 0.7 + 0.3 * len(names)

    def draw(figure: Figure) -> None:
        if not view:
            return draw_measures(figure)
        top, bottom = figure.subfigures(2, height_ratios=[height, 2.6])
        draw_measures(top)
        draw_images(bottom, view)

    some = f" These are its {len(names)} largest classes." if len(names) < len(label.classes) else ""
    some += f" The plot shows a random {len(sample.rows):,} documents." if len(sample.rows) < len(label.codes) else ""
    caption = (
        f"By {label.name}, with {sample.encoder}: each class's median, middle half and middle 90%"
        f"{', and the mean image of its loops' if view else ''}.{some}"
    )
    return picture(draw, caption, height=height + 2.6 * bool(view), name=name)
