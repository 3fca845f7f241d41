"""Concepts, implications or rules, written a batch at a time; and the co-intent matrix."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boaflow.contexts import arrow
from boaflow.contexts.context import Context
from boaflow.contexts.formats.cross_table import csv_lines
from boaflow.contexts.sets import Sets
from flowcore.errors import UserError
from flowcore.location import Location
from flowcore.parquet import write_parquet
from flowcore.progress import SILENT_SECONDS, progress_bar
from flowcore.row_blocks import row_blocks

LIST_SUFFIXES = (".txt", ".csv", ".jsonl", ".parquet")
MATRIX_SUFFIXES = (".csv", ".parquet")
_CELLS_AT_ONCE = 1 << 22
_DIGITS = 4

Batch = tuple[Sets, Sets, *tuple[np.ndarray, ...]]
"""Some lines: their two sets, and then their measures."""


@dataclass(frozen=True)
class Columns:
    """What each line has: two sets, with the names of their members, and then some measures, with their types."""

    titles: tuple[str, str]
    names: tuple[Sequence[Any], Sequence[Any]]
    between: str
    measures: Mapping[str, pa.DataType]

    @classmethod
    def of_concepts(cls, context: Context, **more: pa.DataType) -> Self:
        return cls(("extent", "intent"), (context.objects, context.attributes), "\t", {"support": pa.int64(), **more})

    @classmethod
    def of_rules(cls, context: Context, **more: pa.DataType) -> Self:
        return cls(("premise", "conclusion"), (context.attributes,) * 2, " -> ", {"support": pa.int64(), **more})

    def typed(self, measures: Sequence[np.ndarray]) -> list[pa.Array]:
        return [arrow.numbers(values).cast(kind) for values, kind in zip(measures, self.measures.values(), strict=True)]


@dataclass(frozen=True)
class _Layout:
    spelling: Callable[[str], str]
    around: tuple[str, str, str]
    """What is before, between and after the sets."""
    before_measure: str
    """With a place for the measure's title."""
    ending: str = "\n"
    header: str = ""
    is_for_reading: bool = False


def _plain(name: str) -> str:
    """Quoted only if it could be mistaken for the line's own punctuation."""
    is_clear = name and name.isprintable() and not set(name) & set(',{}"')
    return name if is_clear else json.dumps(name, ensure_ascii=False)


def _layout(suffix: str, columns: Columns) -> _Layout:
    left, right = columns.titles
    if suffix == ".jsonl":
        return _Layout(json.dumps, (f'{{"{left}": [', f'], "{right}": [', "]"), ', "{}": ', "}\n")
    if suffix == ".csv":  # a cell starts with a brace, so no name can make it a formula
        header = ",".join([left, right, *columns.measures]) + "\n"
        return _Layout(lambda name: _plain(name).replace('"', '""'), ('"{', '}","{', '}"'), ",", header=header)
    return _Layout(_plain, ("{", f"}}{columns.between}{{", "}"), "\t{} ", is_for_reading=True)


def _measure_pieces(title: str, values: pa.Array, layout: _Layout) -> list[pa.Array | pa.Scalar]:
    """For a reader, fractions are rounded, and a flag shows as its title where it is set."""
    if layout.is_for_reading and pa.types.is_boolean(values.type):
        return [pc.if_else(values, *arrow.strings([f"\t{title}", ""]))]
    if layout.is_for_reading and pa.types.is_floating(values.type):
        values = arrow.numbers(np.frombuffer(values.buffers()[1], float, len(values)).round(_DIGITS))
    return [*arrow.strings([layout.before_measure.format(title)]), values.cast(pa.large_string())]


def _text(batches: Iterable[Batch], columns: Columns, layout: _Layout) -> Iterator[bytes | pa.Buffer]:
    names = [arrow.strings(layout.spelling(str(name)) for name in side) for side in columns.names]
    before, between, after, ending, comma, nothing = arrow.strings([*layout.around, layout.ending, ", ", ""])
    yield layout.header.encode()
    for batch in batches:
        left, right = (pc.binary_join(arrow.lists(*side), comma) for side in zip(batch[:2], names, strict=True))
        pieces = [before, left, between, right, after]
        for title, values in zip(columns.measures, columns.typed(batch[2:]), strict=True):
            pieces += _measure_pieces(title, values, layout)
        if len(left):
            _, starts, text = pc.binary_join_element_wise(*pieces, ending, nothing).buffers()
            yield text[: np.frombuffer(starts, np.int64)[len(left)]]


def check_suffix(file: Location, suffixes: Sequence[str]) -> None:
    if file.suffix not in suffixes or file.name.lower().endswith(".parquet.gz"):
        raise UserError(f"{file}: cannot write that kind of file; end the name in one of {', '.join(suffixes)}")


def with_write_progress(batches: Iterable[Batch], total: int, unit: str) -> Iterator[Batch]:
    with progress_bar("write", total, unit, delay=SILENT_SECONDS) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch[0].sizes))


def write_listing(batches: Iterable[Batch], columns: Columns, file: Location | None) -> None:
    """Write to the file in the format of its suffix, or as text to standard output."""
    if file and file.suffix == ".parquet":
        names = [arrow.strings(side) for side in columns.names]
        schema = pa.schema(dict.fromkeys(columns.titles, pa.large_list(pa.large_string())) | dict(columns.measures))
        tables = (
            pa.table([*map(arrow.lists, batch[:2], names, strict=True), *columns.typed(batch[2:])], schema=schema)
            for batch in batches
        )
        write_parquet(file, schema, tables)
        return
    with file.writing() if file else nullcontext() as stream:
        for text in _text(batches, columns, _layout(file.suffix if file else ".txt", columns)):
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
