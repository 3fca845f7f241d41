"""The sentences that open the report and end the command."""

from collections.abc import Sequence
from shlex import quote

import pandas as pd

from flowcore.errors import first_few
from tdaflow.corpus.labels import Label
from tdaflow.evaluation.blocks import BLOCKS
from tdaflow.evaluation.classifiers import ALL_BLOCKS, MOST_EXACT_DOCUMENTS
from tdaflow.evaluation.classifiers.svm import LANDMARKS
from tdaflow.evaluation.comparison import compared_sets, gain, label_gains
from tdaflow.findings import Accounting, StudyFindings
from tdaflow.settings import StudySettings

SIGNIFICANCE = 0.05


def baseline_name(settings: StudySettings) -> str:
    return " + ".join(BLOCKS[name].title for name in settings.baseline)


def _verdict(scores: pd.DataFrame, words: str) -> str:
    features, control = compared_sets(scores)
    difference, beyond = gain(scores, features, control), words + (" and the length" if control == "length" else "")
    if difference.low > 0:
        return f"Topology adds to {beyond}: {difference} in mean accuracy."
    effect = "lowers accuracy when added to" if difference.high < 0 else "shows no clear gain over"
    return f"Topology {effect} {beyond}: {difference} in mean accuracy."


def _by_label(scores: pd.DataFrame) -> list[str]:
    if len(gains := label_gains(scores)) < 2:
        return []
    helped = gains.loc[(gains["p_holm"] < SIGNIFICANCE) & (gains["gain"] > 0), "label"]
    return [f"Allowing for {len(gains)} tests, it helps with {', '.join(helped) or 'no single label'}."]


def _comparison(scores: pd.DataFrame, settings: StudySettings, has_text: bool) -> list[str]:
    accuracy = scores.loc[scores["features"] == "baseline", "accuracy"].mean()
    baseline = f"The baseline, {baseline_name(settings)}, scores {accuracy:.3f}."
    if settings.no_controls:
        controls = "The length control was not run: any gain may be length's."
    else:
        own, shuffled, length = (gain(scores, name, "baseline") for name in ("topology", "shuffled", "length"))
        controls = (
            f"Adding topology changes that by {own}, another document's topology by {shuffled}, "
            f"and only the length by {length}."
        )
    return [
        _verdict(scores, "the words" if has_text else "the mean vector"),
        *_by_label(scores),
        f"{baseline} {controls}",
    ]


def answer(study: StudyFindings, documents: int, settings: StudySettings) -> list[str]:
    """Averages over all labels, classifiers and representations, so that nothing is picked after the fact."""
    scores = study.scores
    is_predictor = scores["features"] == ALL_BLOCKS
    lines = [] if is_predictor.all() else _comparison(scores[~is_predictor], settings, study.has_texts)
    if is_predictor.any():
        first = scores[is_predictor & (scores["encoder"] == scores["encoder"].iloc[0])]
        lines.append(f"The predictor, with every block of features, scores {first['accuracy'].mean():.3f}.")
    if "svm" in settings.classifier and documents > MOST_EXACT_DOCUMENTS:
        lines.append(
            f"A full kernel matrix of {documents:,} documents would need {4 * documents**2 / 2**30:.1f} GiB a worker, "
            f"so the SVM is a least-squares one on {LANDMARKS:,} landmarks."
        )
    return lines


def accounting_lines(accounting: Accounting) -> list[str]:
    _, in_source, read, used, skipped, points, cut_sentences, notices, text_columns = accounting
    unit = "documents" if cut_sentences is None else "texts" if text_columns else "rows"
    rows = f"{read:,} {unit}" if read == in_source else f"the first {read:,} of {in_source:,} {unit}"
    why = "; ".join(f"{one.reason}: {one.documents:,}" for one in skipped)
    if cut_sentences is None:
        sizes = f"{points:,} vectors."
    else:
        cut = ", ".join(f"{count:,} by {encoder}" for encoder, count in cut_sentences.items())
        sizes = f"{points:,} sentences; cut at the model's limit: {cut}."
    lines = [f"Of {rows}, {used:,} were used and {read - used:,} skipped{f' ({why})' if why else ''}.", sizes]
    if text_columns:
        lines.append(f"Each row gave a text from each of {', '.join(text_columns)}.")
    return [*lines, *notices]


def label_lines(labels: Sequence[Label]) -> list[str]:
    """Which reading was taken of each label whose numbers could be codes or amounts."""
    either = [label for label in labels if label.could_be_either]
    lines = []
    if codes := [label for label in either if label.numbers is None]:
        named = first_few([f"{label.name} ({len(label.classes)} classes)" for label in codes])
        lines.append(f"Numbers read as classes: {named}. For two halves, give --label {quote(codes[0].name)}:median.")
    if amounts := [label.name for label in either if label.numbers is not None]:
        advice = f"If they are codes, give --label {quote(amounts[0])}:classes."
        lines.append(f"Numbers split at the median: {first_few(amounts)}. {advice}")
    return lines
