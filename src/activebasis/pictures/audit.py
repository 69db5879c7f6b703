"""The page on which a person counts in an audit's windows. It shows no detections."""

from collections.abc import Iterable, Sequence

import numpy as np

from activebasis.analysis.regions import Shapes, rings_of
from activebasis.arrays import Array
from activebasis.pictures.entry import reduced_part
from activebasis.pictures.marks import EDGE
from activebasis.pictures.pen import draw_lines, template_colour
from activebasis.pictures.report import environment
from activebasis.reading.pages import resized

SIDE = 560
"""Pixels on the longer side of a window's picture, with its margin."""
OBJECT_PIXELS = 24
"""A picture is made larger, up to twice, until an object has so many."""


def window_picture(
    pixels: Array,
    tones: tuple[float, float],
    box: tuple[int, int, int, int],
    size: float,
    regions: Shapes,
) -> Array:
    """Return a window as RGB, with a margin so that the objects it cuts are seen whole."""
    start, end = np.array(box[:2]), np.add(box[:2], box[2:])
    low = np.maximum(start - round(size), 0)
    sides = np.minimum(end + round(size), pixels.shape[1::-1]) - low
    zoom = np.clip(OBJECT_PIXELS / size, SIDE / sides.max(), 2 * SIDE / sides.max())
    part = reduced_part(pixels, tones, (*low.tolist(), *sides.tolist()), (2 * SIDE) ** 2)
    picture = resized(part, *np.maximum(np.rint(sides * zoom), 1).astype(int).tolist())
    corners = np.array([start, (end[0], start[1]), end, (start[0], end[1]), start])
    edges = [ring for region in regions.values() for ring in rings_of(region)]
    for lines, colour in ((edges, EDGE), ([corners], template_colour(0))):
        draw_lines(picture, [(line - low) * zoom - 0.5 for line in lines], colour, 2)
    return picture


def render_audit(windows: Iterable[tuple[str, Array]], rules: Sequence[str]) -> Iterable[str]:
    """Yield the page's text, given each window's image by name and its picture."""
    return environment().get_template("report/audit.html").generate(windows=windows, rules=rules)
