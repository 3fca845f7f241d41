"""The sentences that open the report and end the command."""

from collections import Counter

import pandas as pd

from tdaflow.evaluation.classifiers import fitting_classifier
from tdaflow.evaluation.classifiers.svm import LANDMARKS
from tdaflow.evaluation.comparison import compared_sets, gain, label_gains
from tdaflow.evaluation.scoring import EVERYTHING
from tdaflow.report.findings import Findings
from tdaflow.settings import StudySettings

SIGNIFICANCE = 0.05


def baseline_name(settings: StudySettings) -> str:
    return " + ".join({"embedding": "mean embedding", "tfidf": "tf-idf"}.get(name, name) for name in settings.baseline)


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


def answer(scores: pd.DataFrame, findings: Findings, settings: StudySettings) -> list[str]:
    """Averages over all labels, classifiers and representations, so that nothing is picked after the fact."""
    is_predictor = scores["features"] == EVERYTHING
    has_text = any(document.text for document in findings.used)
    lines = [] if is_predictor.all() else _comparison(scores[~is_predictor], settings, has_text)
    if is_predictor.any():
        first = scores[is_predictor & (scores["encoder"] == scores["encoder"].iloc[0])]
        lines.append(f"The predictor, with every block of features, scores {first['accuracy'].mean():.3f}.")
    if "svm" in settings.classifier and fitting_classifier("svm", count := len(findings.used)) != "svm":
        lines.append(
            f"A full kernel matrix of {count:,} documents would need {4 * count**2 / 2**30:.1f} GiB a worker, "
            f"so the SVM is a least-squares one on {LANDMARKS:,} landmarks."
        )
    return lines


def accounting(findings: Findings) -> list[str]:
    """What became of every row and every sentence."""
    read, used = len(findings.documents), findings.used
    reasons = Counter(document.skipped for document in findings.documents if document.skipped)
    rows = (
        f"{read:,} rows"
        if read == findings.rows_in_source
        else f"the first {read:,} of {findings.rows_in_source:,} rows"
    )
    why = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.most_common())
    cut = ", ".join(f"{shapes.cut.sum():,} by {name}" for name, shapes in findings.by_encoder.items())
    points = sum(len(document.sentences) for document in used)
    if findings.has_given_vectors:
        rows, sizes = rows.replace("rows", "documents"), f"{points:,} vectors."
    else:
        sizes = f"{points:,} sentences; cut at the model's limit: {cut}."
    return [f"Of {rows}, {len(used):,} were used and {read - len(used):,} skipped{f' ({why})' if why else ''}.", sizes]
