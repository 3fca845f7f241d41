"""Attribute clustering, link prediction and completion on the user's files, with Ray Data."""

from typing import Any

import pandas as pd

from boaflow.contexts.context import Context
from boaflow.contexts.files import read_context
from boaflow.evaluation.clustering import ClusteringTask
from boaflow.evaluation.hidden_crosses import CompletionTask
from boaflow.evaluation.links import LinkTask, cut_years
from boaflow.evaluation.years import read_years
from boaflow.models.limits import check_predicts
from boaflow.models.storage import StoredModel, find_model
from boaflow.pipeline.experiments import run_experiment, write_frames
from boaflow.report.real_tasks import evaluation_page
from boaflow.settings import EvaluateSettings
from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.outcome import Outcome
from flowcore.record import REPORT
from flowcore.run_folder import RunFolder, open_run


def _read(file: str, settings: EvaluateSettings) -> Context:
    try:
        return read_context(file, **settings.reading_options)
    except UserError as error:
        if len({settings.clustering, settings.links, settings.completion} - {None}) > 1 and " --" in str(error):
            raise UserError(
                f"{error} (an option applies to every context; if they differ, run each task alone)"
            ) from None
        raise


def _link_tasks(settings: EvaluateSettings) -> list[LinkTask]:
    if not (settings.links and settings.years):
        return []
    context = _read(settings.links, settings)
    years = read_years(Location.of(settings.years), context, settings.encoding, settings.quoting)
    cuts = settings.cut_year or cut_years(context, years, settings.links)
    return [LinkTask.of(context, years, year, settings.links) for year in sorted(cuts, reverse=True)]


def _measure_links(
    run: RunFolder, stored: StoredModel, tasks: list[LinkTask], settings: EvaluateSettings
) -> pd.DataFrame:
    """One stage for all years, which share the repeats. An interval needs two."""
    by_year, repeats = {task.year: task for task in tasks}, max(-(-settings.repeats // len(tasks)), 2)
    jobs = [(year, settings.seed, repeat) for year in by_year for repeat in range(repeats)]
    inputs = [part for task in tasks for part in (*task.context.rows, task.ever)]
    return run_experiment(
        run, "links", stored, lambda model, job: by_year[job[0]].measure(model, job[1:]), jobs, *inputs
    )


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
    links, completion = _link_tasks(settings), None
    if settings.completion:
        check_predicts(stored.settings, stored.name)
        completion = CompletionTask.of(_read(settings.completion, settings), settings.completion)
    jobs = [(settings.seed, repeat) for repeat in range(settings.repeats)]
    tasks = {"clustering": clustering, "links": links, "completion": completion}
    results = [REPORT, *(f"{name}.parquet" for name, task in tasks.items() if task)]
    files = settings.clustering, settings.links, settings.years, settings.completion
    with open_run(settings.out, "boaflow evaluate", settings, results) as run:
        run.check_inputs(Location.of(file) for file in files if file)
        frames = {}
        if clustering:
            frames["clustering"] = run_experiment(
                run, "clustering", stored, clustering.measure, jobs, clustering.table, settings.clusters
            )
        if links:
            frames["links"] = _measure_links(run, stored, links, settings)
        if completion:
            inputs = *completion.context.rows, completion.context.shape
            frames["completion"] = run_experiment(run, "completion", stored, completion.measure, jobs, *inputs)
        write_frames(run, frames)
        return run.conclude(evaluation_page(frames, stored, run.seconds), frames)
