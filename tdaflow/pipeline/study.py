"""`tdaflow features` and `tdaflow run`, as lists of stages."""

from contextlib import nullcontext
from typing import Any

import pandas as pd

from flowcore.errors import UserError
from flowcore.location import PathLike
from flowcore.outcome import Outcome
from flowcore.record import REPORT, public_settings
from flowcore.run_folder import RunFolder, open_run
from tdaflow.evaluation.blocks import BLOCKS, predictor_blocks
from tdaflow.evaluation.classifiers import ALL_BLOCKS, RIDGE
from tdaflow.evaluation.comparison import label_gains
from tdaflow.findings import Findings, StudyFindings
from tdaflow.pipeline.blocks import measure_blocks
from tdaflow.pipeline.clouds import embed, find_encoders
from tdaflow.pipeline.described import DescribedCorpus
from tdaflow.pipeline.diagrams import find_diagrams
from tdaflow.pipeline.doc2vec import Doc2VecStages
from tdaflow.pipeline.experiment import Experiment
from tdaflow.pipeline.grid import score_grid
from tdaflow.pipeline.predictor import PREDICTOR, fitting_predictor
from tdaflow.pipeline.reading import as_setting, find_corpus, read_documents
from tdaflow.pipeline.summary import gather_findings, summarise_diagrams
from tdaflow.pipeline.tables import DOCUMENTS, LABELS, feature_files, write_documents, write_features, write_labels
from tdaflow.pipeline.task import TaskColumns
from tdaflow.report.answer import accounting_lines, label_lines
from tdaflow.report.page import features_page, study_page
from tdaflow.settings import FeatureSettings, StudySettings

Study = Outcome
"""What tdaflow's manual calls the result of a command."""
_SCORES, _GAINS = "scores.parquet", "gains.parquet"


def _write_and_summarise(folder: RunFolder, corpus: DescribedCorpus, settings: FeatureSettings) -> Findings:
    with folder.timed("summarise"):
        summaries = summarise_diagrams(corpus)
        write_features(folder, corpus, {source: one.windows for source, one in summaries.items()}, settings)
        return gather_findings(corpus, summaries, settings)


def features(
    corpus: Any = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Outcome:
    """Write each document's persistence diagrams, loops and image. `options` are those of `tdaflow features`.

    `corpus` is a path, a URI, a glob, a table or Dataset in memory, or a list of texts or of clouds.
    """
    settings = FeatureSettings.load(config, corpus=as_setting(corpus), out=out, **options)
    with open_run(settings.out, "tdaflow features", settings, [REPORT, DOCUMENTS, *feature_files(settings)]) as folder:
        files = find_corpus(folder, corpus, settings)
        encoders = find_encoders(files, settings)
        described = read_documents(folder, files, settings, {})
        described = embed(folder, described, encoders, settings.gpus)
        described = find_diagrams(folder, described, settings)
        findings = _write_and_summarise(folder, described, settings)
        tables = {"documents": write_documents(folder, described)}
        return folder.conclude(features_page(findings, folder.seconds), tables, accounting_lines(findings.accounting))


def _with_baseline(settings: StudySettings, has_texts: bool) -> StudySettings:
    if not has_texts and (text_blocks := [name for name in settings.baseline if BLOCKS[name].needs_texts]):
        raise UserError(f"--baseline {text_blocks[0]} needs texts, and the corpus has only vectors; use embedding")
    return settings.model_copy(update={"baseline": settings.baseline or ["doc2vec" if has_texts else "embedding"]})


def _study_files(settings: StudySettings) -> list[str]:
    optional = {_GAINS: settings.classifier != [RIDGE], PREDICTOR: not settings.no_predictor}
    return [REPORT, DOCUMENTS, *feature_files(settings), LABELS, _SCORES, *filter(optional.get, optional)]


def _write_scores(folder: RunFolder, scores: pd.DataFrame) -> None:
    folder.write_table(_SCORES, scores)
    if len(compared := scores[scores["features"] != ALL_BLOCKS]):
        folder.write_table(_GAINS, label_gains(compared))


def run(
    corpus: Any = None,
    out: PathLike | None = None,
    *,
    labels: Any = None,
    config: PathLike | None = None,
    **options: Any,
) -> Outcome:
    """Score classifiers with and without topology. `options` are those of `tdaflow run`, such as `label="party"`.

    `corpus` is as for `features`. One in memory may have its `labels` given apart, as a value for each row. Inside a
    caller's own `ray.init()` it uses that Ray and leaves it running.
    """
    settings = StudySettings.load(config, corpus=as_setting(corpus), out=out, **options)
    with open_run(settings.out, "tdaflow run", settings, _study_files(settings), ["tdaflow features"]) as folder:
        files = find_corpus(folder, corpus, settings, settings.ratings_per, labels)
        columns, encoders = TaskColumns.of(files, settings), find_encoders(files, settings)
        described = columns.skip_unlabelled(read_documents(folder, files, settings, columns.wanted))
        # A mistake in the labels should not wait for the embeddings.
        columns.task(described, settings.folds, settings.seed)
        settings = _with_baseline(settings, has_texts := described.has_texts())
        folder.note(settings=public_settings(settings))

        doc2vec = (
            Doc2VecStages(folder, described.used, settings.doc2vec_epochs, settings.seed)
            if "doc2vec" in settings.baseline
            else None
        )
        for_predictor = predictor_blocks(has_texts) if RIDGE in settings.classifier or not settings.no_predictor else []
        with doc2vec.fitting() if doc2vec else nullcontext():
            described = embed(folder, described, encoders, settings.gpus)
            described = find_diagrams(folder, described, settings)
            described = measure_blocks(folder, described, [*settings.baseline, *for_predictor])
        described = doc2vec.add_vectors(described) if doc2vec else described

        task = columns.task(described, settings.folds, settings.seed)
        experiment = Experiment(described, task, settings, for_predictor)
        with nullcontext() if settings.no_predictor else fitting_predictor(folder, experiment, encoders):
            scores = score_grid(folder, experiment)

        findings = _write_and_summarise(folder, described, settings)
        write_labels(folder, described.used, task)
        _write_scores(folder, scores)
        study = StudyFindings(task.labels, scores, has_texts, doc2vec.sample_size if doc2vec else None)
        tables = {"documents": write_documents(folder, described), "scores": scores}
        page = study_page(findings, study, settings, folder.seconds)
        return folder.conclude(page, tables, [*label_lines(task.labels), *accounting_lines(findings.accounting)])
