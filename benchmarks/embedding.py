"""Embedding against one sentence-transformers `encode` call.

python benchmarks/embedding.py TED_FOLDER library    # load_encoder on one core, models already loaded
python benchmarks/embedding.py TED_FOLDER stage      # the Ray stage on two cores, with all start-up
"""

import sys

from measure import pin, report, timed

pin(1 if sys.argv[-1] == "library" else 2)

import tempfile

import numpy as np

import tdaflow
from flowcore.run_folder import open_run
from tdaflow.encoders import find_encoder
from tdaflow.encoders.registry import ALIASES
from tdaflow.pipeline.clouds import embed_documents, read_cloud
from tdaflow.pipeline.inputs import read_documents
from tdaflow.settings import FeatureSettings


def peer():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(ALIASES["minilm"], device="cpu")


def agreement(ours, theirs):
    lowest = np.min(np.sum(ours.astype(float) * theirs, axis=1))
    assert lowest > 0.9999
    return f"cosine {lowest:.6f} or more"


def library(settings, by_key):
    encoder, model = tdaflow.load_encoder("minilm", "cpu"), peer()
    talks = [talk.sentences for talk in by_key.values()]
    for sentences in (talks[0], [sentence for talk in talks[1:26] for sentence in talk]):
        ours, found = timed(lambda: encoder.encode(sentences), 2)  # noqa: B023
        theirs, expected = timed(lambda: model.encode(sentences), 2)  # noqa: B023
        report(f"`load_encoder`, {len(sentences):,} sentences", ours, "`encode`", theirs, agreement(found, expected))


def stage(settings, talks):
    texts = {key: talk.sentences for key, talk in talks.items()}

    def embed():
        with open_run(settings.out, "tdaflow features", settings, []) as run:
            return embed_documents(run, "minilm", find_encoder("minilm"), talks, 0).results

    ours, shards = timed(embed)
    clouds = {
        key.as_py(): read_cloud(cloud)
        for table in shards.tables(texts)
        for key, cloud, _ in zip(*table.columns, strict=True)
    }
    sentences = [sentence for text in texts.values() for sentence in text]
    theirs, expected = timed(lambda: peer().encode(sentences))
    found = np.concatenate([clouds[key] for key in texts])
    report(f"Embedding stage, {len(sentences):,} sentences", ours, "`encode`", theirs, agreement(found, expected))


def main(corpus, which):
    with tempfile.TemporaryDirectory() as out:
        settings = FeatureSettings(corpus=corpus, out=out)
        used = [document for document in read_documents(settings)[1] if not document.skipped]
        {"library": library, "stage": stage}[which](settings, {talk.key: talk for talk in used[5::10]})


if __name__ == "__main__":
    main(*sys.argv[1:])
