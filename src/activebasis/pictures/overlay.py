"""An image with the deformed strokes of what was found, as the papers draw them."""

from activebasis.arrays import Array
from activebasis.pictures.marks import mark_objects
from activebasis.pictures.pen import template_colour
from activebasis.pictures.render import paint_overlay
from activebasis.search.found import Found


def draw_overlay(pixels: Array, found: Found) -> Array:
    """Return (rows, columns, 3) uint8: deformed strokes, in a colour for each template."""
    colours = [template_colour(template) for template in found.matches.template]
    return paint_overlay(pixels, mark_objects(found, colours, (), ["strokes"]))
