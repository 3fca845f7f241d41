"""FIMI's `.dat`: a line for each object, listing its attributes as numbers. A blank line is an object with none."""

import re

import numpy as np

from boaflow.contexts.context import Context
from boaflow.contexts.formats.source import Source, is_count
from boaflow.contexts.sets import sets_from_pairs
from flowcore.errors import shown


def read(source: Source) -> Context:
    # Line breaks at the very end are the editor's. The writer marks an object without attributes by a space.
    text = "\n".join(source.lines()).rstrip("\n")
    if odd := re.search(r"[^0-9 \t\n]\S*|[0-9]{19}", text):
        problem = f"{shown(odd[0])} is not an item's number; give --format {'csv' if ',' in text else 'baskets'}"
        raise source.error(problem, text.count("\n", 0, odd.start()) + 1)
    sizes = [len(line.split()) for line in text.split("\n")] if text else []
    numbers = np.fromstring(text, np.int64, sep=" ") if any(sizes) else np.empty(0, np.int64)
    attributes, columns = np.unique(numbers, return_inverse=True)
    rows = sets_from_pairs(np.repeat(np.arange(len(sizes)), sizes), columns, len(sizes))
    if len(rows.items) < len(numbers) and attributes[-1] <= 1:
        raise source.error("lists only 0 and 1, with repeats, like a matrix; if it is one, give --format matrix")
    return Context.from_rows(rows, list(range(len(sizes))), attributes.tolist())


def write(context: Context) -> str:
    """Attributes keep their names if those are distinct numbers, and are otherwise numbered from 0."""
    names = [str(name) for name in context.attributes]
    if not all(map(is_count, names)) or len(set(map(int, names))) < len(names):
        names = [str(number) for number in range(len(names))]
    return "".join((" ".join(row) or " ") + "\n" for row in context.rows.named(names))
