"""Texts to counts of their terms and habits, with Ray Data."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from flowcore.digests import digest
from flowcore.row_blocks import row_blocks
from flowcore.run_folder import RunFolder
from flowcore.shards import Shards
from flowcore.stages import map_stage
from tdaflow.corpus.documents import Document
from tdaflow.corpus.words import TERMS, term_counts, transcript_counts

_TEXTS_PER_JOB = 100


def _count(shards: Shards, job: list[tuple[str, str, list[str]]]) -> int:
    keys, texts, sentences = zip(*job, strict=True)
    found = term_counts(texts)
    terms, times = (pa.ListArray.from_arrays(found.indptr, part) for part in (found.indices, found.data))
    counts = list(map(transcript_counts, texts, sentences))
    shards.write(pa.table({"key": keys, "terms": terms, "times": times, "counts": counts}))
    return len(job)


def word_blocks(run: RunFolder, documents: list[Document]) -> dict[str, Any]:
    """The blocks "tfidf" and "counts". They read the text as it was given, tags and all."""
    shards = run.shards("words")
    keys = [digest(document.text, document.key) for document in documents]
    by_key = dict(zip(keys, documents, strict=True))
    missing = [(key, by_key[key].text, by_key[key].sentences) for key in shards.missing(keys)]
    jobs = row_blocks(missing, _TEXTS_PER_JOB)
    map_stage(run, "count words", partial(_count, shards), jobs, len(missing), "documents")
    table = shards.in_order(keys)
    terms, times, counts = (pc.list_flatten(table[name]).to_numpy() for name in ("terms", "times", "counts"))
    starts = np.append(0, pc.list_value_length(table["terms"]).to_numpy().cumsum())
    return {"tfidf": csr_matrix((times, terms, starts), (len(keys), TERMS)), "counts": counts.reshape(len(keys), -1)}
