"""The report of `boaflow complete`, and the part that it shares with that of `boaflow evaluate`."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from boaflow.contexts.context import Context
from boaflow.evaluation.controls import UNTRAINED
from boaflow.evaluation.hidden_crosses import BIN_EDGES
from boaflow.models.limits import USUAL_SHARE
from boaflow.models.storage import StoredModel
from boaflow.report.comparisons import with_interval
from boaflow.report.training import model_caption
from boaflow.settings import CompleteSettings
from flowcore.location import Location
from flowcore.report.page import Page, Section, Table, time_section

_MOST_SHOWN = 30


def _calibration_table(rows: pd.DataFrame) -> Table:
    totals = (np.sum(rows[name].tolist(), axis=0) for name in ("blanks", "expected", "hidden"))
    lines = [
        [f"{low:.0%} to {high:.0%}", f"{blanks:,.0f}", f"{expected / blanks:.1%}", f"{hidden / blanks:.1%}"]
        for (low, high), blanks, expected, hidden in zip(pairwise(BIN_EDGES), *totals, strict=True)
        if blanks
    ]
    caption = "Calibration, over all repeats. The last two columns agree if the probabilities can be taken as they are."
    return Table(["Probability", "Blanks", "Predicted to hide a cross", "Did hide one"], lines, caption)


def hidden_crosses(rows: pd.DataFrame) -> tuple[str, Section]:
    """An answer and its section, from the rows of `CompletionTask.measure`."""
    aucs = dict(iter(rows.groupby("method")["auc"]))
    formulas = rows.groupby("method")["auc"].mean().drop(["model", UNTRAINED]).sort_values(ascending=False)
    # Of each formula, only the best setting.
    shown = formulas.index[~formulas.index.str.replace(r"(,| of rank).*", "", regex=True).duplicated()]
    answer = (
        f"With {USUAL_SHARE:.0%} of the crosses hidden, the model finds them with an AUC of "
        f"{aucs['model'].mean():.3f}. The best of {len(formulas)} formulas, chosen in hindsight, has "
        f"{formulas.iloc[0]:.3f}."
    )
    repeats = len(aucs["model"])
    caption = (
        "The AUC is the chance that a hidden cross ranks above a true blank. Each formula has its best setting. "
        "The untrained model's order has an arbitrary direction, so read its AUC by the distance from 0.5. "
        + (f"Intervals are 95%, over {repeats} choices of hidden crosses." if repeats > 1 else "")
    )
    lines = [[name, with_interval(aucs[name])] for name in ["model", UNTRAINED, *shown]]
    tables = [Table(["Method", "AUC"], lines, caption), _calibration_table(rows[rows["method"] == "model"])]
    return answer, Section("Finding hidden crosses", tables)


def completion_page(
    settings: CompleteSettings,
    context: Context,
    frames: dict[str, pd.DataFrame],
    stored: StoredModel,
    seconds: Mapping[str, float],
) -> Page:
    missing, blanks = frames["missing"], context.shape[0] * context.shape[1] - context.crosses
    lines = [[*names, f"{probability:.1%}"] for *names, probability in missing[:_MOST_SHOWN].to_numpy()]
    check, section = hidden_crosses(frames["completion"])
    answer = [
        "The likeliest missing cross is that of the object {!r} and the attribute {!r}, at {}.".format(*lines[0]),
        check,
        f"missing.parquet has the likeliest {len(missing):,} of {blanks:,} blanks.",
    ]
    caption = (
        f"The probabilities assume that {100 * settings.share:.3g}% of all crosses were lost at random. "
        "--share changes them, but not their order."
    )
    likeliest = Section("The likeliest blanks", [Table(["Object", "Attribute", "Probability"], lines, caption, 2)])
    subtitle = f"{Location.of(settings.file)}, with {model_caption(stored)}"
    return Page("Missing crosses", subtitle, answer, [likeliest, section, time_section(seconds)])
