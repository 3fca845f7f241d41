"""Columns as labels: two classes, several, or numbers split at the median."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np

from flowcore.delimited import plain_name
from flowcore.errors import UserError, shown
from tdaflow.corpus.records import Corpus, own_spellings

MISSING = -1
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null"}
_PLACEHOLDERS = {"-", "--", "–", "?", "."}
_RULES = ("median", "classes")
_MOST_CLASSES, _FEW_CODES, _FEWEST_CODES_USED = 100, 10, 0.9
_SPACES = r"[ \u00a0\u202f']"


@dataclass(frozen=True)
class Label:
    name: str
    classes: list[str]
    codes: np.ndarray
    """Each document's class, or `MISSING`."""
    numbers: np.ndarray | None = None
    """What was split at the median, if anything was."""
    could_be_either: bool = False
    """Whether its numbers could be codes or amounts, and the user has not said which."""

    def targets(self) -> np.ndarray:
        """One yes-or-no column for two classes, and one against the rest for each of several."""
        classes = np.arange(len(self.classes))
        return self.codes[:, None] == (classes[1:] if len(classes) == 2 else classes)


def by_known_documents(labels: Sequence[Label]) -> list[list[Label]]:
    """Labels that are missing for the same documents can be fitted together."""
    batches = defaultdict(list)
    for label in labels:
        batches[(label.codes != MISSING).tobytes()].append(label)
    return list(batches.values())


def _number(text: str, decimal: str, thousands: str) -> float | int | None:
    text = re.sub(_SPACES, "", text.replace("−", "-")).strip("%$€£")
    point, group = re.escape(decimal), re.escape(thousands)
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)"
    if not re.fullmatch(rf"[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?", text):
        return None
    number = float(text := text.replace(thousands, "").replace(decimal, "."))
    if not math.isfinite(number):
        return None
    return int(text) if abs(number) >= 2**53 and text.isdecimal() else number  # long codes differ past a float's digits


def _as_numbers(values: list[str], where: str, rule: str | None) -> np.ndarray | None:
    """The values as numbers with a decimal point or a decimal comma; None if they are names."""
    readings = [{value: _number(value, *marks) for value in set(values)} for marks in ((".", ","), (",", "."))]
    with_point, with_comma = ([reading[value] for value in values] for reading in readings)
    whole = [
        np.array(reading, object if int in map(type, reading) else float)
        for reading in (with_point, with_comma)
        if None not in reading
    ]
    if not whole:
        best = min(with_point, with_comma, key=lambda reading: reading.count(None))
        numbers = {number for number in best if number is not None}
        are_placeholders = all(value in _PLACEHOLDERS for value, one in zip(values, best, strict=True) if one is None)
        is_amount = (len(numbers) > _FEW_CODES and best.count(None) < len(best) / 2) or (
            are_placeholders and len(numbers) > 2
        )
        if rule == "median" or (rule is None and is_amount):
            raise UserError(f"{where}: {shown(values[best.index(None)])} is not a number; mend it or leave it blank")
        return None
    # `1.234` is read as programs write it. `1,234`, and `1.230` beside `45`, are refused if their two
    # readings order the values differently.
    with_commas = [value for value in values if "," in value]
    orders = {np.argsort(reading, kind="stable").tobytes() for reading in whole}
    padded = [value for value in values if "." in value and value.endswith("0")] * any(map(str.isdecimal, values))
    if (doubtful := with_commas or padded) and len(orders) > 1 and rule != "classes":
        mark = "comma" if with_commas else "point"
        raise UserError(f"{where}: {shown(doubtful[0])} could have a decimal or a thousands {mark}; write it without")
    return whole[0]


def _shortest_threshold(numbers: np.ndarray, median: float) -> str:
    """The median, in as few digits as still split the numbers as it does."""
    spellings = (
        np.format_float_positional(median, max(digits, len(f"{abs(median):.0f}")), fractional=False, trim="-")
        for digits in range(4, 18)
    )
    return next(text for text in spellings if (np.sign(numbers - float(text)) == np.sign(numbers - median)).all())


def _split_at_median(numbers: np.ndarray) -> tuple[list[str], np.ndarray]:
    median = float(np.median(numbers))
    threshold = _shortest_threshold(numbers, median)
    if median == numbers.max():  # nothing lies above it
        return [f"below {threshold}", threshold], numbers == median
    return [f"up to {threshold}", f"above {threshold}"], numbers > median


