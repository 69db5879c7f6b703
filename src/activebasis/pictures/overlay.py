"""An image with the deformed strokes of what was found, as the papers draw them."""

import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.pen import bar_ends, draw_lines, template_colour
from activebasis.pictures.tones import to_rgb
from activebasis.search.found import Found

SIZE_PER_WIDTH = 60
"""Strokes are drawn one pixel wide for this many pixels of the average object."""


def draw_overlay(pixels: Array, found: Found) -> Array:
    """Return (rows, columns, 3) uint8: deformed strokes, in a colour for each template."""
    picture = to_rgb(pixels)
    size = np.maximum(found.width, found.height).sum() / max(len(found), 1)
    width = max(round(size / SIZE_PER_WIDTH), 1)
    for row in reversed(range(len(found))):  # The best match is drawn last, on top.
        colour = template_colour(found.matches.template[row])
        draw_lines(picture, bar_ends(*found.strokes[row].T[:4]), colour, width)
    return picture
