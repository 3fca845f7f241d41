"""The sentences that open the report and end the command."""

from collections import Counter

import pandas as pd

from tdaflow.evaluation.comparison import Gain, gain
from tdaflow.report.findings import Findings


def _verdict(difference: Gain, beyond: str) -> str:
    if difference.low > 0:
        return f"Topology adds to {beyond}: {difference} in mean accuracy."
    effect = "lowers accuracy when added to" if difference.high < 0 else "shows no clear gain over"
    return f"Topology {effect} {beyond}: {difference} in mean accuracy."


def answer(scores: pd.DataFrame) -> list[str]:
    """Averages over all labels, classifiers and encoders, so that nothing is picked after the fact."""
    baseline = f"doc2vec alone scores {scores.loc[scores['features'] == 'baseline', 'accuracy'].mean():.3f}."
    over_words = gain(scores, "topology", "baseline")
    if "length" not in set(scores["features"]):
        return [
            _verdict(over_words, "the words"),
            f"{baseline} The length control was not run: any gain may be length's.",
        ]
    return [
        _verdict(gain(scores, "length+topology", "length"), "the words and the length"),
        f"{baseline} Adding topology changes that by {over_words}, "
        f"and adding only the sentence count by {gain(scores, 'length', 'baseline')}.",
    ]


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
    cut = ", ".join(f"{sum(shape.cut for shape in shapes):,} by {name}" for name, shapes in findings.shapes.items())
    return [
        f"Of {rows}, {len(used):,} were used and {read - len(used):,} skipped{f' ({why})' if why else ''}.",
        f"{sum(len(document.sentences) for document in used):,} sentences; cut at the model's limit: {cut}.",
    ]
