"""The report of `boaflow ablate`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from boaflow.evaluation.controls import UNTRAINED
from boaflow.evaluation.random_trials import CONCEPT_SIZE
from boaflow.models.storage import StoredModel
from boaflow.report.comparisons import p_value, with_interval
from boaflow.report.training import model_caption
from flowcore.report.page import Page, Picture, Section, Table, time_section
from flowcore.report.plots import Figure, picture
from flowcore.statistics import margin, pearson

_CONCEPT_BIN = 25
_COUNTERS = ("model", UNTRAINED, "density", "estimate_concepts")
_SMALL = f"{CONCEPT_SIZE}x{CONCEPT_SIZE}"


def _curves(rows: pd.DataFrame, xlabel: str, caption: str, log: bool = False) -> Picture:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for (method, part), style in zip(
            rows.dropna().groupby("method", sort=False), ["o-", "d:", "s--", "^--", "x:"], strict=False
        ):
            points = part.groupby("value")["auc"]
            axes.errorbar(
                points.mean().index,
                points.mean(),
                points.agg(margin),
                fmt=style,
                markersize=8 if method == "model" else 4,
                label=method,
            )
        if log:
            sizes = rows["value"].unique()
            axes.set_xscale("log")
            axes.set_xticks(sizes, [f"{size:g}" for size in sizes])
            axes.minorticks_off()
        axes.set(xlabel=xlabel, ylabel="reconstruction AUC", ylim=(0.45, 1.02))
        figure.legend(loc="outside right upper")

    return picture(draw, f"{caption} Bars are 95% intervals.", height=3.2)


def _against_controls(rows: pd.DataFrame, title: str) -> Table:
    methods = list(rows["method"].unique())
    lines = []
    for value, part in rows.groupby("value"):
        wide = part.pivot(index="sample", columns="method", values="auc")
        best = wide[methods[1:]].mean().fillna(0).idxmax()
        lines.append(
            [
                f"{value:g}",
                *(with_interval(wide[name]) for name in methods),
                p_value(wide["model"], wide[best], paired=True),
            ]
        )
    return Table([title, *methods, "p"], lines, "p is a paired t-test of the model against the best control.")


def _between_densities(rows: pd.DataFrame) -> Table | str:
    aucs = dict(iter(rows[rows["method"] == "model"].groupby("value")["auc"]))
    if rows.loc[rows["method"] == "model", "auc"].nunique() == 1:
        return "The model scores the same on every context, so the paper's t-tests between densities do not apply."
    lines = [[f"{a:g}", *(p_value(aucs[a], aucs[b]) if b < a else "" for b in list(aucs)[:-1])] for a in list(aucs)[1:]]
    return Table(
        ["Density", *(f"{b:g}" for b in list(aucs)[:-1])],
        lines,
        "The paper's t-tests of the model between densities: p.",
    )


def _scatters(panels: dict[str, tuple[np.ndarray, np.ndarray]], what: str, caption: str) -> Picture:
    def draw(figure: Figure) -> None:
        grid = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
        for axes, (method, (truth, predicted)) in zip(grid, panels.items(), strict=True):
            axes.plot(truth, predicted, ".", markersize=3, alpha=0.4, rasterized=len(truth) > 500)
            axes.axline((truth.mean(), truth.mean()), slope=1, color="grey", linewidth=0.8)
            axes.set(title=f"{method}: r = {pearson(truth, predicted):.3f}", xlabel=f"true {what}")
        grid[0].set_ylabel(f"predicted {what}")

    return picture(draw, caption, height=3.1, width=min(3.1 * len(panels), 11))


def _size_name(size: float, part: pd.DataFrame) -> str:
    return f"{size:g}" + (" (truth estimated)" if part["estimated"].any() else "")


def _count_error(counts: pd.DataFrame, method: str) -> float:
    rows = counts[counts["method"] == method]
    return float((rows["predicted"] / rows["truth"] - 1).abs().median())


def _count_section(counts: pd.DataFrame) -> Section:
    small = counts.query("axis == 'concepts' and method != 'estimate_concepts'").groupby("method", sort=False)
    panels = {str(method): (part["truth"].to_numpy(), part["predicted"].to_numpy()) for method, part in small}
    lines = [
        [_size_name(size, part), f"{part['truth'].median():,.0f}"]
        + [f"{_count_error(part, method):.1%}" for method in _COUNTERS]
        for size, part in counts[counts["axis"] == "size"].groupby("value")
    ]
    caption = (
        "The median count, and each method's median relative error. The density control is the exact mean count for "
        "independent cells of that density. estimate_concepts samples the lattice, and counts a small one exactly."
    )
    return Section(
        "Concept count",
        [_scatters(panels, "count", f"At {_SMALL}."), Table(["Size", "truth", *_COUNTERS], lines, caption)],
    )


def _co_intent_section(pairs: pd.DataFrame) -> Section:
    small = pairs[pairs["axis"] == "concepts"].groupby("method", sort=False)
    panels = {
        str(method): (np.concatenate(part["true_pairs"].tolist()), np.concatenate(part["predicted_pairs"].tolist()))
        for method, part in small
    }
    lines = [
        [_size_name(size, part), *(with_interval(part.loc[part["method"] == method, "pearson"]) for method in panels)]
        for size, part in pairs[pairs["axis"] == "size"].groupby("value")
    ]
    plot = _scatters(panels, "co-intent", f"A sample of the pairs of distinct attributes, at {_SMALL}.")
    caption = (
        "Pearson's r over a context's distinct pairs. Where the truth is estimated, the pairs are those among a few "
        "random attributes, and the concepts below each pair and each attribute are counted or sampled separately."
    )
    return Section("Co-intent similarity", [plot, Table(["Size", *panels], lines, caption)])


def _answer(sizes: pd.DataFrame, counts: pd.DataFrame) -> list[str]:
    means = sizes.pivot_table("auc", "value", "method")
    shown = means.loc[means.index.isin([CONCEPT_SIZE, 50, means.index.max()])]
    best = shown.drop(columns="model").max(axis=1)
    small = counts[counts["axis"] == "concepts"].groupby("method", sort=False)
    r = {method: pearson(part["truth"].to_numpy(), part["predicted"].to_numpy()) for method, part in small}
    return [
        "Reconstruction AUC is "
        + ", ".join(f"{auc:.2f} at {size:g}x{size:g}" for size, auc in shown["model"].items())
        + f"; the best control without training reaches {', '.join(f'{auc:.2f}' for auc in best)}.",
        f"At {_SMALL} the predicted count has Pearson's r {r['model']:.3f}; density alone has {r['density']:.3f}.",
    ]


def ablation_page(frames: dict[str, pd.DataFrame], stored: StoredModel, seconds: Mapping[str, float]) -> Page:
    axis = dict(iter(frames["ablation"].groupby("axis")))
    binned = axis["concepts"].assign(value=(axis["concepts"]["value"] / _CONCEPT_BIN).round() * _CONCEPT_BIN)
    controls = (
        "The controls need no training. Random vectors are max-pooled like the model's and compared coordinate by "
        "coordinate; the SVD has rank 128 and is fitted to each context."
    )
    size = (
        _curves(axis["size"], "objects and attributes", "At density 0.3.", log=True),
        _against_controls(axis["size"], "Size"),
    )
    density = (_curves(axis["density"], "density", f"At {_SMALL}."), _against_controls(axis["density"], "Density"))
    sections = [
        Section("Size", [controls, *size]),
        Section("Density", [*density, _between_densities(axis["density"])]),
        Section(
            "Concept number", [_curves(binned, f"concepts, rounded to {_CONCEPT_BIN}", f"At {_SMALL} and density 0.3.")]
        ),
        _count_section(frames["counts"]),
        _co_intent_section(frames["co_intent"]),
        time_section(seconds),
    ]
    return Page("Ablations", model_caption(stored), _answer(axis["size"], frames["counts"]), sections)
