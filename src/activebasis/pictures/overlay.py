"""An image with what was found drawn over it."""

from collections.abc import Sequence

import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.pen import bar_ends, draw_lines, template_colour
from activebasis.pictures.tones import to_rgb
from activebasis.search.found import Found

SIZE_PER_WIDTH = 45
"""A stroke is drawn one pixel wide for this many pixels of its object."""
OUTLINE_COLOUR = (255, 255, 255)
OUTLINE_SHADOW = (0, 0, 0)


def draw_overlay(pixels: Array, found: Found, outlines: Sequence[Array] | None = None) -> Array:
    """Return (rows, columns, 3) uint8: each match's deformed strokes, in its template's colour."""
    picture = to_rgb(pixels)
    closed = [np.vstack([outline, outline[:1]]) for outline in outlines or ()]
    draw_lines(picture, [line + 0.7 for line in closed], OUTLINE_SHADOW, 1)
    draw_lines(picture, closed, OUTLINE_COLOUR, 1)
    widths = np.rint(np.maximum(found.width, found.height) / SIZE_PER_WIDTH).clip(1, 20)
    for row in reversed(range(len(found))):  # The best match is drawn last, on top.
        colour = template_colour(found.matches.template[row])
        draw_lines(picture, bar_ends(*found.strokes[row].T[:4]), colour, int(widths[row]))
    return picture
