"""The two jobs: features alone, and the whole study."""

import time
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from flowcore.location import PathLike
from flowcore.run_folder import REPORT, RunFolder, open_run
from tdaflow.corpus.documents import Document
from tdaflow.corpus.records import Corpus
from tdaflow.encoders import find_encoder
from tdaflow.encoders.base import EncoderSource
from tdaflow.evaluation.feature_sets import Descriptions
from tdaflow.pipeline.baseline import Baseline
from tdaflow.pipeline.clouds import Texts
from tdaflow.pipeline.grid import score_grid
from tdaflow.pipeline.inputs import plan_task, read_documents, usable
from tdaflow.pipeline.shapes import find_shapes
from tdaflow.pipeline.tables import FEATURE_FILES, STUDY_FILES, documents_table, write_features, write_labels
from tdaflow.report.answer import accounting, answer
from tdaflow.report.findings import Findings
from tdaflow.report.page import features_page, study_page
from tdaflow.settings import FeatureSettings, StudySettings


@dataclass(frozen=True, repr=False)
class Study:
    """A finished run. Printing it gives the command's summary."""

    out: str
    report: str
    documents: pd.DataFrame
    scores: pd.DataFrame | None
    summary: str

    def __repr__(self) -> str:
        return self.summary


def _texts(documents: list[Document]) -> Texts:
    return {document.key: document.sentences for document in documents if not document.skipped}


def _describe(
    folder: RunFolder,
    corpus: Corpus,
    documents: list[Document],
    encoders: dict[str, EncoderSource],
    settings: FeatureSettings,
) -> Findings:
    """Find every document's shape. One that fails under any encoder is skipped under all."""
    texts = _texts(documents)
    shapes = {name: find_shapes(folder, name, source, texts, settings) for name, source in encoders.items()}
    for name, by_key in shapes.items():
        for document in documents:
            if not document.skipped and (problem := by_key[document.key].problem):
                document.skipped = f"{name}: {problem}"
    used = usable(documents, corpus.source)
    in_order = {name: [by_key[document.key] for document in used] for name, by_key in shapes.items()}
    return Findings(corpus.source, len(corpus.records), documents, in_order, settings)


def _outcome(folder: RunFolder, findings: Findings, scores: pd.DataFrame | None, lines: list[str]) -> Study:
    report = str(folder.folder / REPORT)
    summary = "\n".join([*lines, *accounting(findings), f"Report: {report}"])
    return Study(str(folder.folder), report, documents_table(findings).to_pandas(), scores, summary)


def features(
    corpus: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Study:
    """Write each document's persistence diagrams and image. `options` are those of `tdaflow features`."""
    start = time.perf_counter()
    settings = FeatureSettings.load(config, corpus=corpus, out=out, **options)
    source, documents = read_documents(settings)
    encoders = {name: find_encoder(name) for name in settings.encoder}
    with open_run(settings.out, "tdaflow features", settings, [REPORT, *FEATURE_FILES]) as folder:
        folder.seconds["read and split"] = time.perf_counter() - start
        findings = _describe(folder, source, documents, encoders, settings)
        with folder.stage("images and tables"):
            write_features(folder, findings)
        folder.write_report(features_page(findings, folder.seconds))
    return _outcome(folder, findings, None, [])


def run(
    corpus: PathLike | None = None, out: PathLike | None = None, *, config: PathLike | None = None, **options: Any
) -> Study:
    """Score classifiers with and without topology. `options` are those of `tdaflow run`, such as `label="party"`.

    Inside a caller's own `ray.init()` it uses that Ray and leaves it running.
    """
    start = time.perf_counter()
    settings = StudySettings.load(config, corpus=corpus, out=out, **options)
    source, documents = read_documents(settings)
    plan_task(source, documents, settings)  # a mistake in the labels should not wait for the embeddings
    encoders = {name: find_encoder(name) for name in settings.encoder}
    with open_run(settings.out, "tdaflow run", settings, [REPORT, *FEATURE_FILES, *STUDY_FILES]) as folder:
        folder.seconds["read and split"] = time.perf_counter() - start
        with closing(Baseline(folder, _texts(documents), settings.doc2vec_epochs, settings.seed)) as baseline:
            findings = _describe(folder, source, documents, encoders, settings)
            with folder.stage("doc2vec, after embedding"):
                words = baseline.vectors([document.key for document in findings.used])
        with folder.stage("classify"):
            task = plan_task(source, documents, settings)
            lengths = np.array([len(document.sentences) for document in findings.used])
            descriptions = Descriptions(words, lengths, findings.bars, settings.resolution, settings.sigma)
            scores = score_grid(folder, descriptions, task, settings)
        with folder.stage("images and tables"):
            write_features(folder, findings)
            write_labels(folder, findings, task)
            folder.write_table("scores.parquet", pa.Table.from_pandas(scores, preserve_index=False))
        folder.write_report(study_page(findings, task.labels, scores, settings, folder.seconds))
    return _outcome(folder, findings, scores, answer(scores))
