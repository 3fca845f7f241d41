"""The two jobs: features alone, and the whole study."""

import time
from contextlib import closing
from typing import Any

from flowcore.errors import UserError
from flowcore.location import PathLike
from flowcore.run_folder import REPORT, open_run
from tdaflow.corpus.documents import Document
from tdaflow.evaluation.comparison import label_gains
from tdaflow.evaluation.feature_sets import FeatureTables
from tdaflow.evaluation.scoring import EVERYTHING
from tdaflow.pipeline.baseline import Baseline
from tdaflow.pipeline.grid import score_grid
from tdaflow.pipeline.inputs import plan_task, read_documents
from tdaflow.pipeline.outcome import Study, finish
from tdaflow.pipeline.prediction import PREDICTOR, recipe_for
from tdaflow.pipeline.shapes import describe, find_encoders
from tdaflow.pipeline.tables import FEATURE_FILES, STUDY_FILES, write_features, write_labels
from tdaflow.pipeline.words import word_blocks
from tdaflow.report.page import features_page, study_page
from tdaflow.settings import FeatureSettings, StudySettings


def features(
    corpus: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Study:
    """Write each document's persistence diagrams, loops and image. `options` are those of `tdaflow features`."""
    start = time.perf_counter()
    settings = FeatureSettings.load(config, corpus=corpus, out=out, **options)
    source, documents = read_documents(settings)
    encoders = find_encoders(source, settings)
    with open_run(settings.out, "tdaflow features", settings, [REPORT, *FEATURE_FILES]) as folder:
        folder.seconds["read and split"] = time.perf_counter() - start
        findings = describe(folder, source, documents, encoders, settings)
        with folder.stage("images and tables"):
            write_features(folder, findings)
        return finish(folder, features_page(findings, folder.seconds), findings)


def _with_baseline(settings: StudySettings, documents: list[Document]) -> tuple[StudySettings, bool]:
    """The settings with their baseline filled in, and whether there are texts."""
    has_text = any(document.text for document in documents)
    if not has_text and (needy := set(settings.baseline) - {"embedding"}):
        raise UserError(f"--baseline {min(needy)} needs texts, and the corpus has only vectors; use embedding")
    default = ["doc2vec" if has_text else "embedding"]
    return settings.model_copy(update={"baseline": settings.baseline or default}), has_text


def run(
    corpus: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Study:
    """Score classifiers with and without topology. `options` are those of `tdaflow run`, such as `label="party"`.

    Inside a caller's own `ray.init()` it uses that Ray and leaves it running.
    """
    start = time.perf_counter()
    settings = StudySettings.load(config, corpus=corpus, out=out, **options)
    source, documents = read_documents(settings)
    settings, has_text = _with_baseline(settings, documents)
    plan_task(source, documents, settings)  # a mistake in the labels should not wait for the embeddings
    encoders = find_encoders(source, settings)
    with open_run(settings.out, "tdaflow run", settings, [REPORT, PREDICTOR, *FEATURE_FILES, *STUDY_FILES]) as folder:
        folder.seconds["read and split"] = time.perf_counter() - start
        wanted = documents if "doc2vec" in settings.baseline else []
        texts = {document.key: document.sentences for document in wanted if not document.skipped}
        with closing(Baseline(folder, texts, settings.doc2vec_epochs, settings.seed)) as doc2vec:
            findings = describe(folder, source, documents, encoders, settings)
            has_predictor = "ridge" in settings.classifier or not settings.no_predictor
            counts_words = has_text and (has_predictor or {"tfidf", "counts"} & {*settings.baseline})
            blocks = word_blocks(folder, findings.used) if counts_words else {}
            if texts:
                with folder.stage("doc2vec, after embedding"):
                    blocks["doc2vec"] = doc2vec.vectors([document.key for document in findings.used])
        with folder.stage("classify"):
            task = plan_task(source, documents, settings)
            tables = FeatureTables(findings.descriptions(blocks), settings.baseline, settings.seed)
            recipe = None if settings.no_predictor else recipe_for(settings, encoders)
            scores, predictor = score_grid(folder, tables, findings.representations, task, settings, recipe)
        with folder.stage("images and tables"):
            write_features(folder, findings)
            write_labels(folder, findings, task)
            folder.write_table("scores.parquet", scores)
            if len(compared := scores[scores["features"] != EVERYTHING]):
                folder.write_table("gains.parquet", label_gains(compared))
            if predictor:
                folder.result(PREDICTOR).write_bytes(predictor)
        return finish(
            folder, study_page(findings, task.labels, scores, settings, folder.seconds), findings, scores=scores
        )
