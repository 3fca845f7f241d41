"""The TED study as a plain script over the usual libraries, on every core: the peer of `study.py`.

It borrows tdaflow's reader and splitter so that both sides see the same sentences.

    python benchmarks/plain_study.py TED_FOLDER RESULT.json
"""

import json
import os
import random
import re
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from joblib import Parallel, delayed
from persim import PersistenceImager
from ripser import ripser
from sentence_transformers import SentenceTransformer
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from tdaflow.corpus.reading import open_corpus
from tdaflow.corpus.sentences import split_sentences
from tdaflow.corpus.ted import RATINGS

CORES = len(os.sched_getaffinity(0))
MODELS = {
    "svm": SVC(C=1.0),
    "logistic": LogisticRegression(C=0.01, max_iter=1000),
    "mlp": MLPClassifier((100,), alpha=1.0, max_iter=20, random_state=0),
}


def loops(cloud):
    unit = cloud.astype(float) / np.linalg.norm(cloud.astype(float), axis=1, keepdims=True)
    distances = np.arccos(np.clip(unit @ unit.T, -1, 1)) / np.pi
    np.fill_diagonal(distances, 0)
    return ripser(distances, distance_matrix=True)["dgms"][1]


def images(diagrams, train):
    bars = np.concatenate([diagrams[row] for row in train])
    low, side = bars[:, 0].min(), max(np.ptp(bars[:, 0]), np.diff(bars).max())
    imager = PersistenceImager((low, low + side), (0, side), side / 30, kernel_params={"sigma": 0.01**2})
    return np.array([image.ravel() for image in imager.transform(diagrams)])


def scaled(block, train, total_variance):
    centred = block - block[train].mean(axis=0)
    return (centred * np.sqrt(total_variance / centred[train].var(axis=0).sum())).astype(np.float32)


def score_fold(words, diagrams, labels, train, test):
    warnings.simplefilter("ignore")
    baseline = scaled(words, train, 200)
    tables = {"baseline": baseline, "topology": np.hstack([baseline, scaled(images(diagrams, train), train, 50)])}
    return {
        f"{name} {features}": np.mean([clone(model).fit(X[train], y[train]).score(X[test], y[test]) for y in labels.T])
        for features, X in tables.items()
        for name, model in MODELS.items()
    }


def main(corpus, result):
    marks = {"start": time.perf_counter()}
    by_url = {talk.id: talk for part in open_corpus(corpus).parts for talk in part.records({})}
    talks = [(talk, split_sentences(talk.text)) for talk in by_url.values()]
    talks = [(talk, sentences) for talk, sentences in talks if len(sentences) >= 4]
    random.Random(0).shuffle(talks)  # doc2vec learns worse from talks in order of date
    shares = np.array([[float(talk.fields[rating]) for rating in RATINGS] for talk, _ in talks])
    labels = shares > np.median(shares, axis=0)
    marks["read"] = time.perf_counter()

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    vectors = model.encode([sentence for _, sentences in talks for sentence in sentences])
    clouds = np.split(vectors, np.cumsum([len(sentences) for _, sentences in talks])[:-1])
    marks["embed"] = time.perf_counter()

    diagrams = Parallel(CORES, batch_size=32)(delayed(loops)(cloud) for cloud in clouds)
    marks["diagrams"] = time.perf_counter()

    tagged = [
        TaggedDocument(re.findall(r"\w+(?:['’]\w+)*", " ".join(sentences).lower()), [row])
        for row, (_, sentences) in enumerate(talks)
    ]
    words = Doc2Vec(tagged, vector_size=200, epochs=20, workers=CORES).dv.vectors
    marks["doc2vec"] = time.perf_counter()

    splits = KFold(10, shuffle=True, random_state=0).split(words)
    folds = Parallel(CORES)(delayed(score_fold)(words, diagrams, labels, *split) for split in splits)
    marks["classify"] = time.perf_counter()

    summary = {
        "talks": len(talks),
        "sentences": len(vectors),
        "seconds": dict(zip(list(marks)[1:], np.diff(list(marks.values())), strict=True)),
        "accuracy": {name: np.mean([fold[name] for fold in folds]) for name in folds[0]},
    }
    Path(result).write_text(json.dumps(summary, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
