"""Sentences to clouds of vectors, with Ray Data. Workers write the clouds; the driver never sees them."""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from flowcore.cluster import capacity, check_demand, cluster_size
from flowcore.isolation import RETRIES, Isolated
from flowcore.progress import progress_bar
from flowcore.run_folder import RunFolder
from flowcore.stages import map_stage
from tdaflow.corpus.documents import Document
from tdaflow.corpus.records import CloudSource
from tdaflow.encoders.base import Encoder, EncoderSource

Texts = dict[str, list[str]]
"""Documents' sentences by their keys."""

_FEWEST_SENTENCES, _MOST_SENTENCES = 400, 4000
_GIVEN_POINTS_PER_SHARD = 20_000


@lru_cache(maxsize=1)
def _loaded(source: EncoderSource, device: str) -> Encoder:
    import torch

    torch.set_num_threads(1)
    return source.load(device)


def _cloud_table(sizes: dict[str, int], vectors: np.ndarray, cut: np.ndarray) -> pa.Table:
    offsets = np.cumsum([0, *sizes.values()])
    clouds = pa.ListArray.from_arrays(offsets, pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]))
    return pa.table({"key": list(sizes), "cloud": clouds, "cut": np.add.reduceat(cut.astype(int), offsets[:-1])})


def read_cloud(cell: pa.ListScalar) -> np.ndarray:
    return cell.values.flatten().to_numpy().reshape(len(cell), -1)


def _encoded(encoder: Encoder, texts: Texts) -> pa.Table:
    vectors, cut = encoder.encode_and_flag([sentence for text in texts.values() for sentence in text])
    return _cloud_table({key: len(text) for key, text in texts.items()}, vectors, cut)


def _embed(source: EncoderSource, device: str, clouds: Isolated, texts: Texts) -> int:
    clouds.do(partial(_encoded, _loaded(source, device)), texts)
    return sum(map(len, texts.values()))


def _jobs(texts: Texts, workers: int) -> Iterator[Texts]:
    """Jobs that shrink towards the end, so that all workers finish together."""
    left = sum(map(len, texts.values()))
    job: Texts = {}
    size = 0
    for key, sentences in texts.items():
        job[key] = sentences
        size += len(sentences)
        if size >= min(left, np.clip(left / (2 * workers), _FEWEST_SENTENCES, _MOST_SENTENCES)):
            yield job
            job, size, left = {}, 0, left - size


def embed_documents(
    run: RunFolder, name: str, source: EncoderSource, documents: dict[str, Document], gpus: int | None
) -> Isolated:
    """Make sure that each document has a cloud, or a reason for having none."""
    clouds = Isolated(run.shards("clouds", source.fingerprint), run.marks)
    missing = {key: documents[key].sentences for key in clouds.missing(documents)}
    run.count(embedded=len(missing))
    if missing:
        run.start_ray()
        check_demand("GPU", gpus or 0, "--gpus")
        if gpus is None and not capacity("GPU"):
            gpus = 0
        work = partial(_embed, source, "cpu" if gpus == 0 else "cuda", clouds)
        workers = gpus or max(cluster_size("CPU" if gpus == 0 else "GPU"), 1)
        jobs, total = list(_jobs(missing, workers)), sum(map(len, missing.values()))
        map_stage(run, f"embed ({name})", work, jobs, total, "sentences", gpus=gpus, retries=RETRIES)
    return clouds


def store_given(run: RunFolder, source: CloudSource, documents: dict[str, Document]) -> Isolated:
    """Copy the corpus's own vectors into the run, a few documents at a time, so that workers can read them."""
    clouds = Isolated(run.shards("clouds", "given"), run.marks)
    missing = {documents[key].id: documents[key] for key in clouds.missing(documents)}
    run.count(embedded=len(missing))
    if not missing:
        return clouds
    held: dict[str, np.ndarray] = {}
    with run.stage("read vectors"), progress_bar("read vectors", len(missing), "documents") as bar:
        for done, (name, cloud) in enumerate(
            source.clouds({name: len(one.sentences) for name, one in missing.items()}), 1
        ):
            held[missing[name].key] = cloud
            if done == len(missing) or sum(map(len, held.values())) >= _GIVEN_POINTS_PER_SHARD:
                vectors = np.concatenate(list(held.values()))
                clouds.results.write(
                    _cloud_table({key: len(one) for key, one in held.items()}, vectors, np.zeros(len(vectors)))
                )
                bar.update(len(held))
                held = {}
    return clouds
