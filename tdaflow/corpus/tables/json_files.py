"""JSON and JSON Lines files."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from flowcore.delimited import names_any
from flowcore.errors import UserError, first_few, first_line, shown
from flowcore.input_files import read_lines, read_text
from flowcore.location import Location
from tdaflow.corpus.tables.table import FileOptions, Keys, Table, cell_text


def _from_objects(file: Location, objects: Callable[[], Iterable[dict[str, object]]]) -> Table:
    if next(iter(objects()), None) is None:
        raise UserError(f"{file}: the file is empty")
    blanks = dict.fromkeys(map(cell_text, dict.fromkeys(chain.from_iterable(objects()))), "")
    return Table(
        list(blanks),
        lambda: (blanks | {cell_text(name): cell_text(value) for name, value in row.items()} for row in objects()),
    )


def _json_objects(file: Location, key: str, encoding: str | None) -> Iterator[dict[str, object]]:
    for line, text in enumerate(read_lines(file, encoding), 1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{file}, line {line}: not JSON; write one whole object on each line") from error
        if not isinstance(row, dict):
            raise UserError(f'{file}, line {line}: expected an object such as {{"{key}": "..."}}')
        yield row


def read_json_lines(file: Location, keys: Keys, options: FileOptions) -> Table:
    return _from_objects(file, partial(_json_objects, file, keys[0], options.encoding))


def _has_json_lines(file: Location, encoding: str | None) -> bool:
    """Spark and Hugging Face call JSON Lines `.json`."""
    lines = filter(str.strip, read_lines(file, encoding))
    first = next(lines, "").strip()
    return first.startswith("{") and first.endswith("}") and next(lines, "").lstrip().startswith("{")


def _is_array_of_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _rows_of_columns(columns: dict[str, Any]) -> list[dict[str, object]] | None:
    """pandas writes each column as an object whose keys are the index, which gives the ids unless it is of numbers."""
    columns = {name: dict(enumerate(cells)) if isinstance(cells, list) else cells for name, cells in columns.items()}
    if not all(isinstance(cells, dict) for cells in columns.values()) or len(set(map(tuple, columns.values()))) != 1:
        return None
    index = list(next(iter(columns.values())))
    if not (all(str(key).isdecimal() for key in index) or names_any(columns, ["id"])):
        columns["id"] = dict(zip(index, index, strict=True))
    return [{name: cells[key] for name, cells in columns.items()} for key in index]


def _objects_in(value: Any, key: str) -> list[dict[str, object]] | None:
    """The rows of an array, of an object of columns, of one row, or of an object from ids to texts."""
    if isinstance(value, list):
        rows: list[Any] = [{key: item} if isinstance(item, str) else item for item in value]
        return rows if all(isinstance(row, dict) for row in rows) else None
    if not isinstance(value, dict):
        return None
    if not any(isinstance(cell, list | dict) for cell in value.values()):
        is_row = names_any(value, [key])
        column = "label" if key == "id" else key  # a table that is looked up by id holds labels
        return [value] if is_row else [{"id": name, column: cell} for name, cell in value.items()]
    return _rows_of_columns(value)


def read_json(file: Location, keys: Keys, options: FileOptions) -> Table:
    if _has_json_lines(file, options.encoding):
        return read_json_lines(file, keys, options)
    text, notices = read_text(file, options.encoding), []
    try:
        value = json.loads(text or "[]")
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file}: not JSON ({first_line(error)})") from error
    if isinstance(value, dict) and not names_any(value, keys):
        if len(arrays := [name for name, member in value.items() if _is_array_of_objects(member)]) > 1:
            raise UserError(f"{file}: holds several tables ({first_few(arrays)}); save each in a file of its own")
        if arrays and (others := [shown(name) for name in value if name not in arrays]):
            notices.append(f"{file}: only {shown(arrays[0])} is read, and not {first_few(others)}.")
        value = value[arrays[0]] if arrays else value
    if (objects := _objects_in(value, keys[0])) is None:
        raise UserError(f'{file}: expected an array of objects, such as [{{"{keys[0]}": "..."}}]')
    return replace(_from_objects(file, lambda: objects), notices=notices)
