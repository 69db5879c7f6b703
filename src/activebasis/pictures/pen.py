"""The colours of templates, smooth lines between sub-pixel points, and text."""

import colorsys
from collections.abc import Iterable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from activebasis.arrays import Array
from activebasis.names import printable

Colour = tuple[int, int, int]

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
FIRST_COLOURS: tuple[Colour, ...] = (
    (255, 106, 0),
    (0, 168, 255),
    (255, 61, 190),
    (0, 200, 110),
    (240, 200, 0),
    (150, 100, 255),
)
"""Vivid on dark and on light images; the first two differ under every common colour blindness."""
GOLDEN_TURN = 0.381966
"""Hues this far apart never repeat, and neighbours differ most."""
FRACTION_BITS = 4
"""OpenCV takes whole coordinates, of which this many bits are the fraction."""


def template_colour(index: int) -> Colour:
    """Return the red, green and blue in which a template is always drawn."""
    if index < len(FIRST_COLOURS):
        return FIRST_COLOURS[index]
    red, green, blue = colorsys.hsv_to_rgb(index * GOLDEN_TURN % 1, 0.85, 0.9)
    return round(255 * red), round(255 * green), round(255 * blue)


def css(colour: Colour) -> str:
    """Return a colour as #rrggbb."""
    return "#" + bytes(colour).hex()


def faded(colour: Colour, opacity: float) -> Colour:
    """Return a colour mixed with white. An opacity of 1 leaves it as it is."""
    red, green, blue = (round(255 + (part - 255) * opacity) for part in colour)
    return red, green, blue


def bar_ends(x: Array, y: Array, angle: Array, length: Array) -> Array:
    """Return (bars, 2, 2): the x, y of both ends of bars turned anticlockwise by degrees."""
    radians = np.radians(angle)
    half = np.stack([length * np.cos(radians), -length * np.sin(radians)], axis=-1) / 2
    centre = np.stack([x, y], axis=-1)
    return np.stack([centre - half, centre + half], axis=1)


def draw_lines(rgb: Array, lines: Iterable[Array], colour: Colour, width: int) -> None:
    """Draw open lines, each (points, 2) of x, y."""
    fixed = [np.rint(line * 2**FRACTION_BITS).astype(np.int32) for line in lines]
    cv2.polylines(rgb, fixed, False, colour, width, cv2.LINE_AA, FRACTION_BITS)


def write(
    rgb: Array,
    text: str,
    place: tuple[float, float],
    colour: Colour = (60, 60, 60),
    size: int = 13,
    anchor: str = "ls",
    rim: int = 0,
) -> None:
    """Write one line of text. `anchor` is Pillow's, and `rim` the width of a black outline."""
    text = printable(text)
    (x, y), reach = place, size * (len(text) + 1)
    left, top = max(int(x) - reach, 0), max(int(y) - size, 0)
    window = rgb[top : top + 2 * size + 1, left : left + 2 * reach]  # Only this part is copied.
    if window.size:
        part = Image.fromarray(window)
        ImageDraw.Draw(part).text(
            (x - left, y - top),
            text,
            colour,
            _font(size),
            anchor,
            stroke_width=rim,
            stroke_fill=BLACK,
        )
        window[:] = part


@lru_cache(maxsize=8)
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Return Matplotlib's font, without its slow import. Pillow's own has only ASCII."""
    package = Path(find_spec("matplotlib").origin).parent  # type: ignore[union-attr, arg-type]
    return ImageFont.truetype(package / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
