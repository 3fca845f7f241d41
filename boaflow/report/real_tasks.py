"""The report of `boaflow evaluate`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from boaflow.models.storage import StoredModel
from boaflow.report.comparisons import p_value, with_interval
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


def _links(rows: pd.DataFrame) -> tuple[str, Section]:
    lines, sizes = [], []
    points: Points = {}
    for year, part in rows.groupby("year"):
        methods = dict(iter(part.groupby("method", sort=False)))
        # Each new pair's mean over the repeats. Having few such pairs is the larger uncertainty.
        by_pair = {name: np.mean(one["beaten"].tolist(), axis=0) for name, one in methods.items()}
        aucs = {
            name: (one["auc"].mean(), float(np.hypot(margin(by_pair[name]), margin(one["auc"]))))
            for name, one in methods.items()
        }
        baseline = _best_baseline(part.groupby("method")["auc"].mean())
        points[f"after {year}"] = aucs
        sizes.append("{year}: {authors} authors, {old_pairs} pairs, {new_pairs} new ones".format(**part.iloc[0]))
        lines += [
            [
                year,
                name,
                with_interval(one["f1"]),
                with_interval(one["auc"], aucs[name][1]),
                "" if name == baseline else p_value(by_pair[name], by_pair[baseline], paired=True),
            ]
            for name, one in methods.items()
        ]
    caption = (
        f"{'; '.join(sizes)}. The AUC's interval covers the repeats and the choice of new pairs, and F1's the repeats "
        "alone. p is a t-test of the AUC against the better FCA2VEC, paired by new pair."
    )
    answer = (
        f"In link prediction after {year}, the model's AUC is {aucs['model'][0]:.2f} ± {aucs['model'][1]:.2f}; "
        f"FCA2VEC's is {aucs[baseline][0]:.2f} and that of common neighbours {aucs['common neighbours'][0]:.2f}."
    )
    table = Table(["Cut year", "Method", "F1", "AUC", "p"], lines, caption, text_columns=2)
    return answer, Section("Link prediction", [_dots(points, "AUC", 0.5), table])


def evaluation_page(frames: dict[str, pd.DataFrame], stored: StoredModel, seconds: Mapping[str, float]) -> Page:
    answer, sections = zip(
        *({"clustering": _clustering, "links": _links}[name](rows) for name, rows in frames.items()), strict=True
    )
    return Page("Real tasks", model_caption(stored), answer, [*sections, time_section(seconds)])
