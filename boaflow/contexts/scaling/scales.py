"""The scales. Each numbers a column's values so that every attribute holds for one run of those numbers."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from boaflow.contexts.formats.marks import is_cross, is_mark
from boaflow.contexts.scaling.choice import Scale
from boaflow.contexts.scaling.column import MISSING, Column, is_gap, recoded
from boaflow.contexts.scaling.quantiles import quantile_thresholds
from boaflow.contexts.scaling.ranking import Ranking, is_listed, number_in, ranked_in_order
from boaflow.contexts.scaling.summary import LEFT_OUT
from flowcore.errors import shown

_USUAL_BINS = 4
_QUANTILE_NAMES = {2: "the median", 3: "tertiles", 4: "quartiles", 5: "quintiles", 10: "deciles"}


class Attributes(NamedTuple):
    """One column's. Attribute `k` holds for the objects with `lows[k] <= rank < highs[k]`."""

    scale: str
    ranks: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    names: Iterable[str]
    """Made only when they are read, so that too large a scale is refused first."""
    note: str = ""


def left_out(reason: str) -> Attributes:
    nothing = np.empty(0, np.int64)
    return Attributes(LEFT_OUT, nothing, nothing, nothing, (), reason)


def nominal(column: Column, ranking: Ranking | None = None) -> Attributes:
    """With a ranking, 1 and 1.0 are one value, and the values rise."""
    ranks, count = (ranking.ranks, len(ranking.levels)) if ranking else (column.codes, len(column.values))

    def names() -> Iterator[str]:
        texts = map(ranking.written, ranking.levels) if ranking else column.texts
        yield from (f"{column.title}={text}" for text in texts)

    return Attributes("nominal", ranks, np.arange(count), np.arange(count) + 1, names())


def boolean(column: Column) -> Attributes:
    if not column.holds_marks and (texts := [text for text in column.texts if not is_gap(text)]):
        odd = next((text for text in texts if not is_mark(text)), texts[-1])
        raise column.error(f"has {shown(odd)}; for boolean, keep to 1 and 0 or to yes and no, or choose nominal")
    ranks = recoded(column.codes, [MISSING if is_gap(text) else is_cross(text) for text in column.texts])
    if not (ranks == 0).any():  # where only crosses are written, a blank is a no
        ranks = np.maximum(ranks, 0)
    return Attributes("boolean", ranks, np.array([1]), np.array([2]), [column.subject])


_Runs = tuple[np.ndarray, np.ndarray, Iterable[str]]


def _at_least(subject: str, ranking: Ranking, thresholds: np.ndarray) -> _Runs:
    lows = np.searchsorted(ranking.levels, thresholds)
    return lows, np.full_like(lows, len(ranking.levels)), (f"{subject} ≥ {ranking.written(one)}" for one in thresholds)


def _at_most(subject: str, ranking: Ranking, thresholds: np.ndarray) -> _Runs:
    highs = np.searchsorted(ranking.levels, thresholds, "right")
    return np.zeros_like(highs), highs, (f"{subject} ≤ {ranking.written(one)}" for one in thresholds)


def _bins(subject: str, ranking: Ranking, edges: np.ndarray) -> _Runs:
    """The outer bins are open, so that every value is in one."""
    if not len(edges := edges[np.isfinite(edges)]):
        return _at_least(subject, ranking, ranking.levels[:1])
    cuts, texts = np.searchsorted(ranking.levels, edges), list(map(ranking.written, edges))
    inner = (f"{low} ≤ {subject} < {high}" for low, high in pairwise(texts))
    names = [f"{subject} < {texts[0]}", *inner, f"{subject} ≥ {texts[-1]}"]
    return np.append(0, cuts), np.append(cuts, len(ranking.levels)), names


def _without_order(column: Column, scale: Scale) -> str:
    odd = next((text for text in column.texts if number_in(text) is None and not is_gap(text)), "")
    kind = "is too long a number to compare exactly" if odd.lstrip("+-").isdigit() else "is not a number"
    return f"has {shown(odd)}, which {kind}; mend it, choose nominal, or give an order, as in {scale.name}=low,mid,high"


def _ranking_and_thresholds(column: Column, ranking: Ranking | None, scale: Scale) -> tuple[Ranking, np.ndarray]:
    """From the values given with a scale: the thresholds of a column that has an order, or else that order."""
    are_words = any(number_in(value) is None for value in scale.values)
    if ranking is None and not are_words and not is_listed(column, scale.values):
        raise column.error(_without_order(column, scale))
    is_new_order = bool(column.order) and is_listed(column, scale.values)
    if ranking is None or is_new_order or (are_words and not len(ranking.levels)):
        return ranked_in_order(column, scale.values), np.arange(scale.name == "bins", len(scale.values))
    thresholds = list(map(ranking.parsed, scale.values))
    if None in thresholds:
        odd, example = scale.values[thresholds.index(None)], "".join(map(ranking.written, ranking.levels[:1])) or "1"
        raise column.error(f"cannot be cut at {shown(odd)}; give thresholds like its values, such as {example}")
    return ranking, np.unique(np.array(thresholds, ranking.levels.dtype))


def by_order(column: Column, ranking: Ranking | None, scale: Scale) -> Attributes:
    """An ordinal or interordinal scale, or bins."""
    groups, note = scale.groups or (_USUAL_BINS if scale.name == "bins" else None), ""
    if scale.values:
        ranking, lower = _ranking_and_thresholds(column, ranking, scale)
        upper = lower
    elif ranking is None:
        raise column.error(_without_order(column, scale))
    elif groups and len(ranking.levels) < 2:
        return nominal(column, ranking)
    elif groups:
        lower, upper = (quantile_thresholds(ranking, groups, downward) for downward in (False, True))
        note = f"at {_QUANTILE_NAMES.get(groups, f'{groups}-quantiles')}"
    else:
        lower = upper = ranking.levels
    parts = []
    if scale.name in ("ordinal-down", "interordinal"):
        parts.append(_at_most(column.subject, ranking, upper))
    if scale.name != "ordinal-down":
        parts.append((_bins if scale.name == "bins" else _at_least)(column.subject, ranking, lower))
    lows, highs, names = zip(*parts, strict=True)
    return Attributes(scale.name, ranking.ranks, np.concatenate(lows), np.concatenate(highs), chain(*names), note)
