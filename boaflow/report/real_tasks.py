"""The report of `boaflow evaluate`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from boaflow.evaluation.link_formulas import KATZ
from boaflow.evaluation.links import VECTORS
from boaflow.models.storage import StoredModel
from boaflow.report.comparisons import p_value, with_interval
from boaflow.report.completion import hidden_crosses
from boaflow.report.training import model_caption
from flowcore.report.page import Page, Picture, Section, Table, time_section
from flowcore.report.plots import Figure, picture
from flowcore.statistics import margin

Points = dict[str, dict[str, tuple[float, float]]]
"""By panel and method, a mean and half of its interval."""


def _dots(points: Points, xlabel: str, chance: float) -> Picture:
    def draw(figure: Figure) -> None:
        grid = figure.subplots(1, len(points), sharey=True, squeeze=False)[0]
        for axes, (title, methods) in zip(grid, points.items(), strict=True):
            means, margins = np.array(list(methods.values())).T
            axes.errorbar(means, list(methods), xerr=margins, fmt="o", markersize=4)
            axes.axvline(chance, color="grey", linewidth=0.8)
            axes.set(title=title, xlabel=xlabel)
        grid[0].invert_yaxis()

    return picture(
        draw, "Bars are 95% intervals; the line is chance.", height=2.9, width=min(2.5 + 3 * len(points), 9.5)
    )


def _best_baseline(means: pd.Series) -> str:
    return str(means[means.index.str.contains("2vec")].idxmax())


def _clustering(rows: pd.DataFrame) -> tuple[str, Section]:
    rows = rows.assign(lead=rows["score"] - rows["chance"])
    lines, verdicts = [], []
    points: Points = {}
    for count, part in rows.groupby("clusters"):
        methods = dict(iter(part.groupby("method", sort=False)))
        leads = part.groupby("method")["lead"].mean()
        baseline = _best_baseline(leads)
        verdicts.append(f"{leads['model']:+.3f} for {count} clusters (FCA2VEC {leads[baseline]:+.3f})")
        points[f"{count} clusters"] = {name: (one["lead"].mean(), margin(one["lead"])) for name, one in methods.items()}
        lines += [
            [
                count,
                name,
                *(with_interval(one[column]) for column in ("score", "chance", "lead")),
                "" if name == baseline else p_value(one["lead"], methods[baseline]["lead"]),
            ]
            for name, one in methods.items()
        ]
    caption = (
        "The score is the share of the canonical basis that lies inside one cluster. One huge cluster scores near 1, "
        "so the lead over random clusters of the same sizes is what counts. p is a t-test of the lead against the "
        "better FCA2VEC. Intervals and tests cover the methods' own randomness, on this one context."
    )
    table = Table(["Clusters", "Method", "Score", "Random, same sizes", "Lead", "p"], lines, caption, text_columns=2)
    answer = (
        f"In attribute clustering, the model's lead over random clusters of the same sizes is {', '.join(verdicts)}."
    )
    return answer, Section("Attribute clustering", [_dots(points, "lead over random clusters", 0), table])


def _auc_with_margin(rows: pd.DataFrame, by_pair: np.ndarray) -> tuple[float, float]:
    """Having few new pairs is a larger uncertainty than a method's own randomness, if it has any."""
    return rows["auc"].mean(), float(np.hypot(margin(by_pair), np.nan_to_num(margin(rows["auc"]))))


def _by_year_picture(aucs: pd.DataFrame) -> Picture:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for name in aucs:
            axes.plot(aucs.index, aucs[name], "o-", markersize=3, label=name)
        axes.axhline(0.5, color="grey", linewidth=0.8)
        axes.set(xlabel="cut year", ylabel="AUC")
        axes.locator_params("x", integer=True)
        figure.legend(loc="outside right upper")

    return picture(draw, "The grey line is chance.", height=3.2)


def _by_year_table(rows: pd.DataFrame, shown: list[str]) -> Table:
    lines = []
    for year, part in rows.groupby("year"):
        methods = dict(iter(part.groupby("method")))
        by_pair = {name: np.mean(methods[name]["beaten"].tolist(), axis=0) for name in shown}
        aucs = ["{:.2f} ± {:.2f}".format(*_auc_with_margin(methods[name], by_pair[name])) for name in shown]
        sizes = part.iloc[0][["authors", "old_pairs", "new_pairs"]]
        lines.append([year, *sizes, *aucs, p_value(by_pair[shown[0]], by_pair[KATZ], paired=True)])
    caption = (
        "AUC with its 95% interval, which covers the choice of new pairs and any repeats. "
        "p is a t-test of the first method against Katz's index, paired by new pair."
    )
    return Table(["Cut year", "Authors", "Pairs", "New pairs", *shown, "p"], lines, caption)


def _links(rows: pd.DataFrame) -> tuple[str, Section]:
    by_year = rows.groupby(["method", "year"], sort=False)[["auc", "f1"]].mean()
    means, years = by_year.groupby("method", sort=False).mean(), sorted(set(rows["year"]))
    aucs, has_network = means["auc"], "model" in means.index
    shown = [*(["model"] if has_network else []), VECTORS, KATZ, baseline := _best_baseline(aucs)]
    when = f"after {years[0]}" if len(years) == 1 else f"over {len(years)} cut years from {years[0]} to {years[-1]}"
    own = f"the model's AUC is {aucs['model']:.3f}" if has_network else "this model has no network for links"
    answer = (
        f"In link prediction {when}, {own}. Katz's index has {aucs[KATZ]:.3f}, the model's vectors "
        f"{aucs[VECTORS]:.3f} and FCA2VEC {aucs[baseline]:.3f}."
    )
    caption = (
        "Means over the cut years. Every pair that is not linked at the cut is scored. Vectors go through a logistic "
        "regression that is fitted on the links up to the cut. F1 is for as many pairs that never link as new ones."
    )
    lines = [[name, f"{auc:.3f}", "–" if np.isnan(f1) else f"{f1:.3f}"] for name, auc, f1 in means.itertuples()]
    plots = [_by_year_picture(by_year["auc"].unstack(0).sort_index()[shown])] if len(years) > 1 else []
    parts: list[Picture | Table] = [*plots, Table(["Method", "AUC", "F1"], lines, caption), _by_year_table(rows, shown)]
    return answer, Section("Link prediction", parts)


def evaluation_page(frames: dict[str, pd.DataFrame], stored: StoredModel, seconds: Mapping[str, float]) -> Page:
    tasks = {"clustering": _clustering, "links": _links, "completion": hidden_crosses}
    answer, sections = zip(*(tasks[name](rows) for name, rows in frames.items()), strict=True)
    return Page("Real tasks", model_caption(stored), answer, [*sections, time_section(seconds)])
