"""The cells of a user's column, as blanks, names or numbers."""

import math
import re
from unicodedata import normalize

import numpy as np

from flowcore.errors import UserError, shown

FEW_CODES = 10
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null"}
_PLACEHOLDERS = {"-", "--", "–", "?", "."}
_SPACES = r"[ \u00a0\u202f']"


def spelling_of(cell: str) -> str:
    return " ".join(normalize("NFC", cell).split())


def plain_cell(cell: str) -> str:
    """Equal for cells that mean the same."""
    return spelling_of(cell).casefold()


def is_blank(cell: str) -> bool:
    return plain_cell(cell) in _BLANKS


def number_in(cell: str) -> float | int | None:
    """For one cell by itself: with a decimal point if it can have one, or else with a decimal comma."""
    number = _number(plain_cell(cell), ".", ",")
    return _number(plain_cell(cell), ",", ".") if number is None else number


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


def as_numbers(values: list[str], where: str, rule: str | None) -> np.ndarray | None:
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
        is_amount = (len(numbers) > FEW_CODES and best.count(None) < len(best) / 2) or (
            are_placeholders and len(numbers) > 2
        )
        if rule in ("median", "number") or (rule is None and is_amount):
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
