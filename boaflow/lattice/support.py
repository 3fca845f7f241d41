"""A minimum support, which users give as a number of objects or as a share of them."""

import math
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from flowcore.errors import UserError, shown


def checked_support(min_support: Any) -> int | float:
    """An int, or a float below 1."""
    if not (isinstance(min_support, Real) and min_support < math.inf) or min_support < 0:
        raise UserError(f"min_support is {shown(min_support)}; give a number of objects, or a share such as 0.5")
    if isinstance(min_support, Integral):
        return int(min_support)
    if (number := float(str(min_support))) == 1:  # by way of its digits, as a float32's 0.3 is more than 0.3
        raise UserError("min_support is 1.0, which could be one object or all; write the number of objects, such as 1")
    if number > 1 and number % 1:
        raise UserError(f"min_support is {number}; give a whole number of objects, or a share below 1")
    return number if 0 < number < 1 else int(number)


def fewest_objects(min_support: float, objects: int) -> int:
    support = checked_support(min_support)
    # In floating point, 0.07 * 100 is over 7.
    count = support if isinstance(support, int) else math.ceil(Fraction(support).limit_denominator(10**9) * objects)
    return min(count, objects + 1)
