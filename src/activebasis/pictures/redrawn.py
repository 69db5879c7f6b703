"""An image redrawn in its matches' strokes (Hong et al., Fig. 3; Kortylewski et al., Fig. 4)."""

import numpy as np

from activebasis.hierarchy.model import Hierarchy
from activebasis.pictures.hierarchy import piece_of_each_stroke
from activebasis.pictures.marks import Lines, Overlay
from activebasis.pictures.pen import bar_ends, faded, template_colour
from activebasis.search.found import Found
from activebasis.templates.template import Dictionary

SHADES = 4
"""A stroke's strength is rounded to so many levels of opacity. At level 0 it is not drawn."""
LENGTH_PER_WIDTH = 5


def add_sketch(overlay: Overlay, found: Found, dictionary: Dictionary) -> None:
    """Put strokes in the image's place: a colour for each template, or for each part of a tree."""
    overlay.on_paper = True
    if not len(found):
        return
    bars = np.vstack(found.strokes)
    colours = np.repeat(found.matches.template, list(map(len, found.strokes)))
    zooms, widths = np.array([t.zoom for t in dictionary.templates])[colours], np.ones_like(colours)
    for zoom in np.unique(zooms):
        widths[zooms == zoom] = max(round(np.median(bars[zooms == zoom, 3]) / LENGTH_PER_WIDTH), 1)
    if isinstance(dictionary, Hierarchy):
        pieces = [piece_of_each_stroke(dictionary, t.root) for t in dictionary.templates]
        colours = np.concatenate([pieces[template] for template in found.matches.template])
    ends, shades = bar_ends(*bars.T[:4]), np.rint(bars[:, 4] * SHADES).astype(int)
    # The widest come first, so that coarse templates lie under fine ones.
    pens = np.c_[-widths, shades, colours]
    overlay.lines[:0] = [
        Lines(
            list(ends[(pens == (thinness, shade, colour)).all(1)]),
            faded(template_colour(colour), (shade / SHADES) ** 0.5),
            -thinness,
        )
        for thinness, shade, colour in np.unique(pens[shades > 0], axis=0).tolist()
    ]
