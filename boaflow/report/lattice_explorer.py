"""A line diagram in which a reader can zoom, search and click."""

import base64
import zlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from boaflow.contexts.sets import Sets, taken, transposed
from boaflow.diagram.labels import as_bits, name_as_text
from boaflow.diagram.line_diagram import LineDiagram
from flowcore.report.page import Interactive

MOST_OBJECTS, _MOST_CELLS, _MOST_BYTES, _LONGEST_NAME = 250_000, 1 << 30, 12_000_000, 300
_MARKUP = """<div class="lattice">
<div class="controls">
<input type="search" placeholder="Search objects and attributes" aria-label="Search objects and attributes">
<button name="in" aria-label="Zoom in">+</button>
<button name="out" aria-label="Zoom out">−</button>
<button name="reset">Reset</button>
</div>
{svg}
<aside><div class="matches"></div><div class="concept" aria-live="polite"></div></aside>
</div>"""


def _packed(sets: Sets, universe: int) -> str:
    return base64.b64encode(zlib.compress(as_bits(sets, universe).tobytes())).decode()


def _texts(names: Sequence[Any]) -> list[str]:
    return [name_as_text(name, _LONGEST_NAME) for name in names]


def _objects(diagram: LineDiagram, attributes: np.ndarray) -> tuple[list[str], str]:
    """The names of as many objects as fit, and for each of these attributes which of them have it."""
    context = diagram.context
    columns = taken(transposed(context.rows, len(context.attributes)), attributes)
    names = _texts(context.objects[: min(MOST_OBJECTS, _MOST_CELLS // (len(attributes) + 1))])
    while True:
        packed = _packed(columns, len(names))
        size = len(packed) + sum(len(ascii(name)) + 2 for name in names)
        if size <= _MOST_BYTES:
            return names, packed
        names = names[: int(0.95 * len(names) * _MOST_BYTES / size)]


def lattice_explorer(diagram: LineDiagram, measures: Mapping[str, Sequence[str]], caption: str) -> Interactive:
    """`measures` maps a title to one formatted value for each concept."""
    context, supports = diagram.context, diagram.extents.sizes
    # The page finds an extent by intersecting columns, which take much less room than the extents would.
    used = np.unique(taken(diagram.intents, np.flatnonzero(supports)).items).astype(np.int64)
    objects, columns = _objects(diagram, used)
    if len(objects) < len(context.objects):
        caption += (
            f" To keep this page small, the search and the lists have only the first {len(objects):,} of the"
            f" {len(context.objects):,} objects. The counts are of all."
        )
    content = {
        "objects": objects,
        "attributes": _texts(context.attributes),
        "used": used.tolist(),
        "columns": columns,
        "intents": _packed(diagram.intents, len(context.attributes)),
        "supports": supports.tolist(),
        "numbers": diagram.numbers,
        "edges": diagram.edges.tolist(),
        "measures": [[title, list(values)] for title, values in measures.items()],
    }
    style, script = ((files("boaflow.report") / f"lattice_explorer.{end}").read_text("utf-8") for end in ("css", "js"))
    return Interactive(_MARKUP.format(svg=diagram.svg()), content, style, script, caption)
