"""Columns as labels: two classes, several, numbers split at the median, or numbers as they are."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from flowcore.delimited import plain_name
from flowcore.errors import UserError, shown
from tdaflow.corpus.cells import FEW_CODES, as_numbers, is_blank, spelling_of
from tdaflow.corpus.records import Corpus, own_spellings

MISSING = -1
NO_CLASS = (None,)
"""What result files have for the classes of a number."""
_RULES = ("median", "classes", "number")
_LARGEST_NUMBER = 1e30
_MOST_CLASSES, _FEWEST_CODES_USED = 100, 0.9


@dataclass(frozen=True)
class Label:
    name: str
    classes: list[str]
    """Empty for a number, whose known documents all have the code 0."""
    codes: np.ndarray
    """Each document's class, or `MISSING`."""
    numbers: np.ndarray | None = None
    """Those of a number, or what was split at the median."""
    could_be_either: bool = False
    """Whether its numbers could be codes or amounts, and the user has not said which."""

    @property
    def is_number(self) -> bool:
        return not self.classes

    def strata(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """What folds are balanced by: classes, or tenths of a number's distinct values."""
        if not self.is_number:
            return self.codes[rows]
        distinct, ranks = np.unique(self.targets()[rows, 0], return_inverse=True)
        return 10 * ranks // len(distinct)

    def in_classes(self) -> Label:
        """A number as its two halves."""
        if not self.is_number:
            return self
        codes, is_known = self.codes.copy(), self.codes != MISSING
        classes, codes[is_known] = _split_at_median(self.targets()[is_known, 0])
        return replace(self, classes=classes, codes=codes)

    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes != MISSING], minlength=len(self.classes))

    def targets(self) -> np.ndarray:
        """A number's column; one yes-or-no column for two classes; or one against the rest for each of several."""
        if self.is_number:
            assert self.numbers is not None
            return self.numbers[:, None]
        classes = np.arange(len(self.classes))
        return self.codes[:, None] == (classes[1:] if len(classes) == 2 else classes)


def by_known_documents(labels: Sequence[Label]) -> list[list[Label]]:
    """Labels that are missing for the same documents can be fitted together, numbers apart from classes."""
    batches = defaultdict(list)
    for label in labels:
        batches[(label.codes != MISSING).tobytes(), label.is_number].append(label)
    return list(batches.values())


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
    return len(distinct) <= FEW_CODES or (counts_up and len(distinct) <= _most_classes(documents))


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
    numbers = as_numbers(values, where, rule)
    distinct, firsts, codes = np.unique(
        np.array(values, object) if numbers is None else numbers, return_index=True, return_inverse=True
    )
    classes = [spellings[first] for first in firsts]
    if numbers is None:
        return Label(name, classes, codes)
    if rule == "classes":
        return _classes_by_spelling(name, spellings, codes)
    could_be_either = rule is None and len(distinct) > 2 and (_are_whole(distinct) or len(distinct) <= FEW_CODES)
    if rule is None and _are_like_codes(distinct, len(values)):
        return Label(name, classes, codes, None, could_be_either)
    amounts = numbers.astype(float)
    if rule == "number":
        if (largest := np.abs(amounts).max()) and not 1 / _LARGEST_NUMBER < largest < _LARGEST_NUMBER:
            raise UserError(f"{where}: numbers such as {largest:g} are too far from 1; give them in another unit")
        return Label(name, [], np.zeros(len(amounts), int), amounts)
    return Label(name, *_split_at_median(amounts), amounts, could_be_either)


def label_columns(corpus: Corpus, requested: Sequence[str]) -> dict[str, str | None]:
    """The columns to predict, each with the rule that a `:median`, `:classes` or `:number` after its name chose."""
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
    spellings = [spelling_of(cells[row]) for row in rows]
    label = _label(column, spellings, rule, where)
    if len(np.unique(label.strata())) < 2:
        raise UserError(f"{where}: every usable document has the value {shown(spellings[0])}; a label needs two")
    if len(label.classes) > _most_classes(len(rows)):
        raise UserError(f"{where}: {len(label.classes)} classes for {len(rows)} documents are too many; merge some")
    codes, numbers = np.full(len(cells), MISSING), np.full(len(cells), np.nan)
    codes[rows], numbers[rows] = label.codes, label.numbers
    return replace(label, codes=codes, numbers=None if label.numbers is None else numbers)
