"""Galicia's two formats: `.slf`, of one context, and `.rcf`, of a family of relations."""

import re
from itertools import pairwise

from boaflow.contexts.context import Context
from boaflow.contexts.formats.source import Source, context_from_marks, is_count, lines_needed

_RCF_HEADING = re.compile(r"\[[\w /]*(Relation|Context)\]", re.IGNORECASE)
_PLAIN_RELATIONS = ("[binary relation]", "[binary alpha relation]")


def read_slf(source: Source) -> Context:
    """Sections `[Lattice]`, `[Objects]`, `[Attributes]` and `[relation]`."""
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


def _rcf_names(line: tuple[int, str]) -> list[tuple[int, str]]:
    number, text = line
    return [(number, name.strip()) for name in text.removesuffix("|").split("|")]


def read_rcf(source: Source) -> Context:
    """A `[Binary Relation]` has its name, a line of objects, a line of attributes, and a row for each object."""
    lines = source.filled_lines()
    starts = [place for place, (_, text) in enumerate(lines) if _RCF_HEADING.fullmatch(text)]
    sections = [lines[start:stop] for start, stop in pairwise([*starts, len(lines)])]
    relations = [section for section in sections if section[0][1].lower() in _PLAIN_RELATIONS]
    if not relations:
        raise source.error("holds no `[Binary Relation]`; if it is a table of crosses, give --format table")
    for (line, heading), *_ in sections:
        if heading.lower() not in _PLAIN_RELATIONS and not heading.lower().endswith("relational context]"):
            source.add_notice(f"its {heading} is left out", line)
    if short := next((section for section in relations if len(section) < 4), None):
        raise source.error("expected the relation's name, a line of objects and a line of attributes", short[0][0])
    _, _, objects, attributes, *rows = source.chosen_part([(one[1][1], one) for one in relations], "relation(s)")
    if len(rows) != (count := len(_rcf_names(objects))):
        raise source.error(f"names {count:,} objects, but {len(rows):,} rows follow; give each one row", objects[0])
    return context_from_marks(source, _rcf_names(objects) + _rcf_names(attributes), count, rows, ("1", "0"))
