"""Concepts or implications, written a batch at a time; and the co-intent matrix."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boaflow.contexts import arrow
from boaflow.contexts.formats.cross_table import csv_lines
from boaflow.contexts.sets import Sets
from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.parquet import write_parquet
from flowcore.row_blocks import row_blocks

LIST_SUFFIXES = (".txt", ".csv", ".jsonl", ".parquet")
MATRIX_SUFFIXES = (".csv", ".parquet")
_CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Sides:
    """The two sets of each line: what they are called, and the names of their members."""

    titles: tuple[str, str]
    names: tuple[Sequence[Any], Sequence[Any]]
    between: str


@dataclass(frozen=True)
class _Layout:
    spelling: Callable[[str], str]
    around: tuple[str, str, str]
    header: str = ""


def _plain(name: str) -> str:
    """Quoted only if it could be mistaken for the line's own punctuation."""
    is_clear = name and name.isprintable() and not set(name) & set(',{}"')
    return name if is_clear else json.dumps(name, ensure_ascii=False)


def _layout(suffix: str, sides: Sides) -> _Layout:
    left, right = sides.titles
    if suffix == ".jsonl":
        return _Layout(json.dumps, (f'{{"{left}": [', f'], "{right}": [', "]}\n"))
    if suffix == ".csv":  # a cell starts with a brace, so no name can make it a formula
        return _Layout(lambda name: _plain(name).replace('"', '""'), ('"{', '}","{', '}"\n'), f"{left},{right}\n")
    return _Layout(_plain, ("{", f"}}{sides.between}{{", "}\n"))


def _text(batches: Iterable[tuple[Sets, Sets]], sides: Sides, layout: _Layout) -> Iterator[bytes | pa.Buffer]:
    names = [arrow.strings(layout.spelling(str(name)) for name in side) for side in sides.names]
    before, between, after, comma, nothing = arrow.strings([*layout.around, ", ", ""])
    yield layout.header.encode()
    for batch in batches:
        left, right = (pc.binary_join(arrow.lists(*side), comma) for side in zip(batch, names, strict=True))
        if len(left):
            _, starts, text = pc.binary_join_element_wise(before, left, between, right, after, nothing).buffers()
            yield text[: np.frombuffer(starts, np.int64)[len(left)]]


def check_suffix(file: Location, suffixes: Sequence[str]) -> None:
    if file.suffix not in suffixes or file.name.lower().endswith(".parquet.gz"):
        raise UserError(f"{file}: cannot write that kind of file; end the name in one of {', '.join(suffixes)}")


def write_listing(batches: Iterable[tuple[Sets, Sets]], sides: Sides, file: Location | None) -> None:
    """Write to the file in the format of its suffix, or as text to standard output."""
    if file and file.suffix == ".parquet":
        names = [arrow.strings(side) for side in sides.names]
        schema = pa.schema(dict.fromkeys(sides.titles, pa.large_list(pa.large_string())))
        tables = (pa.table(list(map(arrow.lists, batch, names)), schema=schema) for batch in batches)
        write_parquet(file, schema, tables)
        return
    with file.writing() if file else nullcontext() as stream:
        for text in _text(batches, sides, _layout(file.suffix if file else ".txt", sides)):
            if stream is None:
                sys.stdout.write(str(text, "utf-8"))
            else:
                stream.write(text)


def write_matrix(matrix: np.ndarray, attributes: Sequence[Any], file: Location) -> None:
    if file.suffix == ".parquet":
        width = max(len(matrix), 1)
        schema = pa.schema({"attribute": pa.large_string(), "co_intent": pa.list_(pa.float64(), width)})
        blocks = zip(*(row_blocks(rows, _CELLS_AT_ONCE // width + 1) for rows in (attributes, matrix)), strict=True)
        tables = (
            pa.table(
                [arrow.strings(names), pa.FixedSizeListArray.from_arrays(arrow.numbers(rows.ravel()), width)],
                schema=schema,
            )
            for names, rows in blocks
        )
        write_parquet(file, schema, tables)
        return
    with file.writing() as stream:
        for line in csv_lines("attribute", attributes, attributes, matrix):
            stream.write(line.encode())
