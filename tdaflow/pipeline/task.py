"""What a study predicts of its documents, and how they are split."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from flowcore.digests import digest
from flowcore.errors import UserError, shown
from tdaflow.corpus.labels import MISSING, Label, is_blank, label_columns, read_label
from tdaflow.corpus.records import Corpus, Wanted
from tdaflow.evaluation.folds import assign_folds, linked_groups
from tdaflow.pipeline.described import DescribedCorpus
from tdaflow.settings import StudySettings


@dataclass(frozen=True)
class Task:
    labels: list[Label]
    groups: np.ndarray
    folds: np.ndarray
    identity: str
    """Names all of these, and the documents in their order."""


@dataclass(frozen=True)
class TaskColumns:
    labels: Mapping[str, str | None]
    """Each with the rule that the user chose for it, if any."""
    group: str | None

    @classmethod
    def of(cls, corpus: Corpus, settings: StudySettings) -> "TaskColumns":
        group = corpus.column(settings.group, "--group") if settings.group else None
        return cls(label_columns(corpus, settings.label), group)

    @property
    def wanted(self) -> Wanted:
        return dict.fromkeys(self.labels, "--label") | ({self.group: "--group"} if self.group else {})

    def skip_unlabelled(self, corpus: DescribedCorpus) -> DescribedCorpus:
        blanks = np.all([list(map(is_blank, cells)) for cells in corpus.used.cells(self.labels)], axis=0)
        return corpus.skipping(dict.fromkeys(np.flatnonzero(blanks).tolist(), "no label"))

    def task(self, corpus: DescribedCorpus, folds: int, seed: int) -> Task:
        """Read the used documents' labels, and deal the folds."""
        used, source = corpus.used, corpus.source
        columns = zip(used.cells(self.labels), self.labels.items(), strict=True)
        labels = [read_label(cells, column, rule, source) for cells, (column, rule) in columns]
        # Copies of one text share a fold, or they would be tested on after being trained on.
        group_names = [used.keys().tolist()]
        if self.group:
            group_names.append([cell.strip().casefold() for cell in next(used.cells([self.group]))])
        if corpus.text_columns:
            group_names.append((corpus.documents.used_positions // len(corpus.text_columns)).tolist())
        groups, units = linked_groups(*group_names), "groups" if len(group_names) > 1 else "distinct documents"
        for label in labels:
            if (count := len(np.unique(groups[label.codes != MISSING]))) < folds:
                raise UserError(
                    f"{source}: label {shown(label.name)} has {count} {units} "
                    f"for {folds} folds; add documents or lower --folds"
                )
        fold_of = assign_folds(np.column_stack([label.codes for label in labels]), groups, folds, seed)
        contents = [digest(label.name, label.classes, label.codes, label.numbers) for label in labels]
        return Task(labels, groups, fold_of, digest(used.keys("text_key"), contents, groups, fold_of))
