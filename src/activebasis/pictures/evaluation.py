"""Pictures of how a model did: its counts against the true ones, and its mistakes."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.pen import Colour, draw_lines, template_colour, write
from activebasis.pictures.tones import to_rgb

BLACK, WHITE, GRID, AXIS = (0, 0, 0), (255, 255, 255), (228, 228, 228), (120, 120, 120)
BAND, CLOSE = (238, 244, 238), 0.1
"""The plot shades the counts that are within this share of the truth."""
SIDE, MARGIN, LINE, LETTER = 420, 60, 22, 10
"""In pixels: the plot's square, the space around it, a line of text, and a letter at most."""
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
    parts = [picture, cv2.resize(legend, None, fx=zoom, fy=zoom)]
    columns = max(part.shape[1] for part in parts)
    margins = [((0, 0), (0, columns - part.shape[1]), (0, 0)) for part in parts]
    return np.vstack(
        [np.pad(p, m, constant_values=255) for p, m in zip(parts, margins, strict=True)]
    )


def _mark(picture: Array, outcome: str, circles: Array, width: int) -> None:
    """Draw marks with a black edge, so that they show on any ground."""
    shape, colour = MARKS[outcome]
    lines = [line * radius + (x, y) for x, y, radius in circles for line in shape]
    width += outcome == "right"  # Fills the small ring.
    draw_lines(picture, lines, BLACK, width + 2)
    draw_lines(picture, lines, colour, width)


def draw_counts(counts: Mapping[str, Array]) -> Array:
    """Return an RGB plot with a dot for each row of true and found count, a colour a kind."""
    most = max(int(rows.max()) for rows in counts.values())
    step = _tick_step(most)
    top = (most // step + 1) * step
    names = [name[:LONGEST_NAME] for name in counts]
    legend = LINE + LETTER * max(map(len, [*names, "within 10%"]))
    rows = max(SIDE + 2 * MARGIN, MARGIN + LINE * (len(names) + 2))
    picture = np.full((rows, MARGIN + SIDE + LINE + legend, 3), WHITE, np.uint8)

    def at(*points: tuple[float, float]) -> Array:
        placed = np.array(points) * (1, -1) * SIDE / top + np.array([MARGIN, MARGIN + SIDE])
        return np.asarray(np.rint(placed), np.int32)

    cv2.fillPoly(
        picture, [at((0, 0), (top, top * (1 - CLOSE)), (top, top), (top / (1 + CLOSE), top))], BAND
    )
    for tick in range(0, top + 1, step):
        draw_lines(picture, [at((tick, 0), (tick, top)), at((0, tick), (top, tick))], GRID, 1)
        (x, bottom), (left, y) = at((tick, 0), (0, tick)).tolist()
        write(picture, str(tick), (x - LETTER * len(str(tick)) // 2, bottom + LINE))
        write(picture, str(tick), (left - LETTER * len(str(tick)) - 6, y + 5))
    draw_lines(picture, [at((0, top), (0, 0), (top, 0)), at((0, 0), (top, top))], AXIS, 1)
    write(picture, "true count", (MARGIN + SIDE // 2 - 4 * LETTER, MARGIN + SIDE + 2 * LINE + 2))
    write(picture, "found count", (MARGIN - 4 * LETTER, MARGIN - LINE))

    left = MARGIN + SIDE + LINE
    for number, (name, pairs) in enumerate(zip(names, counts.values(), strict=True)):
        y = MARGIN + LINE * number
        radius = 4 + 2 * min(len(names) - 1 - number, 2)  # A dot shows round the next kind's.
        for centre in [*at(*pairs).tolist(), (left, y)]:
            cv2.circle(picture, centre, radius + 1, WHITE, cv2.FILLED, cv2.LINE_AA)
            cv2.circle(picture, centre, radius, template_colour(number), cv2.FILLED, cv2.LINE_AA)
        write(picture, name, (left + 14, y + 5))
    y = MARGIN + LINE * len(names)
    cv2.rectangle(picture, (left - 7, y - 7), (left + 7, y + 7), BAND, cv2.FILLED)
    write(picture, f"within {CLOSE:.0%}", (left + 14, y + 5))
    return picture


def _tick_step(most: int) -> int:
    """Return 1, 2 or 5 times a power of ten, for at most seven ticks up to a count."""
    power = 10 ** int(math.log10(max(most / 6, 1)))
    return int(next(power * factor for factor in (1, 2, 5, 10) if 6 * power * factor >= most))
