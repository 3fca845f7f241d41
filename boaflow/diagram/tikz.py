r"""A diagram as TikZ: a file that compiles alone, and that a document which has loaded TikZ can `\input`."""

import unicodedata
from string import Template

from boaflow.diagram.geometry import ABOVE, BELOW, RADIUS
from boaflow.diagram.labels import FONT_SIZE
from boaflow.diagram.scene import COLOURS, EDGE_COLOUR, Scene
from flowcore.report.files import as_latex_text

_LARGEST = 8000
"""In points. TeX has no length over 16,383."""
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_FILE = Template(r"""% Compile this file, or \input it after \usepackage{tikz}.
\ifdefined\tikzpicture
  \def\diagramstart{}\def\diagramend{}%
\else
  \documentclass{article}
  \usepackage{tikz}
  \def\diagramstart{\begin{document}\hoffset=-1in \voffset=-1in \setbox2=\hbox\bgroup}
  \def\diagramend{\egroup
    \ifdefined\pagewidth \pagewidth=\wd2 \pageheight=\ht2 \else \pdfpagewidth=\wd2 \pdfpageheight=\ht2 \fi
    \shipout\box2 \end{document}}
\fi
\diagramstart
\begin{tikzpicture}[x=1pt, y=-1pt,
  edge/.style={draw=edges, line width=${edge_width}pt},
  concept/.style={draw=objects, fill=white, line width=${scale}pt},
  words/.style={anchor=base, inner sep=0pt, fill=white, fill opacity=0.7, text opacity=1, scale=$scale},
  attribute/.style={words, text=attributes, font=\sffamily\fontsize{$font_size}{$font_size}\selectfont},
  object/.style={words, text=objects, font=\sffamily\slshape\fontsize{$font_size}{$font_size}\selectfont}]
\definecolor{attributes}{HTML}{$attributes}
\definecolor{objects}{HTML}{$objects}
\definecolor{edges}{HTML}{$edges}
% A line that is wider than its place, in the document's font, is narrowed.
\def\within#1#2{\sbox0{#2}\ifdim\wd0>#1pt \resizebox{#1pt}{\height}{\usebox0}\else\usebox0\fi}
% A letter that pdflatex lacks is left to XeTeX and LuaTeX.
\def\unicode#1{\ifdefined\Umathchar#1\else?\fi}
$body
\end{tikzpicture}%
\diagramend
""")


def _letter(letter: str) -> str:
    if letter in "-`'":  # two of these would become one dash or quotation mark
        return f"{{{letter}}}"
    if (latex := as_latex_text(letter)).isascii():
        return latex
    parts = unicodedata.normalize("NFD", letter)
    is_accented = len(parts) == 2 and parts[0].isascii() and parts[1] in _ACCENTS and letter < "\u0180"
    return letter if is_accented or letter in "ßæÆœŒøØłŁı–—‘’“”…¡¿" else rf"\unicode{{{letter}}}"


def as_tikz(scene: Scene) -> str:
    scale = min(1, _LARGEST / max(scene.width, scene.height))
    radius = f"radius={RADIUS * scale:.4f}pt"

    def point(x: float, y: float) -> str:
        return f"({round(x * scale, 3):.7g},{round(y * scale, 3):.7g})"

    body = [rf"\useasboundingbox (0,0) rectangle {point(scene.width, scene.height)};"]
    body += [rf"\coordinate (c{node}) at {point(x, y)};" for node, (x, y) in enumerate(scene.positions.tolist())]
    body += [rf"\draw[edge] (c{lower}) -- (c{upper});" for lower, upper in scene.edges.tolist()]
    for line in scene.lines():
        text = rf"\within{{{line.width}}}{{{''.join(map(_letter, line.text))}}}"
        body.append(rf"\node[{('attribute', 'object')[line.end]}] at {point(line.x, line.y)} {{{text}}};")
    for node, labels in enumerate(scene.labels):
        body.append(rf"\path[concept] (c{node}) circle[{radius}];")
        for label, colour, angle in zip(labels, ("attributes", "objects"), (180, -180), strict=True):
            if label.lines:
                half = f"+{point(RADIUS, 0)} arc[start angle=0, end angle={angle}, {radius}]"
                body.append(rf"\fill[{colour}] (c{node}) {half};")
    colours = {"attributes": COLOURS[ABOVE], "objects": COLOURS[BELOW], "edges": EDGE_COLOUR}
    return _FILE.substitute(
        {name: colour[1:].upper() for name, colour in colours.items()},
        body="\n".join(body),
        scale=f"{scale:.5f}".rstrip("0").rstrip("."),
        edge_width=f"{0.8 * scale:.4f}",
        font_size=FONT_SIZE,
    )
