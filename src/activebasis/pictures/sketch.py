"""Templates drawn as the papers draw them: a bar for each stroke."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.marks import Lines, Overlay
from activebasis.pictures.pen import bar_ends, faded, template_colour, write
from activebasis.pictures.render import overlay_svg, paint_overlay
from activebasis.settings import StrokeSettings
from activebasis.strokes.gabor import stroke_bars
from activebasis.templates.sketch import Sketch
from activebasis.templates.template import Dictionary

SIDE = 200
"""Pixels along a side of one template's picture."""
MARGIN = 12
CAPTION = 24
"""Rows under each template of a dictionary, for its number and kind."""
COLUMNS = 6
FAINTEST = 0.25
"""Opacity of a stroke with no weight, so that it can still be seen."""


def draw_template(dictionary: Dictionary, index: int) -> Array:
    """Return (SIDE, SIDE, 3) uint8: one template in its colour, heavier strokes stronger."""
    return draw_strokes(dictionary.templates[index].strokes, dictionary.settings.strokes, index)


def draw_strokes(strokes: Sketch, settings: StrokeSettings, index: int, reach: float = 0) -> Array:
    """Draw a sketch in a template's colour, with room for strokes as far out as `reach`."""
    overlay = Overlay(_bars(strokes, settings, index, reach), on_paper=True)
    return paint_overlay(np.empty((SIDE, SIDE)), overlay)


def dictionary_svg(dictionary: Dictionary) -> str:
    """Return every template in rows, as an SVG document."""
    overlay, count = Overlay(on_paper=True), max(len(dictionary.templates), 1)
    for index, template in enumerate(dictionary.templates):
        corner = SIDE * np.array(divmod(index, COLUMNS))[::-1]
        bars = _bars(template.strokes, dictionary.settings.strokes, index)
        overlay.lines += [replace(bar, lines=[bar.lines[0] + corner]) for bar in bars]
    return overlay_svg(np.empty((SIDE * -(-count // COLUMNS), SIDE * min(count, COLUMNS))), overlay)


def _bars(strokes: Sketch, settings: StrokeSettings, index: int, reach: float = 0) -> list[Lines]:
    """Return each stroke as a line that fits a square of `SIDE`, the faintest first."""
    angle, length = stroke_bars(strokes.channel, settings)
    ends = bar_ends(strokes.dx, strokes.dy, angle, length)
    ends = ends * ((SIDE / 2 - MARGIN) / max(np.abs(ends).max(), reach + length.max() / 2))
    ends += (SIDE - 1) / 2
    weight = np.abs(strokes.weight)
    opacity = FAINTEST + (1 - FAINTEST) * weight / (weight.max() or 1)
    return [
        Lines([ends[i]], faded(template_colour(index), opacity[i]), 3) for i in np.argsort(opacity)
    ]


def draw_dictionary(dictionary: Dictionary) -> Array:
    """Return every template in rows, each above its number and kind."""
    tiles = [
        captioned(draw_template(dictionary, index), f"{index}: {template.kind}")
        for index, template in enumerate(dictionary.templates)
    ] or [captioned(np.full((SIDE, SIDE, 3), 255, np.uint8), "no templates")]
    return stacked([np.hstack(tiles[i : i + COLUMNS]) for i in range(0, len(tiles), COLUMNS)])


def stacked(pictures: Sequence[Array]) -> Array:
    """Return pictures one above the other, the narrower ones filled out with white."""
    width = max(picture.shape[1] for picture in pictures)
    spare = (((0, 0), (0, width - picture.shape[1]), (0, 0)) for picture in pictures)
    return np.vstack(
        [np.pad(p, s, constant_values=255) for p, s in zip(pictures, spare, strict=True)]
    )


def captioned(picture: Array, text: str) -> Array:
    """Return a picture above a line of text."""
    tile = np.pad(picture, ((0, CAPTION), (0, 0), (0, 0)), constant_values=255)
    write(tile, text, (MARGIN, len(picture) + CAPTION // 2))
    return tile
