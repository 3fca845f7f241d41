"""The paper's ablations on fresh random contexts, with Ray Data."""

from typing import Any

from boaflow.evaluation.random_trials import CONCEPT_SIZE, DENSITY, Trial, measure
from boaflow.models.storage import find_model
from boaflow.pipeline.experiments import run_experiment, write_frames
from boaflow.report.ablation_page import ablation_page
from boaflow.settings import AblateSettings
from flowcore.location import PathLike
from flowcore.outcome import Outcome
from flowcore.record import REPORT
from flowcore.run_folder import open_run

_CELLS_PER_JOB, _MOST_PER_JOB = 100_000, 100
_COLUMNS = {
    "ablation": ["axis", "value", "sample", "method", "auc"],
    "counts": ["axis", "value", "sample", "method", "predicted", "truth", "estimated"],
    "co_intent": ["axis", "value", "sample", "method", "pearson", "predicted_pairs", "true_pairs", "estimated"],
}


def _trials(settings: AblateSettings) -> list[Trial]:
    plans = [("size", size, DENSITY, settings.size_samples) for size in sorted(settings.size, reverse=True)]
    plans += [("density", CONCEPT_SIZE, density, settings.density_samples) for density in settings.density]
    plans += [("concepts", CONCEPT_SIZE, DENSITY, settings.concept_samples)]
    return [
        Trial(axis, size, density, start, min(start + step, samples), settings.seed)
        for axis, size, density, samples in plans
        for step in [max(min(_CELLS_PER_JOB // size**2, _MOST_PER_JOB), 1)]
        for start in range(0, samples, step)
    ]


def ablate(
    model: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Outcome:
    """Measure a model against density, size and concept number. `options` are those of `boaflow ablate`."""
    settings = AblateSettings.load(config, model=model, out=out, **options)
    stored = find_model(settings.model)
    with open_run(settings.out, "boaflow ablate", settings, [REPORT, *(f"{name}.parquet" for name in _COLUMNS)]) as run:
        rows = run_experiment(run, "ablate", stored, measure, _trials(settings))
        frames = {
            name: rows.loc[rows["task"] == name, columns].reset_index(drop=True) for name, columns in _COLUMNS.items()
        }
        write_frames(run, frames)
        return run.conclude(ablation_page(frames, stored, run.seconds), frames)
