"""The look of any figure, and turning it into a picture."""

import io
import warnings
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tubecnn.errors import printable
from tubecnn.files import write_atomically


def shorten(name: str, length: int = 28) -> str:
    name = printable(name)
    return name if len(name) <= length else f"{name[: length - 1]}…"


def plain(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    return axes


def png(figure: Figure) -> bytes:
    return _render(figure, "png")


def svg(figure: Figure) -> bytes:
    """Its text stays text, so that the browser's fonts show any script."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        return _render(figure, "svg")


def save_png(figure: Figure, path: Path) -> None:
    with write_atomically(path) as file:
        file.write(png(figure))


def _render(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(buffer, format=kind, dpi=110)
    return buffer.getvalue()
