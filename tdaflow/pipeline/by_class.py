"""What a report shows of each class: its skipped documents, and its features."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from tdaflow.corpus.cells import is_blank, number_in, plain_cell, spelling_of
from tdaflow.corpus.documents import REPEATED
from tdaflow.corpus.labels import Label
from tdaflow.evaluation.blocks.spread import in_metric
from tdaflow.evaluation.blocks.topology import bar_sizes
from tdaflow.evaluation.descriptions import DIAGRAMS, WORD_COUNTS
from tdaflow.findings import ClassSkips, FeatureSample
from tdaflow.pipeline.blocks import descriptions_of
from tdaflow.pipeline.described import DescribedCorpus
from tdaflow.pipeline.task import SHARES_WITH_TEST
from tdaflow.settings import StudySettings

_MOST_SAMPLED = 3000


def _classes_of(cells: Sequence[str], label: Label) -> Iterator[str]:
    """For skipped documents' cells. A name that no used document has is a class of its own."""
    if label.numbers is not None:
        highest_below = label.numbers[label.codes == 0].max()
        yield from (label.classes[int(one > highest_below)] for one in map(number_in, cells) if one is not None)
        return
    by_number = {number_in(name): name for name in label.classes}
    by_spelling = {plain_cell(name): name for name in label.classes}
    for cell in cells:
        if not is_blank(cell):
            same_number = by_number.get(number) if (number := number_in(cell)) is not None else None
            yield by_spelling.setdefault(plain_cell(cell), same_number or spelling_of(cell))


def skips_by_class(corpus: DescribedCorpus, labels: Sequence[Label]) -> list[ClassSkips]:
    """For the labels that some skipped document has. A number goes by its two halves."""
    lost = [rows for why, rows in corpus.documents.skipped().items() if why not in (REPEATED, SHARES_WITH_TEST)]
    if not lost:
        return []
    skipped, found = corpus.documents[np.sort(np.concatenate(lost))], []
    for label, cells in zip(map(Label.in_classes, labels), skipped.cells(one.name for one in labels), strict=True):
        if counts := Counter(_classes_of(cells, label)):
            used = Counter(dict(zip(label.classes, label.class_sizes().tolist(), strict=True)))
            names = list(dict.fromkeys([*label.classes, *counts]))
            found.append(ClassSkips(label.name, names, *(np.array([one[k] for k in names]) for one in (used, counts))))
    return found


def feature_sample(corpus: DescribedCorpus, settings: StudySettings) -> FeatureSample:
    """Under the first encoder and metric."""
    count, encoder, metric = len(corpus.used), corpus.encoders[0], settings.metric[0]
    rows = np.sort(np.random.default_rng(0).permutation(count)[:_MOST_SAMPLED])
    descriptions = descriptions_of(corpus.only(rows), [1])
    (loops,) = descriptions.read((DIAGRAMS, encoder, metric))
    measures = {
        "sentences": descriptions.sentence_counts,
        "words": descriptions.read(WORD_COUNTS),
        "spread": in_metric(descriptions.read(("spread", encoder)), metric),
        "loops": np.bincount(loops.owners, minlength=len(rows)),
        "longest loop": bar_sizes(loops)[:, -1],
    }
    return FeatureSample(
        encoder, rows, {name: one for name, one in measures.items() if name != "words" or one.any()}, loops
    )
