"""doc2vec's stages. Fitting takes one core, so a large corpus is fitted on a sample and inferred in parallel."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flowcore.digests import code_version, digest
from flowcore.items import ListedItems, StoredItems
from flowcore.location import Location
from flowcore.parquet import read_parquet
from flowcore.run_folder import RunFolder
from flowcore.shards import Rows
from flowcore.stage import Stage
from tdaflow.corpus.documents import Documents
from tdaflow.evaluation.blocks import doc2vec
from tdaflow.pipeline.blocks import matrix_rows
from tdaflow.pipeline.described import DescribedCorpus

SAMPLE_DOCUMENTS, SAMPLE_CHARACTERS = 3000, 10_000_000
"""The sample has at least so many of each."""
_SENTENCES_PER_JOB = 2000, 20_000


def _version() -> str:
    return code_version(doc2vec.__name__, "gensim", callers=(__name__, matrix_rows.__module__))


def _texts(documents: pa.Table) -> list[str]:
    return list(map(" ".join, documents["sentences"].to_pylist()))


def _fit(epochs: int, seed: int, is_sample: bool, progress_file: Location, documents: Rows) -> pa.Table:
    """Of a sample, the words' vectors are stored; of a whole corpus, the documents'."""
    texts = _texts(documents.read(["sentences"]))
    vectors, vocabulary = doc2vec.fit(texts, epochs, seed, lambda epoch: progress_file.write_bytes(bytes(epoch)))
    if not is_sample:
        return matrix_rows(vectors)
    words, counts, *matrices = vocabulary
    return pa.table([words, counts, *(matrix_rows(matrix)["values"] for matrix in matrices)], vocabulary._fields)


@dataclass(frozen=True)
class _StoredVocabulary:
    identity: str
    file: Location = field(compare=False)


@lru_cache(maxsize=1)
def _inference(stored: _StoredVocabulary) -> doc2vec.Inference:
    words, counts, *columns = read_parquet(stored.file).columns
    matrices = (pc.list_flatten(column).to_numpy().reshape(len(words), -1) for column in columns)
    return doc2vec.Inference(doc2vec.Vocabulary(words.to_pylist(), counts.to_numpy(), *matrices))


def _infer(stored: _StoredVocabulary, epochs: int, seed: int, documents: pa.Table) -> pa.Table:
    seeds = [int(digest(seed, key)[:8], 16) for key in documents["key"].to_pylist()]
    inference = _inference(stored)
    return matrix_rows(
        [inference.vector(text, epochs, own) for text, own in zip(_texts(documents), seeds, strict=True)]
    )


class Doc2VecStages:
    def __init__(self, run: RunFolder, documents: Documents, epochs: int, seed: int) -> None:
        # Keys are hashes, so their order is a shuffle in which the order of the input's rows has no part.
        keys, firsts = np.unique(documents.keys(), return_index=True)
        enough_text = np.searchsorted(documents.numbers("characters")[firsts].cumsum(), SAMPLE_CHARACTERS) + 1
        self._keys = keys[: max(SAMPLE_DOCUMENTS, enough_text)]
        self._epochs, self._seed, is_sample = epochs, seed, len(self._keys) < len(keys)
        self.sample_size = len(self._keys) if is_sample else None
        settings = digest(self._keys), epochs, seed, is_sample
        self._run, self._progress_file = run, run.scratch / "doc2vec-epochs"
        fit = partial(_fit, epochs, seed, is_sample, self._progress_file)
        self._fitting = Stage("doc2vec", "fit doc2vec", _version(), settings, fit, unit="epochs")
        self._job = ListedItems([documents.rows[firsts[: len(self._keys)]]], [digest(self._keys)], [epochs])

    def fitting(self) -> AbstractContextManager[None]:
        return self._fitting.in_background(self._run, self._job, self._progress_file)

    def add_vectors(self, corpus: DescribedCorpus) -> DescribedCorpus:
        fitted, used = self._fitting.run(self._run, self._job).rows, corpus.used
        if self.sample_size is None:
            places = np.searchsorted(self._keys, used.keys())
            rows = Rows(fitted.folder, fitted.groups, np.repeat(fitted.group_of, len(used)), places)
            return corpus.adding(("doc2vec",), self._fitting.identity, rows)
        # The sample's own vectors are inferred too: fitted ones differ in scale, and a classifier would see that.
        stored = _StoredVocabulary(self._fitting.identity, *fitted.files())
        infer = partial(_infer, stored, self._epochs, self._seed)
        stage = Stage("doc2vec-inferred", "infer doc2vec", _version(), stored.identity, infer, unit="sentences")
        items = StoredItems(used.keys(), used.rows, ["sentences"], used.points, _SENTENCES_PER_JOB)
        return corpus.adding(("doc2vec",), stage.identity, stage.run(self._run, items).rows)
