"""Long sequences, a bounded part at a time."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

Items = TypeVar("Items", bound=Sequence[Any] | np.ndarray)


def row_blocks(items: Items, size: int) -> list[Items]:
    return [items[start : start + size] for start in range(0, len(items), size)]  # type: ignore[misc]
