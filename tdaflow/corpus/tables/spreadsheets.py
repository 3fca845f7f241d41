"""CSV, TSV and Excel files, whose header may have a title above it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from flowcore.delimited import DelimitedText, Row, find_separators, find_title, names_any, title_notice
from flowcore.errors import UserError, choices, shown
from flowcore.input_files import read_lines, read_whole
from flowcore.location import Location
from flowcore.workbooks import read_sheets
from tdaflow.corpus.tables.table import FileOptions, Keys, Table

_USUAL_HEADERS = ("id", "label", "title")


def _title(rows: Iterable[Row], keys: Keys) -> list[Row]:
    """The lines above the header. A row of data can hold a key too, so they must not look like a header."""

    def is_header(row: Row, above: Sequence[Row]) -> bool:
        if not (above and names_any(row.cells, keys)):
            return names_any(row.cells, keys)
        as_wide = sum(one.filled_cells >= max(row.filled_cells, 2) for one in above)
        is_set_apart = as_wide == 1 and row.line > above[-1].line + 1 and "\n" not in "".join(above[-1].cells)
        is_known = names_any(row.cells, [name for name in _USUAL_HEADERS if name not in keys])
        return not as_wide or (
            (is_set_apart or is_known) and not any(names_any(one.cells, _USUAL_HEADERS) for one in above)
        )

    return find_title(rows, is_header)


def _from_rows(source: object, all_rows: Callable[[], Iterable[Row]], keys: Keys, advice: str) -> Table:
    title = _title(all_rows(), keys)

    def from_header() -> Iterator[Row]:
        return islice((row for row in all_rows() if row.is_filled), len(title), None)

    if (first := next(from_header(), None)) is None:
        raise UserError(f"{source}: the file is empty")
    header = [cell.strip() for cell in first.cells]
    named = max(place for place, name in enumerate(header, 1) if name)

    def rows() -> Iterator[dict[str, str]]:
        for line, cells in from_header():
            if any(map(str.strip, cells[len(header) :])):
                raise UserError(f"{source}, line {line}: {len(cells)} cells under {named} headers; {advice}")
            if cells != first.cells:  # joined files repeat their header
                yield dict(zip(header, cells + [""] * len(header), strict=False))

    return Table([name for name in header if name], rows, [title_notice(source, title)] if title else [])


def read_delimited(file: Location, keys: Keys, options: FileOptions) -> Table:
    lines = partial(read_lines, file, options.encoding)
    separator = [*find_separators(lines, options.quoting, keys), "\t" if file.suffix == ".tsv" else ","][0]
    text = DelimitedText.of(lines, file, separator, options.quoting)
    advice = f"put quotes round any cell that holds {separator!r}" if text.quoting else "mend that line"
    return _from_rows(file, text.rows, keys, advice)


def read_workbook(file: Location, keys: Keys, options: FileOptions) -> Table:
    sheets = read_sheets(read_whole(file), file)
    if options.sheet is not None:
        if not (chosen := [name for name in sheets if name.casefold() == options.sheet.casefold()]):
            problem = f"no filled sheet {shown(options.sheet)} (set by --sheet)"
            raise UserError(f"{file}: {problem}; {choices(options.sheet, sheets)}")
    else:
        chosen = [name for name, rows in sheets.items() if names_any(rows[len(_title(rows, keys))].cells, keys)] or [
            *sheets
        ]
    if len(chosen) > 1:
        raise UserError(f"{file}: has the sheets {', '.join(map(shown, chosen[:9]))}; name one with --sheet")
    table = _from_rows(file, partial(iter, sheets[chosen[0]]), keys, "give each column a header")
    others = [shown(name) for name in sheets if name != chosen[0]]
    unread = [f"{file}: sheets that were not read: {', '.join(others)}."] if others else []
    return Table(table.columns, table.rows, [*table.notices, *unread])
