"""Which template explains which part of an image (Hong et al., Figs. 3, 11 and 12)."""

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.marks import mark_objects
from activebasis.pictures.pen import template_colour
from activebasis.pictures.render import paint_overlay
from activebasis.search.found import Found

UNEXPLAINED = -1
TINT = 0.3


def region_map(found: Found, shape: tuple[int, int]) -> Array:
    """Return (rows, columns): the template of the nearest stroke within a stroke's length.

    Where none is so near, a pixel goes to the best match whose strokes surround it.
    """
    regions = np.full(shape, UNEXPLAINED, np.int16)
    for row in reversed(range(len(found))):
        hull = cv2.convexHull(np.rint(found.strokes[row][:, :2]).astype(np.int32))
        cv2.fillConvexPoly(regions, hull, int(found.matches.template[row]))
    nearest = np.ones(shape, np.float32)
    for template, bars in zip(found.matches.template, found.strokes, strict=True):
        for x, y, _, length, _ in bars.tolist():
            rows, columns = (
                np.arange(max(int(centre - length), 0), min(int(centre + length) + 1, side))
                for centre, side in zip((y, x), shape, strict=True)
            )
            window = np.ix_(rows, columns)
            distance = np.hypot(window[0] - y, window[1] - x) / length
            regions[window] = np.where(distance < nearest[window], template, regions[window])
            nearest[window] = np.minimum(distance, nearest[window])
    return regions


def draw_overlay(pixels: Array, found: Found) -> Array:
    """Return (rows, columns, 3) uint8: deformed strokes, in a colour for each template."""
    colours = [template_colour(template) for template in found.matches.template]
    return paint_overlay(pixels, mark_objects(found, colours, (), ["strokes"]))


def draw_regions(pixels: Array, found: Found) -> Array:
    """Return the image with its deformed strokes, and each region tinted in its own colour."""
    picture = draw_overlay(pixels, found)
    regions, tinted = region_map(found, picture.shape[:2]), picture.copy()
    for template in np.unique(found.matches.template).tolist():
        tinted[regions == template] = template_colour(template)
    return cv2.addWeighted(picture, 1 - TINT, tinted, TINT, 0)
