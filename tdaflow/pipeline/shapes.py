"""Documents to clouds to diagrams and loops, with Ray Data."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa

from flowcore.errors import UserError
from flowcore.isolation import RETRIES, Isolated
from flowcore.run_folder import RunFolder
from flowcore.shards import Shards
from flowcore.stages import map_stage
from tdaflow.corpus.documents import Document
from tdaflow.corpus.records import Corpus
from tdaflow.encoders import find_encoder
from tdaflow.encoders.base import EncoderSource
from tdaflow.pipeline.clouds import embed_documents, read_cloud, store_given
from tdaflow.pipeline.inputs import usable
from tdaflow.report.findings import Findings
from tdaflow.settings import FeatureSettings
from tdaflow.topology.shapes import SCHEMA, Method, Shapes

GIVEN = "vectors"
Encoders = dict[str, EncoderSource | None]
"""By name. A corpus's own vectors go by `GIVEN`, and have no source."""


def find_encoders(corpus: Corpus, settings: FeatureSettings) -> Encoders:
    if corpus.vectors is None:
        return {name: find_encoder(name) for name in settings.encoder}
    if settings.encoder != FeatureSettings.model_fields["encoder"].default:
        raise UserError(f"{corpus.source}: has its own vectors, so there is nothing to embed; leave out --encoder")
    return {GIVEN: None}


def fingerprint(source: EncoderSource | None) -> str:
    return source.fingerprint if source else GIVEN


def _described(method: Method, rows: dict[str, tuple[pa.ListScalar, int]]) -> pa.Table:
    found = [method.describe(key, read_cloud(cloud)) | {"cut": cut} for key, (cloud, cut) in rows.items()]
    return pa.Table.from_pylist(found, SCHEMA)


def _compute(clouds: Shards, shapes: Isolated, method: Method, job: tuple[str, list[str]]) -> int:
    table = clouds.read(*job)
    rows = zip(table["cloud"], table["cut"].to_pylist(), strict=True)
    shapes.do(partial(_described, method), dict(zip(table["key"].to_pylist(), rows, strict=True)))
    return len(table)


def _find_shapes(
    run: RunFolder,
    name: str,
    shapes: Isolated,
    method: Method,
    documents: dict[str, Document],
    clouds_of: Callable[[dict[str, Document]], Isolated],
) -> dict[str, str]:
    """Make sure that each document has a row. Returns the reasons of those that cannot."""
    missing = shapes.missing(documents)
    clouds = clouds_of({key: documents[key] for key in missing})
    jobs = list(clouds.results.locate(missing).items())
    work, total = partial(_compute, clouds.results, shapes, method), sum(len(keys) for _, keys in jobs)
    map_stage(run, f"diagrams ({name})", work, jobs, total, "documents", retries=RETRIES)
    return clouds.reasons(missing) | shapes.reasons(documents)


def describe(
    run: RunFolder, corpus: Corpus, documents: list[Document], encoders: Encoders, settings: FeatureSettings
) -> Findings:
    """Find every document's shape. One that fails under any encoder or metric is skipped under all."""
    by_key = {document.key: document for document in documents if not document.skipped}
    stores: dict[tuple[str, str], Shards] = {}
    for name, source in encoders.items():
        if source:
            clouds_of = partial(embed_documents, run, name, source, gpus=settings.gpus)
        elif corpus.vectors:
            clouds_of = partial(store_given, run, corpus.vectors)
        for metric in settings.metric:
            method = Method(
                metric, settings.top_degree, settings.loops, settings.sample, settings.seed if settings.sample else 0
            )
            shards = stores[name, metric] = run.shards("shapes", fingerprint(source), method)
            reasons = _find_shapes(run, name, Isolated(shards, run.marks), method, by_key, clouds_of)
            for document in documents:
                if not document.skipped and document.key in reasons:
                    document.skipped = f"{name}: {reasons[document.key]}"
    keys = [document.key for document in usable(documents, corpus.source)]
    shapes = {kind: Shapes(shards.in_order(keys)) for kind, shards in stores.items()}
    return Findings(corpus.source, len(corpus.records), documents, shapes, settings, corpus.vectors is not None)
