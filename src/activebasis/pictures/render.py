"""An overlay on its image, as pixels or as SVG."""

from collections.abc import Iterator
from html import escape

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.encode import png_url
from activebasis.pictures.marks import Dot, Overlay
from activebasis.pictures.pen import BLACK, FRACTION_BITS, WHITE, Colour, css, draw_lines, write
from activebasis.pictures.tones import to_rgb

RIM = 0.25
"""The dark rim of a dot over its radius, and that of text over half its height."""


def paint_overlay(pixels: Array, overlay: Overlay) -> Array:
    """Return (rows, columns, 3) uint8: the image with the shapes, above any strip."""
    picture = np.full((*pixels.shape[:2], 3), 255, np.uint8) if overlay.on_paper else to_rgb(pixels)
    if overlay.strip:
        picture = np.pad(picture, ((0, overlay.strip), (0, 0), (0, 0)))
    on_image = picture[: len(pixels)]
    for one in overlay.lines:
        if not overlay.on_paper:
            draw_lines(on_image, one.lines, BLACK, one.width + 1 + one.width // 2)
        draw_lines(on_image, one.lines, one.colour, one.width)
    for dot in overlay.dots:
        _disc(picture, dot, dot.radius + _rim(dot.radius), BLACK)
        _disc(picture, dot, dot.radius, dot.colour)
    for text in overlay.texts:
        anchor, rim = "mm" if text.centred else "lm", round(_rim(text.size / 2))
        write(picture, text.text, (text.x + 0.5, text.y + 0.5), WHITE, text.size, anchor, rim)
    if overlay.bar:
        left, top, length, thickness = map(round, overlay.bar)
        picture[top : top + thickness, left : left + length] = WHITE
    return picture


def overlay_svg(pixels: Array, overlay: Overlay) -> str:
    """Return an SVG document that holds the image, with shapes and text that can be edited."""
    return "\n".join(_elements(pixels, overlay)) + "\n"


def _rim(radius: float) -> float:
    return max(RIM * radius, 1)


def _disc(picture: Array, dot: Dot, radius: float, colour: Colour) -> None:
    x, y, fixed = (round(value * 2**FRACTION_BITS) for value in (dot.x, dot.y, radius))
    cv2.circle(picture, (x, y), fixed, colour, cv2.FILLED, cv2.LINE_AA, FRACTION_BITS)


def _elements(pixels: Array, overlay: Overlay) -> Iterator[str]:
    rows, columns = pixels.shape[:2]
    height = rows + overlay.strip
    yield (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{columns}" height="{height}" viewBox="0 0 {columns} {height}">'
    )
    yield f'<rect width="{columns}" height="{height}"/>'
    if overlay.on_paper:
        yield f'<rect width="{columns}" height="{rows}" fill="#fff"/>'
    else:
        yield f'<image width="{columns}" height="{rows}" xlink:href="{png_url(to_rgb(pixels))}"/>'
    if overlay.bar:
        left, top, length, thickness = overlay.bar
        yield f'<rect x="{left}" y="{top}" width="{length:.2f}" height="{thickness}" fill="#fff"/>'
    # Detections are measured from the first pixel's centre.
    yield '<g transform="translate(.5 .5)" stroke="#000" stroke-linejoin="round" '
    yield '   stroke-linecap="round" font-family="sans-serif">'
    for one in overlay.lines:
        path = "".join("M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in line) for line in one.lines)
        rims = [] if overlay.on_paper else [(BLACK, 2.2 * one.width)]
        for colour, width in (*rims, (one.colour, 1.2 * one.width)):
            yield f'<path d="{path}" fill="none" stroke="{css(colour)}" stroke-width="{width:g}"/>'
    for dot in overlay.dots:
        rim = _rim(dot.radius)
        place = f'cx="{dot.x:.2f}" cy="{dot.y:.2f}" r="{dot.radius + rim / 2:.2f}"'
        yield f'<circle {place} fill="{css(dot.colour)}" stroke-width="{rim:.2f}"/>'
    for text in overlay.texts:
        place = f'x="{text.x:.2f}" y="{text.y + 0.35 * text.size:.2f}" font-size="{text.size}"'
        style = f'fill="#fff" paint-order="stroke" stroke-width="{2 * _rim(text.size / 2):g}"'
        anchor = "middle" if text.centred else "start"
        yield f'<text {place} {style} text-anchor="{anchor}">{escape(text.text, False)}</text>'
    yield "</g>\n</svg>"
