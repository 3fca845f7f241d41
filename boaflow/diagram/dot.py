"""A diagram for Graphviz. `neato -n` keeps its positions, and `dot` finds its own."""

from html import escape
from math import ceil

from boaflow.diagram.geometry import ABOVE, BELOW, RADIUS, label_offset
from boaflow.diagram.labels import FONT_SIZE, Label
from boaflow.diagram.scene import COLOURS, EDGE_COLOUR, Scene

# Graphviz often replaces Helvetica with a wider font, but not Arial.
_FONTS = ("Arial", "Arial Italic")


def _cell(width: int, height: int, text: str = "", align: str = "CENTER") -> str:
    return f'<TD WIDTH="{width}" HEIGHT="{height}" ALIGN="{align}" BALIGN="{align}">{text}</TD>'


def _table(labels: tuple[Label, Label], sides: list[int]) -> str:
    """A node has one label, centred on it. So ours are set in a table that is padded to be symmetric."""
    offsets = [label_offset(label.width, label.height, end, sides[end]) for end, label in enumerate(labels)]
    half_width = ceil(max(abs(dx) + label.width / 2 for label, (dx, _) in zip(labels, offsets, strict=True)))
    half_height = ceil(max(abs(dy) + label.height / 2 for label, (_, dy) in zip(labels, offsets, strict=True)))
    halves = []
    for end, (label, side, (dx, dy)) in enumerate(zip(labels, sides, offsets, strict=True)):
        # Graphviz reads \N and the like even here.
        text = "<BR/>".join(escape(line).replace("\\", "\\\\").replace("]", "&#93;") for line in label.lines)
        text = text and f'<FONT FACE="{_FONTS[end]}" COLOR="{COLOURS[end]}">{text}</FONT>'
        left, width, near = (
            round(half_width + dx - label.width / 2),
            ceil(label.width),
            round(abs(dy) - label.height / 2),
        )
        cells = _cell(left, 0) + _cell(width, int(label.height), text, ("CENTER", "LEFT", "RIGHT")[side])
        cells += _cell(max(0, 2 * half_width - left - width), 0)
        rows = [_cell(0, half_height - near - int(label.height)), f"<TD>{_rows([cells])}</TD>", _cell(0, near)]
        halves += rows if end == ABOVE else rows[::-1]
    return _rows(halves)


def _rows(rows: list[str]) -> str:
    return f'<TABLE BORDER="0" CELLPADDING="0" CELLSPACING="0"><TR>{"</TR><TR>".join(rows)}</TR></TABLE>'


def _node(scene: Scene, node: int) -> str:
    (x, y), labels = scene.positions[node], scene.labels[node]
    attributes = f'pos="{x},{scene.height - y}"'
    if any(label.lines for label in labels):
        above, below = (colour if label.lines else "white" for colour, label in zip(COLOURS, labels, strict=True))
        table = _table(labels, scene.sides[node].tolist())
        attributes += f', style=wedged, fillcolor="{above};0.5:{below}", label=<{table}>'
    return f"  {scene.numbers[node]} [{attributes}];"


def as_dot(scene: Scene) -> str:
    shape = f'shape=circle, fixedsize=shape, width={2 * RADIUS / 72}, color="{COLOURS[BELOW]}"'
    lines = [
        "digraph concepts {",
        "  graph [rankdir=BT, splines=line, outputorder=edgesfirst];",
        f'  node [{shape}, style=filled, fillcolor=white, fontname=Arial, fontsize={FONT_SIZE}, label=""];',
        f'  edge [dir=none, color="{EDGE_COLOUR}", penwidth=0.8];',
        *(_node(scene, node) for node in range(len(scene.positions))),
        *(f"  {scene.numbers[lower]} -> {scene.numbers[upper]};" for lower, upper in scene.edges.tolist()),
    ]
    return "\n".join([*lines, "}", ""])
