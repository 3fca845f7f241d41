"""Each paper's year, for link prediction."""

import io
import json
import re
from functools import partial

import numpy as np

from boaflow.contexts.context import Context
from flowcore.delimited import DelimitedText, find_separators
from flowcore.errors import UserError, shown
from flowcore.input_files import read_text, read_whole
from flowcore.location import Location
from flowcore.workbooks import read_sheets

_YEAR = re.compile(r"\s*([0-9]{1,9})(\.0*)?\s*")


def _from_json(text: str, file: Location) -> dict[str, object]:
    try:
        return {
            name: entry.get("year") if isinstance(entry, dict) else entry for name, entry in json.loads(text).items()
        }
    except (ValueError, AttributeError, RecursionError) as error:
        raise UserError(f'{file}: expected a JSON object such as {{"paper": 2015}}') from error


def _from_rows(file: Location, encoding: str | None, quoting: bool | None) -> dict[str, object]:
    """A header or a title names no paper, so it does no harm."""
    if file.suffix == ".xlsx":
        rows = [row for sheet in read_sheets(read_whole(file), file).values() for row in sheet]
    else:
        lines = partial(io.StringIO, read_text(file, encoding), newline="")
        rows = list(DelimitedText.of(lines, file, [*find_separators(lines, quoting), ","][0], quoting).rows())
    filled = (list(filter(None, map(str.strip, row.cells))) for row in rows)
    return {cells[0]: cells[-1] for cells in filled if len(cells) > 1}


def read_years(
    file: Location, context: Context, encoding: str | None = None, quoting: bool | None = None
) -> np.ndarray:
    """Each attribute's year, from JSON (`{"paper": 2015}` or `{"paper": {"year": 2015}}`) or `paper,year` rows."""
    given = (
        _from_json(read_text(file, encoding), file) if file.suffix == ".json" else _from_rows(file, encoding, quoting)
    )
    years = []
    for name in map(str, context.attributes):
        if not (year := _YEAR.fullmatch(str(given.get(name)))):
            raise UserError(f"{file}: gives no year for the attribute {shown(name)}; add one")
        years.append(int(year[1]))
    return np.array(years)
