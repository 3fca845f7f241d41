"""The report of `boaflow train`."""

from collections.abc import Mapping

import pandas as pd

from boaflow.models.storage import StoredModel
from boaflow.settings import TrainSettings
from flowcore.report.page import Page, Section, Table, time_section
from flowcore.report.plots import Figure, picture


def model_caption(stored: StoredModel) -> str:
    settings = stored.settings
    planned = "" if stored.is_finished else f" of {stored.planned_epochs:,}"
    return f"{stored.name}: {settings['model']}, after {settings['epochs_done']:,}{planned} epochs"


def training_page(
    losses: pd.DataFrame,
    titles: dict[str, str],
    guesses: dict[str, float],
    settings: TrainSettings,
    seconds: Mapping[str, float],
) -> Page:
    """`guesses` has the losses of always answering the training set's mean."""
    titles, last = {name: title for name, title in titles.items() if f"train_{name}" in losses}, losses.iloc[-1]
    first, columns = next(iter(titles)), max(-(-len(titles) // 2), 2)
    split, rows = "dev" if f"dev_{first}" in losses else "train", -(-len(titles) // columns)

    def draw(figure: Figure) -> None:
        for number, (name, title) in enumerate(titles.items(), 1):
            axes = figure.add_subplot(rows, columns, number)
            for part in ("train", "dev"):
                axes.plot(losses["epoch"], losses.get(f"{part}_{name}", losses["epoch"] * float("nan")), label=part)
            if name in guesses:
                axes.axhline(guesses[name], color="grey", linestyle=":", label="always the mean")
            axes.axvline(settings.phases[0] + 0.5, color="#c8cdd4", linewidth=1)
            axes.set(title=title, yscale="linear" if name in ("kl", "completion", "links") else "log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")
        figure.supxlabel("epoch", fontsize=9)
        figure.axes[0].legend()

    caption = "The vertical line starts the second phase. Development losses are without augmentation or sampling."
    answer = [
        f"After {len(losses):,} epochs the {split} {first} loss is {last[f'{split}_{first}']:.3f}; "
        f"always guessing the density gives {guesses[first]:.3f}.",
        f"Training took {losses['seconds'].sum() / 60:,.1f} minutes.",
    ]
    recipe = Table(["Setting", "Value"], [[name, value] for name, value in settings.recipe.items()])
    sections = [
        Section("Losses", [picture(draw, caption, height=2.75 * rows)]),
        Section("Settings", [recipe]),
        time_section(seconds),
    ]
    return Page("Training", f"model: {settings.model}", answer, sections)
