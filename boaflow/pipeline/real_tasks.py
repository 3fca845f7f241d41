"""Attribute clustering and link prediction on the user's files, with Ray Data."""

from typing import Any

import pandas as pd

from boaflow.contexts.context import Context
from boaflow.contexts.files import read_context
from boaflow.evaluation.clustering import ClusteringTask
from boaflow.evaluation.links import LinkTask
from boaflow.evaluation.years import read_years
from boaflow.models.storage import find_model
from boaflow.pipeline.experiments import run_experiment, write_frames
from boaflow.report.real_tasks import evaluation_page
from boaflow.settings import EvaluateSettings
from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.outcome import Outcome
from flowcore.record import REPORT
from flowcore.run_folder import open_run


def _read(file: str, settings: EvaluateSettings) -> Context:
    try:
        return read_context(file, **settings.reading_options)
    except UserError as error:
        if settings.clustering and settings.links and " --" in str(error):
            raise UserError(
                f"{error} (an option applies to both contexts; if they differ, run each task alone)"
            ) from None
        raise


def _link_tasks(settings: EvaluateSettings) -> list[LinkTask]:
    if not (settings.links and settings.years):
        return []
    context = _read(settings.links, settings)
    years = read_years(Location.of(settings.years), context, settings.encoding, settings.quoting)
    return [LinkTask.of(context, years, year, settings.links) for year in sorted(settings.cut_year, reverse=True)]


def evaluate(
    model: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Outcome:
    """Compare a model with FCA2VEC and the controls. `options` are those of `boaflow evaluate`."""
    settings = EvaluateSettings.load(config, model=model, out=out, **options)
    stored = find_model(settings.model)
    clustering = (
        ClusteringTask.of(_read(settings.clustering, settings), settings.clusters, settings.clustering)
        if settings.clustering
        else None
    )
    links = _link_tasks(settings)
    jobs = [(settings.seed, repeat) for repeat in range(settings.repeats)]
    results = [REPORT, *(["clustering.parquet"] if clustering else []), *(["links.parquet"] if links else [])]
    with open_run(settings.out, "boaflow evaluate", settings, results) as run:
        run.check_inputs(Location.of(file) for file in (settings.clustering, settings.links, settings.years) if file)
        frames = {}
        if clustering:
            frames["clustering"] = run_experiment(
                run, "clustering", stored, clustering.measure, jobs, clustering.table, settings.clusters
            )
        if links:
            frames["links"] = pd.concat(
                run_experiment(
                    run, f"links after {task.year}", stored, task.measure, jobs, *task.context.rows, task.ever
                )
                for task in links
            )
        write_frames(run, frames)
        return run.conclude(evaluation_page(frames, stored, run.seconds), frames)
