"""Galicia's `.slf`: sections `[Lattice]`, `[Objects]`, `[Attributes]` and `[relation]`."""

from boaflow.contexts.context import Context
from boaflow.contexts.formats.source import Source, context_from_marks, is_count, lines_needed


def read(source: Source) -> Context:
    lines = source.filled_lines()
    if len(lines) < 3 or not (is_count(lines[1][1]) and is_count(lines[2][1])):
        raise source.error("expected `[Lattice]` and then the numbers of objects and of attributes")
    objects, attributes = int(lines[1][1]), int(lines[2][1])
    if len(lines) != 6 + lines_needed(objects, attributes):
        problem = f"{objects:,} objects and {attributes:,} attributes do not fit its {len(lines):,} lines"
        raise source.error(problem, lines[1][0])
    relation = 5 + objects + attributes
    for place, heading in {0: "[Lattice]", 3: "[Objects]", 4 + objects: "[Attributes]", relation: "[relation]"}.items():
        if lines[place][1].lower() != heading.lower():
            raise source.error(f"expected `{heading}`", lines[place][0])
    names = lines[4 : 4 + objects] + lines[5 + objects : relation]
    return context_from_marks(source, names, objects, lines[relation + 1 :], ("1", "0"))
