"""An image with what was found drawn over it."""

from collections.abc import Sequence

import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.pen import bar_ends, draw_lines, template_colour
from activebasis.pictures.tones import to_rgb
from activebasis.search.found import Found

SIZE_PER_WIDTH = 60
"""Strokes are drawn one pixel wide for this many pixels of the average object."""
WHITE = (255, 255, 255)


def draw_overlay(pixels: Array, found: Found, outlines: Sequence[Array] | None = None) -> Array:
    """Return (rows, columns, 3) uint8: deformed strokes, a colour a template, and outlines."""
    picture = to_rgb(pixels)
    size = np.maximum(found.width, found.height).sum() / max(len(found), 1)
    width = max(round(size / SIZE_PER_WIDTH), 1)
    for row in reversed(range(len(found))):  # The best match is drawn last, on top.
        colour = template_colour(found.matches.template[row])
        draw_lines(picture, bar_ends(*found.strokes[row].T[:4]), colour, width)
    closed = [np.vstack([outline, outline[:1]]) for outline in outlines or ()]
    draw_lines(picture, closed, WHITE, max(width // 2, 1))
    return picture
