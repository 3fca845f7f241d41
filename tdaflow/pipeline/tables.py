"""The Parquet files of a run."""

import numpy as np
import pyarrow as pa

from flowcore.run_folder import RunFolder
from tdaflow.corpus.labels import MISSING
from tdaflow.pipeline.inputs import Task
from tdaflow.report.findings import Findings

FEATURE_FILES = ["documents.parquet", "diagrams.parquet", "images.parquet"]
STUDY_FILES = ["labels.parquet", "scores.parquet"]


def documents_table(findings: Findings) -> pa.Table:
    documents = findings.documents
    return pa.table(
        {
            "id": [document.id for document in documents],
            "status": ["skipped" if document.skipped else "ok" for document in documents],
            "reason": [document.skipped for document in documents],
            "sentences": [len(document.sentences) for document in documents],
        }
    )


def _diagrams(findings: Findings, encoder: str) -> pa.Table:
    shapes = findings.shapes[encoder]
    sizes = np.array([[len(bars) for bars in shape.diagrams] for shape in shapes])
    rows, degrees = (np.repeat(index.ravel(), sizes.ravel()) for index in np.indices(sizes.shape))
    births, deaths = np.concatenate([bars for shape in shapes for bars in shape.diagrams]).T
    ids = pa.array([document.id for document in findings.used]).take(rows)
    return pa.table(
        {"id": ids, "encoder": pa.repeat(encoder, len(ids)), "degree": degrees, "birth": births, "death": deaths}
    )


def _images(findings: Findings, encoder: str) -> pa.Table:
    images = findings.images(encoder).astype(np.float32)
    return pa.table(
        {
            "id": [document.id for document in findings.used],
            "encoder": pa.repeat(encoder, len(images)),
            "image": pa.FixedSizeListArray.from_arrays(images.ravel(), images.shape[1]),
            "cut_sentences": [shape.cut for shape in findings.shapes[encoder]],
        }
    )


def write_features(run: RunFolder, findings: Findings) -> None:
    run.write_table("documents.parquet", documents_table(findings))
    run.write_table("diagrams.parquet", pa.concat_tables(_diagrams(findings, name) for name in findings.shapes))
    run.write_table("images.parquet", pa.concat_tables(_images(findings, name) for name in findings.shapes))
    run.note(image_windows={name: vars(findings.window(name)) for name in findings.shapes})


def write_labels(run: RunFolder, findings: Findings, task: Task) -> None:
    rows = [
        {"id": document.id, "label": label.name, "class": label.classes[code], "fold": fold}
        for label in task.labels
        for document, code, fold in zip(findings.used, label.codes, task.folds, strict=True)
        if code != MISSING
    ]
    run.write_table("labels.parquet", pa.Table.from_pylist(rows))
