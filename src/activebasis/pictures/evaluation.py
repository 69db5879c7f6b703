"""Pictures of how a model did: its counts against the true ones, and its mistakes."""

from collections.abc import Mapping

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.names import printable
from activebasis.pictures.pen import BLACK, WHITE, Colour, css, draw_lines, template_colour, write
from activebasis.pictures.plots import DPI, pixels_of, plotting
from activebasis.pictures.sketch import stacked
from activebasis.pictures.tones import to_rgb

BAND, CLOSE = "#e4f0e4", 0.1
"""The plot shades the counts that are within this share of the truth."""
PLOT_ROWS, PLOT_COLUMNS = 520, 760
LINE, LETTER = 22, 10
"""In pixels: a line of text, and a letter at most."""
LONGEST_NAME = 24
RADIUS_PER_WIDTH = 10
"""Marks are drawn one pixel wide for this many pixels of the usual object's radius."""

_TURN = np.linspace(0, 2 * np.pi, 33)
RING = np.c_[np.cos(_TURN), np.sin(_TURN)][None]
CROSS = np.array([[[-1, -1], [1, 1]], [[-1, 1], [1, -1]]])
MARKS: dict[str, tuple[Array, Colour]] = {
    "right": (0.08 * RING, (0, 200, 110)),
    "missed": (0.6 * RING, (0, 168, 255)),
    "false": (0.5 * CROSS, (255, 106, 0)),
}
"""Each outcome differs in shape as well as in colour, and is small enough for a crowd."""


def draw_mistakes(
    pixels: Array, circles: Array, outcomes: Array, labelled: Array | None = None
) -> Array:
    """Return an image as RGB, with a mark on each row of x, y and radius, and a legend below."""
    picture = to_rgb(pixels)
    if labelled is not None:
        picture[~labelled] //= 3
    width = max(round(np.median(circles[:, 2]) / RADIUS_PER_WIDTH), 1) if len(circles) else 1
    for outcome in MARKS:
        _mark(picture, outcome, circles[outcomes == outcome], width)
    texts = {outcome: f"{np.sum(outcomes == outcome)} {outcome}" for outcome in MARKS}
    step = LINE + LETTER * max(map(len, texts.values())) + 8
    legend = np.full((LINE + 6, step * len(texts), 3), WHITE, np.uint8)
    for number, (outcome, text) in enumerate(texts.items()):
        _mark(legend, outcome, np.array([[number * step + 13, 14, 12]]), 2)
        write(legend, text, (number * step + LINE + 4, 19))
    zoom = max(picture.shape[1] // (2 * legend.shape[1]), 1)  # Legible when the whole is in view.
    return stacked([picture, cv2.resize(legend, None, fx=zoom, fy=zoom)])


def _mark(picture: Array, outcome: str, circles: Array, width: int) -> None:
    """Draw marks with a black edge, so that they show on any background."""
    shape, colour = MARKS[outcome]
    lines = [line * radius + (x, y) for x, y, radius in circles for line in shape]
    width += outcome == "right"  # Fills the small ring.
    draw_lines(picture, lines, BLACK, width + 2)
    draw_lines(picture, lines, colour, width)


def draw_counts(counts: Mapping[str, Array]) -> Array:
    """Return an RGB plot with a dot for each row of true and found count, a colour a kind."""
    top = 1.05 * max(int(rows.max()) for rows in counts.values()) + 1
    rows = max(PLOT_ROWS, LINE * (len(counts) + 2))
    with plotting(PLOT_COLUMNS / DPI, rows / DPI) as figure:
        axes = figure.add_subplot(xlabel="true count", ylabel="found count", aspect=1)
        band = axes.fill_between([0, top], [0, top * (1 - CLOSE)], [0, top * (1 + CLOSE)], fc=BAND)
        axes.axline((0, 0), slope=1, color="gray", lw=1)
        dots = []
        for number, pairs in enumerate(counts.values()):
            size = 7 + 3 * min(len(counts) - 1 - number, 2)  # A dot shows round the next kind's.
            colour = css(template_colour(number))
            dots += axes.plot(*pairs.T, "o", color=colour, ms=size, mec="white", clip_on=False)
        axes.set(xlim=(0, top), ylim=(0, top))
        axes.locator_params(integer=True)
        names = [*(printable(name[:LONGEST_NAME]) for name in counts), f"within {CLOSE:.0%}"]
        figure.legend([*dots, band], names, loc="outside right upper", frameon=False)
        return pixels_of(figure)
