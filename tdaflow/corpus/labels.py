"""Columns as labels: two classes, several, or numbers split at the median."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from flowcore.errors import UserError, shown
from tdaflow.corpus.records import Corpus, optional_column

MISSING = -1
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null"}
_RULES = ("median", "classes")
_MOST_CLASSES, _MOST_WHOLE_NUMBER_CLASSES = 100, 10
_SPACES = r"[ \u00a0\u202f']"


@dataclass(frozen=True)
class Label:
    name: str
    classes: list[str]
    codes: np.ndarray
    """Each document's class, or `MISSING`."""
    numbers: np.ndarray | None = None
    """What was split at the median, if anything was."""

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


def _number(text: str, decimal: str, thousands: str) -> float | None:
    text = re.sub(_SPACES, "", text.replace("−", "-")).strip("%$€£")
    point, group = re.escape(decimal), re.escape(thousands)
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)"
    if not re.fullmatch(rf"[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?", text):
        return None
    number = float(text.replace(thousands, "").replace(decimal, "."))
    return number if np.isfinite(number) else None


def _as_numbers(values: list[str], where: str, wanted: bool) -> np.ndarray | None:
    """The values as numbers with a decimal point or a decimal comma; None if they are names."""
    with_point = [_number(value, ".", ",") for value in values]
    with_comma = [_number(value, ",", ".") for value in values]
    whole = [np.array(reading) for reading in (with_point, with_comma) if None not in reading]
    if not whole:
        best = min(with_point, with_comma, key=lambda reading: reading.count(None))
        numbers = {number for number in best if number is not None}
        if wanted or (len(numbers) > _MOST_WHOLE_NUMBER_CLASSES and best.count(None) < len(best) / 2):
            raise UserError(f"{where}: {shown(values[best.index(None)])} is not a number; mend it or leave it blank")
        return None
    # `1.234` is read as programs write it. `1,234` is refused if its two readings order the values differently.
    with_commas = [value for value in values if "," in value]
    orders = {np.argsort(reading, kind="stable").tobytes() for reading in whole}
    if with_commas and len(orders) > 1:
        raise UserError(f"{where}: {shown(with_commas[0])} could have a decimal or a thousands comma; write it without")
    return whole[0]


def _split_at_median(numbers: np.ndarray) -> tuple[list[str], np.ndarray]:
    median = np.median(numbers)
    if median == numbers.max():  # nothing lies above it
        return [f"below {median:.4g}", f"{median:.4g}"], numbers == median
    return [f"up to {median:.4g}", f"above {median:.4g}"], numbers > median


def _classes(
    values: list[str], spellings: list[str], rule: str | None, where: str
) -> tuple[list[str], np.ndarray, np.ndarray | None]:
    numbers = _as_numbers(values, where, wanted=rule == "median")
    if numbers is None:
        _, firsts, codes = np.unique(np.array(values, object), return_index=True, return_inverse=True)
        return [spellings[first] for first in firsts], codes, None
    distinct, codes = np.unique(numbers, return_inverse=True)
    like_codes = len(distinct) <= 2 or (len(distinct) <= _MOST_WHOLE_NUMBER_CLASSES and not (distinct % 1).any())
    if rule == "classes" or (rule is None and like_codes):
        return [f"{number:g}" for number in distinct], codes, None
    return *_split_at_median(numbers), numbers


def _spelling(cell: str) -> str:
    return " ".join(normalize("NFC", cell).split())


def is_blank(cell: str) -> bool:
    return _spelling(cell).casefold() in _BLANKS


def label_columns(corpus: Corpus, requested: Sequence[str]) -> dict[str, str | None]:
    """The columns to predict, each with the rule that a `:median` or `:classes` after its name chose."""
    columns: dict[str, str | None] = {}
    for request in requested or corpus.default_labels or ["label"]:
        name, _, rule = request.rpartition(":")
        has_rule = rule in _RULES and optional_column(request, corpus.columns, corpus.source) is None
        if not corpus.columns:
            raise UserError(f"{corpus.source}: has no labels; add a column or a labels.csv, or use `tdaflow features`")
        column = corpus.column(name if has_rule else request, "--label")
        columns[column] = rule if has_rule else None
    return columns


def read_label(cells: Sequence[str], column: str, rule: str | None, source: str) -> Label:
    where = f"{source}, column {shown(column)}"
    rows = [row for row, cell in enumerate(cells) if not is_blank(cell)]
    if not rows:
        raise UserError(f"{where}: no usable document has a value; fill it in, or name another --label")
    spellings = [_spelling(cells[row]) for row in rows]
    classes, known, split = _classes([spelling.casefold() for spelling in spellings], spellings, rule, where)
    codes, numbers = np.full(len(cells), MISSING), np.full(len(cells), np.nan)
    codes[rows], numbers[rows] = known, split
    if len(np.unique(known)) < 2:
        raise UserError(f"{where}: every usable document has the value {shown(spellings[0])}; a label needs two")
    if len(classes) > min(_MOST_CLASSES, max(len(rows) // 2, 2)):
        raise UserError(f"{where}: {len(classes)} classes for {len(rows)} documents are too many; merge some")
    return Label(column, classes, codes, None if split is None else numbers)
