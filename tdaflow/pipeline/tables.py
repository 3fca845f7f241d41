"""The Parquet files of a run. The large ones are written a few documents at a time."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from flowcore.parquet import write_parquet
from flowcore.row_blocks import row_blocks
from flowcore.run_folder import RunFolder
from tdaflow.corpus.labels import MISSING
from tdaflow.pipeline.inputs import Task
from tdaflow.report.findings import Findings
from tdaflow.topology.bars import Window

FEATURE_FILES = ["documents.parquet", "diagrams.parquet", "loops.parquet", "images.parquet", "features.parquet"]
STUDY_FILES = ["labels.parquet", "scores.parquet", "gains.parquet"]
_DOCUMENTS_AT_ONCE = 1000
_TEXT, _NUMBER = pa.string(), pa.float64()
_LOOPS = {"id": _TEXT, "encoder": _TEXT, "metric": _TEXT, "rank": pa.int64(), "birth": _NUMBER, "death": _NUMBER}
_LOOPS |= {"persistence": _NUMBER, "points": pa.list_(pa.int32()), "sentences": pa.list_(_TEXT)}
_KINDS = {"resolution": pa.int64(), "sigma": _NUMBER}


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


def _row_blocks(findings: Findings) -> list[range]:
    return row_blocks(range(len(findings.used)), _DOCUMENTS_AT_ONCE)


def _naming(findings: Findings, rows: np.ndarray | range, **constants: Any) -> dict[str, pa.Array]:
    distinct, places = np.unique(rows, return_inverse=True)
    ids = pa.array([findings.used[row].id for row in distinct], _TEXT).take(places)
    return {"id": ids} | {
        name: pa.repeat(pa.scalar(value, _KINDS.get(name)), len(rows)) for name, value in constants.items()
    }


def _diagrams(findings: Findings) -> Iterator[pa.Table]:
    for (encoder, metric), shapes in findings.shapes.items():
        for rows in _row_blocks(findings):
            bars, sizes = zip(*map(shapes.part(rows).stacked, range(findings.settings.top_degree + 1)), strict=True)
            degrees, places = (np.repeat(index.ravel(), np.ravel(sizes)) for index in np.indices(np.shape(sizes)))
            order = np.argsort(places, kind="stable")
            births, deaths = np.concatenate(bars)[order].T
            names = _naming(findings, rows.start + places[order], encoder=encoder, metric=metric)
            yield pa.table(names | {"degree": degrees[order], "birth": births, "death": deaths})


def _loops(findings: Findings) -> Iterator[pa.Table]:
    for (encoder, metric), shapes in findings.shapes.items():
        for rows in _row_blocks(findings):
            found = [
                loop
                | {"id": document.id, "encoder": encoder, "metric": metric, "rank": rank}
                | {"persistence": loop["death"] - loop["birth"]}
                | {"sentences": [document.sentences[point] for point in loop["points"]]}
                for row, loops in zip(rows, shapes.part(rows).table["loops"].to_pylist(), strict=True)
                for document in [findings.used[row]]
                for rank, loop in enumerate(loops, 1)
            ]
            yield pa.Table.from_pylist(found, pa.schema(_LOOPS))


def _as_lists(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), vectors.shape[1])


def _images(findings: Findings) -> Iterator[pa.Table]:
    for encoder, shapes in findings.by_encoder.items():
        for rows in _row_blocks(findings):
            columns = {"image": _as_lists(findings.images(encoder, rows)), "cut_sentences": shapes.part(rows).cut}
            yield pa.table(_naming(findings, rows, encoder=encoder) | columns)


def _features(findings: Findings) -> Iterator[pa.Table]:
    for representation in findings.representations:
        shapes = findings.shapes[representation.diagrams]
        for degree in findings.settings.degree:
            window = Window.around(shapes.bars(degree))
            for rows in _row_blocks(findings):
                vectors = _as_lists(representation.vectorise(shapes.part(rows).bars(degree), window))
                names = _naming(findings, rows, **representation._asdict(), degree=degree)
                yield pa.table(names | {"vector": vectors.cast(pa.list_(pa.float32()))})


def write_features(run: RunFolder, findings: Findings) -> None:
    run.write_table("documents.parquet", documents_table(findings))
    files: dict[str, Callable[[Findings], Iterator[pa.Table]]] = {
        "diagrams": _diagrams,
        "loops": _loops,
        "images": _images,
    }
    kinds = {one._replace(encoder="") for one in findings.representations}
    if len(kinds) > 1 or (findings.settings.vectoriser, findings.settings.degree) != (["image"], [1]):
        files["features"] = _features  # otherwise it would repeat the images
    for name, parts in files.items():
        first = next(tables := parts(findings))
        write_parquet(run.result(f"{name}.parquet"), first.schema, chain([first], tables))
    run.note(image_windows={name: vars(window) for name, window in findings.windows.items()})


def write_labels(run: RunFolder, findings: Findings, task: Task) -> None:
    tables = [
        pa.table(
            _naming(findings, rows, label=label.name)
            | {"class": pa.array(label.classes).take(label.codes[rows]), "fold": task.folds[rows]}
        )
        for label in task.labels
        for rows in [np.flatnonzero(label.codes != MISSING)]
    ]
    run.write_table("labels.parquet", pa.concat_tables(tables))
