"""An image with the templates that decided its class."""

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.pen import bar_ends, draw_lines, template_colour, write
from activebasis.pictures.tones import to_rgb

SIDE = 480
"""The picture's longer side: strokes are too fine to be seen on a small image."""
KEY_WIDTH, KEY_LINE = 190, 22
DIMMED = 0.6
FAINT = 0.1
"""A stroke that responds less than this has found no edge, and is not drawn."""


def draw_evidence(pixels: Array, templates: Array, strokes: Array, weights: Array) -> Array:
    """Return the image under each template's strokes (template, stroke, 5), beside their key."""
    zoom = SIDE / max(pixels.shape[:2])
    rows, columns = (max(round(side * zoom), 1) for side in pixels.shape[:2])
    shown = cv2.resize(to_rgb(pixels), (columns, rows), interpolation=cv2.INTER_AREA)
    shown = (shown * DIMMED).astype(np.uint8)
    picture = np.zeros((max(rows, KEY_LINE * (len(weights) + 1)), columns + KEY_WIDTH, 3), np.uint8)
    for rank in reversed(range(len(weights))):
        bars, colour = strokes[rank][strokes[rank, :, 4] > FAINT], template_colour(rank)
        draw_lines(shown, (bar_ends(*bars.T[:4]) + 0.5) * zoom - 0.5, colour, 2)
        text = f"template {templates[rank]}: {weights[rank]:+.2f}"
        write(picture, text, (columns + 10, KEY_LINE * (rank + 1)), colour)
    picture[:rows, :columns] = shown
    return picture
