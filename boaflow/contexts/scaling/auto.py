"""What `auto` makes of a column, and which column names the objects."""

import re
from collections.abc import Collection, Sequence

from boaflow.contexts.formats.headers import heads_ids, heads_objects
from boaflow.contexts.scaling.choice import Scale
from boaflow.contexts.scaling.column import Column, is_gap, untitled
from boaflow.contexts.scaling.ranking import Ranking, number_in, ranked
from boaflow.contexts.scaling.scales import Attributes, boolean, by_order, left_out, nominal
from flowcore.errors import shown

_MOST_CODES, _MOST_CATEGORIES = 6, 20
_MOST_STRAY_SHARE = 0.05
_GROUPS_UP_TO_COLUMNS = {4: 6, 3: 12}


def _has_id_title(column: Column) -> bool:
    return heads_ids(column.title) or bool(re.search(r"[a-z](Id|ID)$", column.title))


def are_labels(column: Column, ranking: Ranking | None) -> bool:
    """Words, or whole numbers whose order means nothing."""
    return ranking is None or (ranking.is_whole and _has_id_title(column))


def _are_codes(ranking: Ranking) -> bool:
    """A few whole numbers that recur, such as classes."""
    return len(ranking.levels) <= min(_MOST_CODES, ranking.counts.sum() // 2) and ranking.is_whole


def is_quantity(column: Column, ranking: Ranking | None) -> bool:
    """Whether `auto` cuts the column at quantiles."""
    if ranking is None or are_labels(column, ranking) or column.holds_marks:
        return False
    return len(ranking.levels) > (_MOST_CATEGORIES if column.order else 1) and not _are_codes(ranking)


def groups_for(quantities: int) -> int:
    """Each column can multiply the concepts by its number of groups, so a wider table gets fewer."""
    return next((groups for groups, most in _GROUPS_UP_TO_COLUMNS.items() if quantities <= most), 2)


def _refuse_stray_words(column: Column) -> None:
    """A slip among measurements must not turn them into categories."""
    words = [text for text in column.texts if number_in(text) is None and not is_gap(text)]
    numbers = len(column.values) - len(words)
    has_decimals = numbers > len(words) and any((number_in(text) or 0) % 1 for text in column.texts)
    if (numbers > _MOST_CODES or has_decimals) and 0 < len(words) <= max(1, _MOST_STRAY_SHARE * numbers):
        raise column.error(
            f"has {shown(words[0])} among numbers; mend it, name it with --missing, or choose the scale nominal or skip"
        )


def automatic(column: Column, ranking: Ranking | None, groups: int) -> Attributes:
    if ranking and not len(ranking.levels):
        return left_out("as it has no values")
    is_lone_letter = len(column.values) == 1 and column.texts[0].lower() in ("f", "n")  # as likely female, or north
    if column.holds_marks and not is_lone_letter:
        return boolean(column)
    if is_quantity(column, ranking):
        return by_order(column, ranking, Scale("ordinal", groups))
    if column.order:
        return by_order(column, ranking, Scale("ordinal"))
    if are_labels(column, ranking):
        if ranking is None and not _has_id_title(column):
            _refuse_stray_words(column)
        distinct, filled = len(column.values), column.filled
        if distinct == filled > (1 if _has_id_title(column) else _MOST_CODES) or (
            distinct > max(_MOST_CATEGORIES, filled // 2)
        ):
            return left_out(f"as its {distinct:,} different values look like ids or free text")
    return nominal(column, ranking)


def numbers_the_rows(column: Column) -> bool:
    """As the index does that pandas writes."""
    return column.title == untitled(0) and column.is_distinct and all(map(str.isdecimal, column.texts))


def find_names_column(columns: Sequence[Column], chosen: Collection[int]) -> int | None:
    """One that is headed as ids are, or else a first one of distinct words or running numbers. None with a scale."""
    if len(columns) > 1 and 0 not in chosen and numbers_the_rows(index := columns[0]):
        if (later := find_names_column(columns[1:], [place - 1 for place in chosen])) is not None:
            return later + 1
        return None if index.texts == list(map(str, range(len(index.texts)))) else 0
    for place, column in enumerate(columns):
        is_likely = (_has_id_title(column) and column.is_distinct) or (heads_objects(column.title) and not place)
        if is_likely and place not in chosen and are_labels(column, ranked(column)):
            return place
    if len(columns) < 2 or 0 in chosen or not (first := columns[0]).is_distinct or first.holds_marks:
        return None
    if len(first.texts) > _MOST_CODES and all(map(str.isdecimal, first.texts)):
        start = int(first.texts[0])
        return 0 if all(int(text) == start + row for row, text in enumerate(first.texts)) else None
    are_words = ranked(first) is None and 2 * sum(number_in(text) is None for text in first.texts) > len(first.texts)
    return 0 if are_words else None
