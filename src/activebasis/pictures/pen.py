"""The colours of templates, and smooth lines between sub-pixel points."""

import colorsys
from collections.abc import Iterable

import cv2
import numpy as np

from activebasis.arrays import Array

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


def write(rgb: Array, text: str, corner: tuple[int, int], colour: Colour = (60, 60, 60)) -> None:
    """Write one line of small text, from the x and y of its bottom left corner."""
    cv2.putText(rgb, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