def _are_like_codes(distinct: np.ndarray, documents: int) -> bool:
    """A few whole numbers, or more that count up from 0 or 1 with hardly a gap."""
    if len(distinct) <= 2 or not _are_whole(distinct):
        return len(distinct) <= 2
    counts_up = distinct[0] in (0, 1) and len(distinct) >= _FEWEST_CODES_USED * (distinct[-1] - distinct[0] + 1)
    return len(distinct) <= _FEW_CODES or (counts_up and len(distinct) <= _most_classes(documents))


def _are_whole(numbers: np.ndarray) -> bool:
    return all(number == int(number) for number in numbers)


def _most_classes(documents: int) -> int:
    return min(_MOST_CLASSES, max(documents // 2, 2))


def _classes_by_spelling(name: str, spellings: list[str], ranks: np.ndarray) -> Label:
    """As codes, `1.1` and `1.10` are two, though `2` and `2.0` are one. They keep the order of their numbers."""
    keys = [(rank, re.sub(r"[.,]0*$", "", spelling)) for rank, spelling in zip(ranks.tolist(), spellings, strict=True)]
    first_spellings = dict(zip(reversed(keys), reversed(spellings), strict=True))
    code_of = {key: code for code, key in enumerate(sorted(first_spellings))}
    return Label(name, [first_spellings[key] for key in code_of], np.array([code_of[key] for key in keys]))


def _label(name: str, spellings: list[str], rule: str | None, where: str) -> Label:
    """Of the documents that have a value."""
    values = [spelling.casefold() for spelling in spellings]
    numbers = _as_numbers(values, where, rule)
    distinct, firsts, codes = np.unique(
        np.array(values, object) if numbers is None else numbers, return_index=True, return_inverse=True
    )
    classes = [spellings[first] for first in firsts]
    if numbers is None:
        return Label(name, classes, codes)
    if rule == "classes":
        return _classes_by_spelling(name, spellings, codes)
    could_be_either = rule is None and len(distinct) > 2 and (_are_whole(distinct) or len(distinct) <= _FEW_CODES)
    if rule is None and _are_like_codes(distinct, len(values)):
        return Label(name, classes, codes, None, could_be_either)
    amounts = numbers.astype(float)
    return Label(name, *_split_at_median(amounts), amounts, could_be_either)


def _spelling(cell: str) -> str:
    return " ".join(normalize("NFC", cell).split())


def is_blank(cell: str) -> bool:
    return _spelling(cell).casefold() in _BLANKS


def label_columns(corpus: Corpus, requested: Sequence[str]) -> dict[str, str | None]:
    """The columns to predict, each with the rule that a `:median` or `:classes` after its name chose."""
    rules: dict[str, str | None] = {}
    plain_names = set(map(plain_name, corpus.columns))
    for request in requested or corpus.default_labels or ["label"]:
        name, _, rule = request.rpartition(":")
        has_rule = rule in _RULES and plain_name(request) not in plain_names
        if not corpus.columns:
            raise UserError(f"{corpus.source}: has no labels; add a column or a labels.csv, or use `tdaflow features`")
        column, chosen = (name, rule) if has_rule else (request, None)
        if rules.setdefault(column, chosen) != chosen:
            raise UserError(f"--label names {shown(column)} with two readings; give one, or copy the column")
    spellings = own_spellings(dict.fromkeys(rules, "--label"), corpus.columns, corpus.source)
    return {spellings[name]: rule for name, rule in rules.items()}


def read_label(cells: Sequence[str], column: str, rule: str | None, source: str) -> Label:
    where = f"{source}, column {shown(column)}"
    rows = [row for row, cell in enumerate(cells) if not is_blank(cell)]
    if not rows:
        raise UserError(f"{where}: no usable document has a value; fill it in, or name another --label")
    spellings = [_spelling(cells[row]) for row in rows]
    label = _label(column, spellings, rule, where)
    if len(np.unique(label.codes)) < 2:
        raise UserError(f"{where}: every usable document has the value {shown(spellings[0])}; a label needs two")
    if len(label.classes) > _most_classes(len(rows)):
        raise UserError(f"{where}: {len(label.classes)} classes for {len(rows)} documents are too many; merge some")
    codes, numbers = np.full(len(cells), MISSING), np.full(len(cells), np.nan)
    codes[rows], numbers[rows] = label.codes, label.numbers
    return replace(label, codes=codes, numbers=None if label.numbers is None else numbers)
