"""A diagram as SVG. Nodes and edges are in the order of the concepts and of their edges."""

from html import escape

from boaflow.diagram.geometry import ABOVE, BELOW, RADIUS
from boaflow.diagram.labels import FONT_SIZE, LINE_HEIGHT
from boaflow.diagram.scene import COLOURS, EDGE_COLOUR, Line, Scene

_LARGE = 3000
_FONTS = "Helvetica, Arial, Liberation Sans, sans-serif"


def _group(attributes: str, elements: list[str]) -> str:
    return "\n".join([f"<g {attributes}>", *elements, "</g>"])


def _node(scene: Scene, node: int) -> str:
    x, y = scene.positions[node]
    halves = "".join(
        f'<path d="M{x - RADIUS} {y}a{RADIUS} {RADIUS} 0 0 {1 - end} {2 * RADIUS} 0z" fill="{COLOURS[end]}"/>'
        for end, label in enumerate(scene.labels[node])
        if label.lines
    )
    return f'<g><circle cx="{x}" cy="{y}" r="{RADIUS}" fill="#fff" stroke="{COLOURS[BELOW]}"/>{halves}</g>'


def _background(line: Line) -> str:
    """It keeps a label legible where an edge runs through it."""
    left, top = line.x - line.width / 2, line.y - 0.85 * FONT_SIZE
    return f'<rect x="{left:.1f}" y="{top:.1f}" width="{line.width}" height="{LINE_HEIGHT - 1}"/>'


def _text(line: Line) -> str:
    # With its length given, a line keeps to its place in whatever font the viewer has.
    length = f'textLength="{line.width}" lengthAdjust="spacingAndGlyphs"'
    return f'<text data-concept="{line.node}" x="{line.x:.1f}" y="{line.y:.1f}" {length}>{escape(line.text)}</text>'


def as_svg(scene: Scene) -> str:
    edge = '<line x1="{}" y1="{}" x2="{}" y2="{}"/>'
    stroke = f'stroke="{EDGE_COLOUR}" stroke-width="0.8"'
    if max(scene.width, scene.height) > _LARGE:
        # Its edges would vanish where it is shrunk to fit a window.
        edge, stroke = edge.replace("/>", ' vector-effect="non-scaling-stroke"/>'), stroke + ' stroke-opacity="0.5"'
    edges = [edge.format(*ends) for ends in scene.positions[scene.edges].reshape(-1, 4).tolist()]
    lines = list(scene.lines())
    attributes, objects = ([_text(line) for line in lines if line.end == end] for end in (ABOVE, BELOW))
    size = f'width="{scene.width}pt" height="{scene.height}pt" viewBox="0 0 {scene.width} {scene.height}"'
    font = f'font-family="{_FONTS}" font-size="{FONT_SIZE}" text-anchor="middle" text-rendering="geometricPrecision"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>',
        f'<rect width="{scene.width}" height="{scene.height}" fill="#fff"/>',
        _group(f'class="edges" {stroke}', edges),
        _group('class="backgrounds" fill="#fff" fill-opacity="0.7"', list(map(_background, lines))),
        _group('class="nodes"', [_node(scene, node) for node in range(len(scene.positions))]),
        _group(f'class="attributes" fill="{COLOURS[ABOVE]}"', attributes),
        _group(f'class="objects" fill="{COLOURS[BELOW]}" font-style="italic"', objects),
    ]
    return "\n".join([*parts, "</svg>", ""])
