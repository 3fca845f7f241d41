"""Everything that is read and checked before Ray starts."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from flowcore.errors import UserError, shown
from tdaflow.corpus.documents import Document, as_document
from tdaflow.corpus.labels import MISSING, Label, is_blank, label_columns, read_label
from tdaflow.corpus.reading import read_corpus
from tdaflow.corpus.records import Corpus
from tdaflow.evaluation.folds import assign_folds, linked_groups
from tdaflow.settings import FeatureSettings, StudySettings
from tdaflow.topology.persistence import check_size


@dataclass(frozen=True)
class Task:
    """What to predict of the used documents, and how they are split."""

    labels: list[Label]
    groups: np.ndarray
    folds: np.ndarray


def usable(documents: list[Document], source: str) -> list[Document]:
    if used := [document for document in documents if not document.skipped]:
        return used
    reasons = ", ".join(f"{reason}: {count}" for reason, count in Counter(d.skipped for d in documents).most_common(4))
    raise UserError(f"{source}: no document can be used ({reasons}); check --text-column, --min-sentences and --sample")


def read_documents(settings: FeatureSettings) -> tuple[Corpus, list[Document]]:
    ratings_per = settings.ratings_per if isinstance(settings, StudySettings) else "views"
    corpus = read_corpus(settings.corpus, settings.text_column, settings.id_column, ratings_per, settings.vector_column)
    records = corpus.records[: settings.limit]
    fewest = max(settings.min_sentences, settings.sample or 0)
    documents = [as_document(record, fewest, corpus.title_column) for record in records]
    longest = max(usable(documents, corpus.source), key=lambda document: len(document.sentences))
    what = f"{corpus.source}: the cloud of sentences of document {shown(longest.id)}"
    check_size(
        settings.sample or len(longest.sentences), settings.top_degree, settings.max_sentences, what, "--max-sentences"
    )
    return corpus, documents


def plan_task(corpus: Corpus, documents: list[Document], settings: StudySettings) -> Task:
    """Read the labels and deal the folds. Documents without any label are marked as skipped."""
    columns = label_columns(corpus, settings.label)
    for document in documents:
        if not document.skipped and all(is_blank(document.fields.get(column, "")) for column in columns):
            document.skipped = "no label"
    used = usable(documents, corpus.source)
    labels = [read_label(used, column, rule, corpus.source) for column, rule in columns.items()]

    # Copies of one text share a fold, or they would be tested on after being trained on.
    namings = [[document.key for document in used]]
    if settings.group:
        column = corpus.column(settings.group, "--group")
        namings.append([document.fields.get(column, "").strip().casefold() for document in used])
    groups = linked_groups(*namings)
    units = "groups" if settings.group else "distinct documents"
    for label in labels:
        if (count := len(np.unique(groups[label.codes != MISSING]))) < settings.folds:
            raise UserError(
                f"{corpus.source}: label {shown(label.name)} has {count} {units} "
                f"for {settings.folds} folds; add documents or lower --folds"
            )
    codes = np.column_stack([label.codes for label in labels])
    return Task(labels, groups, assign_folds(codes, groups, settings.folds, settings.seed))
