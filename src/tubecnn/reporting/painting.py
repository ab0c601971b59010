"""Painting boxes, labels and joints on frames."""

import colorsys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from tubecnn.errors import printable
from tubecnn.structures import Array, Footage, Tube

Colour = tuple[int, int, int]
MAX_CAPTION = 40


class Mark(NamedTuple):
    """A ``box`` (4,) in the picture's pixels; with ``None`` the caption is about the whole picture."""

    box: Array | None
    caption: str
    colour: Colour


def class_colour(index: int) -> Colour:
    """Light enough for black text; steps of the golden angle keep neighbours apart."""
    red, green, blue = colorsys.hsv_to_rgb((0.14 + 0.382 * index) % 1, 0.62, 255)
    return round(red), round(green), round(blue)


def mark_of(tube: Tube, frame: int, colour: Colour, scale: float | Array = 1.0) -> Mark:
    name = tube.label[:MAX_CAPTION]
    return Mark(
        tube.boxes[frame - tube.start] * scale, name if tube.score is None else f"{name} {tube.score:.2f}", colour
    )


def paint(picture: Image.Image, marks: Sequence[Mark], points: Iterable[Sequence[float]] = ()) -> None:
    """Paint in place. Captions of one box are stacked, the first on top."""
    draw, unit = ImageDraw.Draw(picture), max(1.0, max(picture.size) / 400)
    font, line = _font(round(11 * unit)), round(14 * unit)
    for mark in reversed(marks):
        if mark.box is not None:
            x1, y1, x2, y2 = mark.box.tolist()
            corners = min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)
            draw.rectangle(corners, outline=mark.colour, width=round(1.6 * unit))
    stacked: Counter[tuple[float, ...]] = Counter()
    for mark in (mark._replace(caption=printable(mark.caption)) for mark in marks if mark.caption):
        x, y = (0.0, 0.0) if mark.box is None else mark.box[:2].tolist()
        width = font.getlength(mark.caption) + 4 * unit
        left = max(0, min(x, picture.width - width))
        top = max(0, min(y, picture.height) - line) + line * stacked[x, y]
        stacked[x, y] += 1
        draw.rectangle((left, top, left + width, top + line), mark.colour)
        draw.text((left + 2 * unit, top + line / 2), mark.caption, "black", font, "lm")
    for x, y in points:
        draw.circle((x, y), 2.5 * unit, "cyan", "black")


def stills(footage: Footage, frames: Sequence[int], width: int) -> list[tuple[Image.Image, float]]:
    """Those of the rising ``frames`` that exist, each fitted into a square of ``width``, with its scale."""
    pictures = []
    with closing(footage.frames()) as decoded:
        for index, pixels in zip(range(frames[-1] + 1), decoded, strict=False):
            if index in frames:
                scale = width / max(pixels.shape[:2])
                size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
                pictures.append((Image.fromarray(pixels).resize(size), scale))
    return pictures


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", size)
