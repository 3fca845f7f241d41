"""Probabilities for new documents, from the predictor that a run stored."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.run_folder import REPORT, open_run
from tdaflow.corpus.documents import Document
from tdaflow.evaluation.predictor.model import Predictor
from tdaflow.evaluation.predictor.storage import read_predictor
from tdaflow.pipeline.inputs import read_documents
from tdaflow.pipeline.outcome import Study, finish
from tdaflow.pipeline.shapes import GIVEN, Encoders, describe, find_encoders, fingerprint
from tdaflow.pipeline.tables import documents_table
from tdaflow.pipeline.words import word_blocks
from tdaflow.report.predictions import predictions_page
from tdaflow.settings import FeatureSettings, PredictSettings, StudySettings

PREDICTOR = "predictor.safetensors"
_INHERITED = {"text_column", "id_column", "vector_column", "min_sentences", "max_sentences", "sample", "degree", "seed"}


def recipe_for(settings: StudySettings, encoders: Encoders) -> dict[str, Any]:
    """How the first encoder and metric described the documents. It holds in any working folder."""
    name, source = next(iter(encoders.items()))
    family, colon, path = name.rpartition(":")
    if path and Path(path).expanduser().exists():
        name = f"{family}{colon}{Path(path).expanduser().absolute()}"
    inherited = settings.model_dump(include=_INHERITED) | {"metric": settings.metric[0], "loops": 0}
    return {"fingerprint": fingerprint(source), "settings": inherited | ({"encoder": name} if source else {})}


def _stored(folder: Location) -> tuple[Predictor, dict[str, Any]]:
    if not (folder / PREDICTOR).is_file():
        raise UserError(f"{folder}: holds no {PREDICTOR}; give a folder in which `tdaflow run` has finished")
    return read_predictor((folder / PREDICTOR).read_bytes(), folder / PREDICTOR)


def _check_encoder(recipe: dict[str, Any], encoders: Encoders, settings: PredictSettings) -> None:
    ((name, source),) = encoders.items()
    if fingerprint(source) == recipe["fingerprint"]:
        return
    if recipe["fingerprint"] == GIVEN:
        raise UserError(
            f"{settings.corpus}: has no vectors, and the run learned from given ones; add a `vector` column"
        )
    raise UserError(
        f"{settings.run_dir}: encoder {name} has changed since the run; name the earlier one with --encoder, "
        "or repeat the run"
    )


def _rows(documents: list[Document], classes: list[str], label: str, chances: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": [document.id for document in documents for _ in classes],
            "label": label,
            "class": classes * len(documents),
            "probability": chances.ravel(),
            "predicted": (chances.argmax(axis=1)[:, None] == np.arange(len(classes))).ravel(),
        }
    )


def predict(
    run_dir: PathLike | None = None,
    corpus: PathLike | None = None,
    out: PathLike | None = None,
    *,
    config: PathLike | None = None,
    **options: Any,
) -> Study:
    """Write each new document's probability of each class. `options` are those of `tdaflow predict`."""
    settings = PredictSettings.load(config, run_dir=run_dir, corpus=corpus, out=out, **options)
    predictor, recipe = _stored(Location.of(settings.run_dir))
    reading = FeatureSettings.load(**recipe["settings"] | settings.model_dump(exclude={"run_dir"}, exclude_unset=True))
    source, documents = read_documents(reading)
    if source.vectors and recipe["fingerprint"] != GIVEN:
        raise UserError(f"{source.source}: has vectors, and the run learned from texts; give the texts")
    encoders = find_encoders(source, reading)
    _check_encoder(recipe, encoders, settings)
    if "tfidf" in predictor.similarities and not any(document.text for document in documents):
        raise UserError(f"{source.source}: has no texts beside its vectors, as the run had; check --text-column")
    predictor = predictor.renamed(next(iter(encoders)))
    results = [REPORT, "documents.parquet", "predictions.parquet"]
    with open_run(settings.out, "tdaflow predict", settings, results) as run:
        findings = describe(run, source, documents, encoders, reading)
        known = findings.descriptions(word_blocks(run, findings.used) if "tfidf" in predictor.similarities else {})
        with run.stage("predict"):
            chances = predictor.probabilities(known, np.arange(len(findings.used)))
            parts = [_rows(findings.used, predictor.classes[name], name, one) for name, one in chances.items()]
            predictions = pd.concat(parts, ignore_index=True)
        run.write_table("documents.parquet", documents_table(findings))
        run.write_table("predictions.parquet", predictions)
        return finish(run, predictions_page(findings, predictions, run.seconds), findings, predictions=predictions)
