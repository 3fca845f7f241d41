"""From the ladder's predictions to yes, no or cannot tell."""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from tdaflow.evaluation.predictions import Prediction
from tdaflow.evaluation.verdict.gain import SIGNIFICANCE, Comparison, Gain, holm, recalibrated, skill
from tdaflow.evaluation.verdict.rungs import ALONE, BASELINE, TOPOLOGY
from tdaflow.topology.vectorisers import Representation

Answer = Literal["yes", "no", "cannot tell"]
Rungs = Mapping[str, Prediction]
"""One label's predictions for all tested documents, from the lowest rung up."""

LARGEST_GAIN_FOR_NO = 0.05
CEILING = 0.85
"""The skill of a calibrated model that is right about 95 times in 100."""
MOST_EMPTY, MOST_UNKNOWN = 0.25, 0.25
FEWEST_GROUPS = 5
"""For each of two classes. A number needs twice as many."""


class Cause(Enum):
    """Why there is no answer. The first two also forbid a yes, and the others only a no."""

    UNKNOWN_TOKENS = auto()
    TOO_FEW_DOCUMENTS = auto()
    CEILING = auto()
    EMPTY_DIAGRAMS = auto()
    WIDE_INTERVAL = auto()

    @property
    def title(self) -> str:
        return self.name.lower().replace("_", " ")


class Diagnostics(NamedTuple):
    """Shares by encoder."""

    empty_diagrams: Mapping[str, float]
    unknown_tokens: Mapping[str, float]


class Finding(NamedTuple):
    answer: Answer
    gain: Gain
    causes: list[Cause]
    label: str | None
    """None for the mean over all labels."""


class Verdict(NamedTuple):
    overall: Finding
    by_label: list[Finding]
    adjusted_p: np.ndarray
    by_representation: dict[Representation, Gain]
    ladder: pd.DataFrame
    """The scores of each representation, label and rung."""
    diagnostics: Diagnostics


def _has_too_few(prediction: Prediction, groups: np.ndarray) -> bool:
    label, rows = prediction.label, prediction.rows
    classes = np.unique(np.column_stack([label.codes[rows], groups[rows]]), axis=0)[:, 0]
    counts = np.sort(np.bincount(classes, minlength=2))
    return counts[-1] < 2 * FEWEST_GROUPS if label.is_number else counts[-2] < FEWEST_GROUPS


def _causes(ladders: Sequence[Rungs], groups: np.ndarray, diagnostics: Diagnostics) -> list[Cause]:
    holds = {
        Cause.UNKNOWN_TOKENS: max(diagnostics.unknown_tokens.values(), default=0) > MOST_UNKNOWN,
        Cause.TOO_FEW_DOCUMENTS: _has_too_few(ladders[0][BASELINE], groups),
        Cause.CEILING: np.mean([skill(rungs[BASELINE]) for rungs in ladders]) >= CEILING,
        Cause.EMPTY_DIAGRAMS: min(diagnostics.empty_diagrams.values(), default=0) > MOST_EMPTY,
    }
    return [cause for cause in holds if holds[cause]]


def _finding(gain: Gain, is_significant: bool, causes: list[Cause], label: str | None) -> Finding:
    if is_significant and gain.mean > 0 and not {Cause.UNKNOWN_TOKENS, Cause.TOO_FEW_DOCUMENTS} & {*causes}:
        return Finding("yes", gain, [], label)
    causes = causes or [Cause.WIDE_INTERVAL] * (gain.high > LARGEST_GAIN_FOR_NO)
    return Finding("cannot tell" if causes else "no", gain, causes, label)


def _pair(rungs: Rungs) -> tuple[Prediction, Prediction]:
    """The rung with topology, and the one below it."""
    *_, below = (rung for rung in rungs if rung not in (TOPOLOGY, ALONE))
    return rungs[TOPOLOGY], rungs[below]


def _overall(
    comparisons: Mapping[str, Comparison], causes: Mapping[str, list[Cause]], by_label: list[Finding]
) -> Finding:
    """The mean over the labels, unless that hides a label that topology helps with."""
    if len(by_label) == 1:
        return by_label[0]
    counts = Counter(cause for own in causes.values() for cause in own)
    is_hindered = 2 * sum(map(bool, causes.values())) > len(causes)
    gain = Comparison.mean(list(comparisons.values())).interval()
    mean = _finding(gain, gain.low > 0, [cause for cause in Cause if counts[cause] and is_hindered], None)
    helped = [finding for finding in by_label if finding.answer == "yes"]
    if mean.answer == "yes" or not helped:
        return mean
    best = min(helped, key=lambda finding: finding.gain.p)
    return best._replace(gain=comparisons[str(best.label)].interval(tests=len(by_label)))


def _ladder_table(ladders: Mapping[Representation, Mapping[str, Rungs]]) -> pd.DataFrame:
    return pd.DataFrame(
        representation._asdict()
        | {"label": name, "rung": rung, "skill": skill(prediction)}
        | {score: value for score, value in prediction.scores().items() if score != "r2"}
        | {"documents": len(prediction.rows)}
        for representation, labels in ladders.items()
        for name, rungs in labels.items()
        for rung, prediction in rungs.items()
    )


def judge(
    ladders: Mapping[Representation, Mapping[str, Rungs]],
    groups: np.ndarray,
    is_fixed_split: bool,
    diagnostics: Diagnostics,
) -> Verdict:
    """`ladders` are by representation and label; the gain is a mean over both."""
    if is_fixed_split:
        ladders = {
            representation: {
                name: {rung: recalibrated(one) for rung, one in rungs.items()} for name, rungs in labels.items()
            }
            for representation, labels in ladders.items()
        }
    of_label = {name: [labels[name] for labels in ladders.values()] for name in next(iter(ladders.values()))}
    comparisons = {name: Comparison.of(list(map(_pair, own)), groups) for name, own in of_label.items()}
    causes = {name: _causes(own, groups, diagnostics) for name, own in of_label.items()}
    gains = [comparison.interval() for comparison in comparisons.values()]
    adjusted = holm(np.array([gain.p for gain in gains]))
    by_label = [
        _finding(gain, p < SIGNIFICANCE, causes[name], name)
        for name, gain, p in zip(of_label, gains, adjusted, strict=True)
    ]
    by_representation = {
        representation: Comparison.mean([Comparison.of([_pair(rungs)], groups) for rungs in labels.values()]).interval()
        for representation, labels in ladders.items()
    }
    overall = _overall(comparisons, causes, by_label)
    return Verdict(overall, by_label, adjusted, by_representation, _ladder_table(ladders), diagnostics)
