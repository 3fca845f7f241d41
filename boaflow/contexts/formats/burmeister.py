"""Burmeister's `.cxt`: `B`, an optional name, two counts, the names, and a row of `X` and `.` per object."""

from boaflow.contexts.context import Context
from boaflow.contexts.formats.source import Source, context_from_marks, is_count, lines_needed
from flowcore.errors import UserError, shown


def read(source: Source) -> Context:
    lines = source.filled_lines()
    if not lines or lines[0][1].upper() != "B":
        raise source.error("a Burmeister file starts with a line `B`; if it is something else, give --format")
    # The context's name may itself be a number, so the counts are the pair that fits the file's length.
    counts = {
        start: (int(lines[start][1]), int(lines[start + 1][1]))
        for start in (1, 2)
        if len(lines) > start + 1 and is_count(lines[start][1]) and is_count(lines[start + 1][1])
    }
    if not counts:
        raise source.error("expected the numbers of objects and of attributes, each on its own line", 3)
    for start, (objects, attributes) in counts.items():
        body = lines[start + 2 :]
        if len(body) == lines_needed(objects, attributes):
            return context_from_marks(
                source, body[: objects + attributes], objects, body[objects + attributes :], ("Xx1", ".0")
            )
    start = min(counts, key=lambda start: abs(lines[start][0] - 3))
    raise source.error(
        "{:,} objects and {:,} attributes need {:,} lines of names and rows, but {:,} follow; mend the counts".format(
            *counts[start], lines_needed(*counts[start]), len(lines) - start - 2
        ),
        lines[start][0],
    )


def write(context: Context) -> str:
    names = [str(name) for name in context.objects + context.attributes]
    for name in names:
        if not name.strip() or "\n" in name or "\r" in name:
            raise UserError(f"the name {shown(name)} is blank or has a line break, which .cxt cannot hold; rename it")
    rows = [row.tobytes().translate(b".X" * 128).decode() for row in context.to_array()]
    return "\n".join(["B", "", *map(str, context.shape), "", *names, *rows, ""])
