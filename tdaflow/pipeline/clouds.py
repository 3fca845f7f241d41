"""Sentences to clouds of vectors, with Ray Data. Workers write the clouds; the driver never sees them."""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from flowcore.errors import UserError
from flowcore.mapping import map_jobs
from flowcore.progress import progress_bar
from flowcore.ray_session import cluster_size
from flowcore.run_folder import RunFolder
from flowcore.shards import Shards
from tdaflow.encoders.base import Encoder, EncoderSource

Texts = dict[str, list[str]]
"""Documents' sentences by their keys."""

_FEWEST_SENTENCES, _MOST_SENTENCES = 400, 4000


@lru_cache(maxsize=1)
def _loaded(source: EncoderSource, device: str) -> Encoder:
    import torch

    torch.set_num_threads(1)
    return source.load(device)


def _embed(source: EncoderSource, device: str, shards: Shards, texts: Texts) -> int:
    sentences = [sentence for text in texts.values() for sentence in text]
    vectors, cut = _loaded(source, device).encode_and_flag(sentences)
    offsets = np.cumsum([0, *map(len, texts.values())])
    rows = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    clouds = pa.ListArray.from_arrays(offsets, rows)
    shards.write(pa.table({"key": list(texts), "cloud": clouds, "cut": np.add.reduceat(cut.astype(int), offsets[:-1])}))
    return len(sentences)


def read_cloud(cell: pa.ListScalar) -> np.ndarray:
    return cell.values.flatten().to_numpy().reshape(len(cell), -1)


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


def embed_texts(run: RunFolder, name: str, source: EncoderSource, texts: Texts, gpus: int | None) -> Shards:
    """Make sure that the returned shards hold a cloud for each text."""
    shards = run.shards("clouds", source.fingerprint)
    missing = {key: texts[key] for key in shards.missing(texts)}
    run.count(embedded=len(missing))
    if not missing:
        return shards
    run.start_ray()
    available = cluster_size("GPU")
    if gpus is not None and gpus > available:
        raise UserError(f"--gpus is {gpus}, but the cluster has {available}; lower it or leave it out")
    gpus = available if gpus is None else gpus
    jobs = list(_jobs(missing, gpus or max(cluster_size("CPU"), 1)))
    with progress_bar(f"embed ({name})", sum(map(len, missing.values())), "sentences") as bar:
        for sentences in map_jobs(partial(_embed, source, "cuda" if gpus else "cpu", shards), jobs, gpus):
            bar.update(sentences)
    return shards
