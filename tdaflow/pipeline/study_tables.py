"""The Parquet files of a study, and its verdict as `run.json` has it."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from flowcore.outcome import Tables
from flowcore.parquet import write_parquet
from flowcore.run_folder import RunFolder
from tdaflow.corpus.labels import MISSING, NO_CLASS
from tdaflow.findings import StudyFindings
from tdaflow.pipeline.described import DescribedCorpus
from tdaflow.pipeline.task import Task
from tdaflow.pipeline.trials import PREDICTION_ROWS, TrialResults
from tdaflow.report.answer import measure_name

_LABELS, _SCORES, _GAINS, _LADDER, _PREDICTIONS = STUDY_FILES = [
    f"{name}.parquet" for name in ("labels", "scores", "gains", "ladder", "predictions")
]


def _labels(ids: pa.Array, task: Task) -> pa.Table:
    return pa.concat_tables(
        pa.table(
            {
                "id": ids.take(rows),
                "label": pa.repeat(label.name, len(rows)),
                "class": pa.array(label.classes or NO_CLASS, pa.string()).take(label.codes[rows]),
                "fold": task.folds[rows],
            }
        )
        for label in task.labels
        for rows in [np.flatnonzero(label.codes != MISSING)]
    )


def _gains(study: StudyFindings) -> pd.DataFrame:
    gains = pd.DataFrame(
        {"label": one.label, **one.gain._asdict(), "p_holm": adjusted, "answer": one.answer}
        for one, adjusted in zip(study.verdict.by_label, study.verdict.adjusted_p, strict=True)
    )
    return gains.rename(columns={"mean": "gain"})


def write_study(run: RunFolder, corpus: DescribedCorpus, study: StudyFindings, trials: TrialResults) -> Tables:
    """Returns the tables that a caller gets."""
    ladder = study.verdict.ladder.astype({"resolution": "Int64", "sigma": float})
    frames = {_SCORES: study.scores, _GAINS: _gains(study), _LADDER: ladder}
    for name, table in (frames | {_LABELS: _labels(corpus.used.ids, trials.task)}).items():
        run.write_table(name, table)
    write_parquet(run.draft(_PREDICTIONS), PREDICTION_ROWS, trials.prediction_tables(corpus.used.ids))
    tables = frames | {_PREDICTIONS: run.table_for_caller(_PREDICTIONS)}
    return {name.removesuffix(".parquet"): table for name, table in tables.items()}


def verdict_record(study: StudyFindings) -> dict[str, Any]:
    answer, (gain, low, high, _), causes, label = study.verdict.overall
    names = [cause.title for cause in causes]
    measure = measure_name(study.labels)
    return {
        "answer": answer,
        "measure": measure,
        "gain": gain,
        "low": low,
        "high": high,
        "label": label,
        "causes": names,
    }
