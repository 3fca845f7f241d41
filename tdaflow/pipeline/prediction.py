"""`tdaflow predict`: probabilities for new documents, from the predictor that a run stored."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from flowcore.errors import UserError
from flowcore.location import Location, PathLike
from flowcore.outcome import Outcome
from flowcore.parquet import row_groups
from flowcore.parts import write_in_parts
from flowcore.record import REPORT, finished_result
from flowcore.run_folder import open_run
from tdaflow.corpus.documents import Documents
from tdaflow.corpus.labels import NO_CLASS
from tdaflow.corpus.records import Corpus
from tdaflow.encoders.prefixes import Prefix
from tdaflow.evaluation.blocks import BLOCKS
from tdaflow.evaluation.predictor.model import Predictor
from tdaflow.evaluation.predictor.storage import FIRST_EVENLY_SPACED, read_predictor
from tdaflow.findings import ClassPredictions
from tdaflow.pipeline.blocks import descriptions_of, measure_blocks
from tdaflow.pipeline.clouds import GIVEN, Encoders, find_encoders
from tdaflow.pipeline.described import DescribedCorpus
from tdaflow.pipeline.predictor import PREDICTOR
from tdaflow.pipeline.reading import as_setting, find_corpus, read_documents
from tdaflow.pipeline.shapes import find_shapes
from tdaflow.pipeline.summary import account_for
from tdaflow.pipeline.tables import DOCUMENTS, write_documents
from tdaflow.report.answer import accounting_lines
from tdaflow.report.predictions import predictions_page
from tdaflow.settings import FeatureSettings, PredictSettings

_PREDICTIONS = "predictions.parquet"
_EXAMPLES_PER_CLASS = 3


def _same_encoder(recipe: dict[str, Any], corpus: Corpus, settings: FeatureSettings, run_dir: Location) -> Encoders:
    if corpus.has_vectors and recipe["fingerprint"] != GIVEN:
        raise UserError(f"{corpus.source}: has vectors, and the run learned from texts; give the texts")
    if not corpus.has_vectors and recipe["fingerprint"] == GIVEN:
        raise UserError(f"{corpus.source}: has no vectors, and the run learned from given ones; add a `vector` column")
    default_prefix = Prefix.ADVISED if "prefix" in recipe["settings"] else Prefix.DEFAULT_PROMPT
    ((name, source),) = find_encoders(corpus, settings, default_prefix).items()
    earlier_spelling = getattr(source, "format_1_fingerprint", None) if recipe["format_version"] == 1 else None
    if source and recipe["fingerprint"] not in (source.fingerprint, earlier_spelling):
        raise UserError(
            f"{run_dir}: encoder {name} has changed since the run; name the earlier one with --encoder, "
            "or repeat the run"
        )
    return {name: source}


def _predict(predictor: Predictor, degrees: list[int], fewest: int, part: DescribedCorpus) -> Iterator[pa.Table]:
    """A label that is a number has one row for each document, with its `value`."""
    has_numbers = not all(predictor.classes.values())
    for label, outputs in predictor.predict(descriptions_of(part, degrees), np.arange(len(part.used)), fewest).items():
        documents, classes = (index.ravel() for index in np.indices(outputs.shape))
        names, blank = predictor.classes[label], np.full(outputs.size, np.nan)
        columns = {
            "id": part.used.ids.take(documents),
            "label": pa.repeat(label, len(documents)),
            "class": pa.array(names or NO_CLASS, pa.string()).take(classes),
            "probability": outputs.ravel().astype(float) if names else blank,
            "predicted": outputs.argmax(axis=1)[documents] == classes,
        }
        yield pa.table(columns | ({"value": blank if names else outputs.ravel().astype(float)} if has_numbers else {}))


def _numbers(parts: Sequence[Location], predictor: Predictor) -> pd.DataFrame | None:
    """The lowest, the mean and the highest prediction of each label that is a number."""
    if all(predictor.classes.values()):
        return None
    values = pa.concat_tables(table for part in parts for table in row_groups(part, ["label", "value"])).to_pandas()
    return values.dropna().groupby("label", sort=False)["value"].agg(["min", "mean", "max"])


def _by_class(parts: Sequence[Location], used: Documents) -> list[ClassPredictions]:
    sums, candidates, keys = [], [], ["label", "class"]
    for rows in (table.to_pandas() for part in parts for table in row_groups(part)):
        sums.append(rows.groupby(keys, sort=False)[["predicted", "probability"]].sum())
        candidates.append(
            rows[rows["predicted"]].sort_values("probability", ascending=False).groupby(keys).head(_EXAMPLES_PER_CLASS)
        )
    surest = (
        pd.concat(candidates)
        .sort_values("probability", ascending=False, kind="stable")
        .groupby(keys)
        .head(_EXAMPLES_PER_CLASS)
    )
    named = used[np.flatnonzero(pc.is_in(used.ids, pa.array(surest["id"], pa.string())))]
    titles = dict(zip(named.ids.to_pylist(), named.titles(), strict=True))
    return [
        ClassPredictions(
            label,
            name,
            [
                (titles[one.id], one.probability)
                for one in surest[(surest[keys] == [label, name]).all(axis=1)].itertuples()
            ],
            documents,
            probability / len(used),
        )
        for (label, name), documents, probability in pd.concat(sums).groupby(keys, sort=False).sum().itertuples()
    ]


def predict(
    run_dir: PathLike | None = None,
    corpus: Any = None,
    out: PathLike | None = None,
    *,
    config: PathLike | None = None,
    **options: Any,
) -> Outcome:
    """Write each new document's probability of each class. `options` are those of `tdaflow predict`."""
    given = PredictSettings.load(config, run_dir=run_dir, corpus=as_setting(corpus), out=out, **options)
    file = finished_result(study := Location.of(given.run_dir), PREDICTOR, "tdaflow run")
    predictor, recipe = read_predictor(file.read_bytes(), file)
    overrides = given.model_dump(exclude={"run_dir", "min_sentences"}, exclude_unset=True)
    settings = FeatureSettings.load(**recipe["settings"] | overrides)
    with open_run(settings.out, "tdaflow predict", given, [REPORT, DOCUMENTS, _PREDICTIONS]) as run:
        files = find_corpus(run, corpus, settings)
        encoders = _same_encoder(recipe, files, settings, study)
        is_evenly_spaced = recipe["format_version"] >= FIRST_EVENLY_SPACED
        described = read_documents(run, files, settings, {}, is_evenly_spaced, given.min_sentences)
        blocks = [BLOCKS[name] for name in predictor.block_names]
        if any(block.needs_texts for block in blocks) and not described.has_texts():
            raise UserError(f"{files.source}: has no texts beside its vectors, as the run had; check --text-column")
        if any(block.reads in ("cloud", "diagrams") for block in blocks):
            described = find_shapes(run, described, encoders, settings)
        described = measure_blocks(run, described, predictor.block_names)
        writer = partial(_predict, predictor.renamed(*encoders), settings.degree, settings.fewest_sentences)
        parts = write_in_parts(run, "predict", {_PREDICTIONS: writer}, described.parts())[_PREDICTIONS]
        accounting, by_class = account_for(described), _by_class(parts, described.used)
        short = int(np.sum(described.used.points < settings.fewest_sentences))
        page = predictions_page(accounting, by_class, _numbers(parts, predictor), short, run.seconds)
        tables = {"documents": write_documents(run, described), "predictions": run.table_for_caller(_PREDICTIONS)}
        return run.conclude(page, tables, accounting_lines(accounting))
