"""Plots for the page, in one style and without pyplot's global state."""

import io
import warnings
from collections.abc import Callable
from typing import Any

from flowcore.report.page import Picture

type Figure = Any
"""matplotlib's, which is imported only to draw: a refusal or a worker should not wait for it."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser has fonts for scripts that matplotlib lacks
    "svg.hashsalt": "shapeflow",
    "text.parse_math": False,  # a user's `$` is a dollar sign
}


def picture(
    draw: Callable[[Figure], object], caption: str, height: float, width: float = 9.5, name: str = ""
) -> Picture:
    """What `draw` puts on a figure of this size in inches."""
    import matplotlib.figure

    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = matplotlib.figure.Figure(figsize=(width, height), layout="constrained")
        draw(figure)
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return Picture(buffer.getvalue(), caption, name)


def short(text: str, width: int = 32) -> str:
    """A user's text, fit for an axis or a title."""
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return text if len(text) <= width else text[: width - 1] + "…"
