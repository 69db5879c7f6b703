"""What an overlay shows, as shapes that can be painted or written as SVG."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from activebasis.arrays import Array
from activebasis.exact.inspection import inspections_of
from activebasis.names import printable
from activebasis.pictures.pen import Colour, bar_ends, template_colour
from activebasis.search.found import Found
from activebasis.templates.template import Dictionary
from activebasis.units import PixelSize

SIZE_PER_WIDTH = 50
"""Lines are one pixel wide for this many pixels of the object's shorter side."""
DOT = 0.13
"""A dot's radius over the object's shorter side."""
LEAST_TEXT = 11
LETTER = 0.62
"""Room for a letter over the text's height; twice that for one of the East Asian scripts."""
LONGEST_NAME = 40
EDGE = (255, 255, 255)
MISSING, EXTRA = (255, 0, 70), (255, 230, 0)
"""Red and yellow, which also differ in lightness, and from the orange of the first kind."""
PATCH = (0, 230, 255)


@dataclass(frozen=True, eq=False)
class Lines:
    """Open lines of one colour, each (points, 2) of x, y."""

    lines: Sequence[Array]
    colour: Colour
    width: int


@dataclass(frozen=True)
class Dot:
    """A disc."""

    x: float
    y: float
    radius: float
    colour: Colour


@dataclass(frozen=True)
class Text:
    """White text, placed by the middle of its left end or, if centred, of the whole."""

    x: float
    y: float
    text: str
    size: int
    centred: bool = False


@dataclass(eq=False)
class Overlay:
    """Shapes in an image's pixels. Each is drawn with a dark rim, to show on any image."""

    lines: list[Lines] = field(default_factory=list)
    dots: list[Dot] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    strip: int = 0
    """Rows added under the image for the legend and the scale bar, so that they hide nothing."""
    bar: tuple[float, float, float, float] | None = None
    """The scale bar's left, top, length and thickness, from the image's corner."""
    on_paper: bool = False
    """Whether the shapes are drawn on white in place of the image, and so without rims."""


def kind_colours(dictionary: Dictionary) -> dict[str, Colour]:
    """Return a colour for each kind: that of its first template in the report."""
    kinds = [template.kind for template in dictionary.templates]
    return {kind: template_colour(kinds.index(kind)) for kind in dictionary.kinds}


def mark_objects(
    found: Found, colours: Sequence[Colour], outlines: Sequence[Array], marks: Collection[str]
) -> Overlay:
    """Return the marks of each object in its colour, with the best on top."""
    overlay, sides = Overlay(), np.minimum(found.width, found.height)
    usual = float(np.median(sides)) if len(found) else 0
    size = max(round(usual / 3), LEAST_TEXT)
    for row in reversed(range(len(found))):
        x, y, colour = float(found.matches.x[row]), float(found.matches.y[row]), colours[row]
        lines = list(bar_ends(*found.strokes[row].T[:4])) if "strokes" in marks else []
        if "outlines" in marks:
            lines.append(np.vstack([outlines[row], outlines[row][:1]]))
        if lines:
            # A large object's strokes may be short, so their length limits the line's width.
            side = sides[row] if "outlines" in marks else 7 * found.strokes[row][:, 3].max()
            overlay.lines.append(Lines(lines, colour, _line_width(min(side, sides[row]))))
        radius = max(DOT * float(sides[row]), 1.5)
        if "dots" in marks:
            overlay.dots.append(Dot(x, y, radius, colour))
        if "numbers" in marks:
            beside = "dots" in marks
            overlay.texts.append(Text(x + (radius + 2) * beside, y, str(row + 1), size, not beside))
    return overlay


def _line_width(side: float) -> int:
    return max(round(side / SIZE_PER_WIDTH), 1)


def add_regions(
    overlay: Overlay, regions: Mapping[str, Sequence[Array]], shape: tuple[int, int]
) -> None:
    """Draw each region's edges, which are measured from the corner; and name them, if several."""
    for name, rings in regions.items():
        overlay.lines.append(Lines([ring - 0.5 for ring in rings], EDGE, 1 + max(shape) // 1000))
        if len(regions) > 1:
            size, (x, y) = _text_size(shape), rings[0][rings[0].sum(1).argmin()]
            overlay.texts.append(Text(max(x, 0), max(y, size / 2), printable(name), size))


def add_defects(overlay: Overlay, found: Found) -> None:
    """Draw the missing and the extra edges, a short line for each point, and around patches."""
    for one, side in zip(inspections_of(found), np.minimum(found.width, found.height), strict=True):
        if loops := [np.vstack([loop, loop[:1]]) for loop in one.patches]:
            overlay.lines.append(Lines(loops, PATCH, _line_width(side)))
        for edges, colour in ((one.missing, MISSING), (one.extra, EXTRA)):
            points, along = edges[:, :2], edges[:, [3, 2]] * (-0.7, 0.7) * one.spacing
            lines = list(np.stack([points - along, points + along], 1))
            if lines:
                overlay.lines.append(Lines(lines, colour, _line_width(side)))


def add_legend(
    overlay: Overlay, kinds: Mapping[str, tuple[Colour, int]], shape: tuple[int, int]
) -> None:
    """List each kind with its colour and count, in as many rows of the strip as that takes."""
    (rows, columns), size, left = shape, _text_size(shape), math.inf
    for kind, (colour, count) in kinds.items():
        name = printable(kind)
        text = f"{name[:LONGEST_NAME]}{'...' * (len(name) > LONGEST_NAME)}: {count:,}"
        room = size * (2.5 + LETTER * sum(1 + (letter >= "\u2e80") for letter in text))
        if left + room > columns:
            overlay.strip, left = overlay.strip + 2 * size, size / 2
        y = rows + overlay.strip - size
        overlay.dots.append(Dot(left + size / 2, y, 0.4 * size, colour))
        overlay.texts.append(Text(left + 1.3 * size, y, text, size))
        left += room


def add_scale_bar(overlay: Overlay, pixel: PixelSize | None, shape: tuple[int, int]) -> None:
    """Add a bar of a round length, up to a quarter of the image's width; in pixels, if no size."""
    (rows, columns), size = shape, _text_size(shape)
    side, unit = (pixel.length, pixel.unit.replace("um", "µm")) if pixel else (1.0, "px")
    most = side * columns / 4
    power = 10.0 ** math.floor(math.log10(most))
    length = max((step * power for step in (2, 5) if step * power <= most), default=power)
    overlay.strip += 2 * size
    left, y, thickness = size // 2, rows + overlay.strip - size, size // 3
    overlay.bar = left, y - thickness // 2, length / side, thickness
    overlay.texts.append(Text(left + length / side + size / 2, y, f"{length:g} {unit}", size))


def _text_size(shape: tuple[int, int]) -> int:
    return max(shape[1] // 45, LEAST_TEXT)
