"""Estimating the tilt, length and width of the object inside an upright box."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from activebasis.appearance.crops import crop_at
from activebasis.appearance.network import turned_boxes
from activebasis.arrays import Array
from activebasis.counting.level_lines import Line, level_lines
from activebasis.search.correlation import warp
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.patch import grid_points

RADIUS = 20
"""Half the box's side in the picture in which outlines are traced."""
ANGLES = np.arange(0, 180, 45)
"""The turns at which the network measures an object's upright box."""
BOLDER, MOST_SKEW = 1.2, 0.95
"""The network's boxes lean towards squares, so their skew is multiplied by BOLDER; and its cap."""
LEAST_SPAN = 0.9
"""The share of the network's box that an object's outline spans. Its markings have outlines too."""
UPRIGHT = 0.9
"""An object that fills this share of its box is taken to be upright, with the box's sides."""
SNAPS = 0.65
"""The least intersection over union of an outline's box with a rough box, to be its object's."""


def object_extent(
    scene: Scene, x: float, y: float, width: float, height: float
) -> tuple[float, float, float]:
    """Return the width, height and tilt of the object in a box around a centre.

    They are those of the clearest closed outline that fills the network's box, or else the
    network's own, which make a thin object too wide.
    """
    box, (skew, span) = np.array([width, height]), _skew_and_span(scene, x, y, width, height)
    lines, spacing, middle = _lines_near(scene, x, y, width, height)

    def fits(line: Line) -> bool:
        spans = np.multiply(line.box[2:], spacing) / box
        astray = np.abs((line.x, line.y) - middle) * spacing / box
        fills = spans.prod() > (LEAST_SPAN * span) ** 2 and spans.max() < 1.12
        return bool(fills and astray.max() < 0.15)

    if best := max(filter(fits, lines), key=lambda line: line.slope, default=None):
        extent = spacing * best.sides[0], spacing * best.sides[1], best.tilt
    else:
        extent = _ellipse(span * width, span * height, skew)
    return extent if extent[0] * extent[1] < UPRIGHT * width * height else (width, height, 0.0)


def object_in(
    scene: Scene, x: float, y: float, width: float, height: float
) -> tuple[float, float, float, float, float]:
    """Return the x, y, width, height and tilt of the object in a rough box."""
    lines, spacing, middle = _lines_near(scene, x, y, width, height)
    half = np.array([width, height]) / spacing / 2

    def overlap(line: Line) -> float:
        low, sides = np.subtract(line.box[:2], middle) - 0.5, np.array(line.box[2:])
        shared = (np.minimum(low + sides, half) - np.maximum(low, -half)).clip(0).prod()
        return float(shared / (sides.prod() + 4 * half.prod() - shared))

    best = max((n for n in lines if overlap(n) > SNAPS), key=lambda n: n.slope, default=None)
    if best is None:
        return x, y, *_ellipse(width, height, _skew_and_span(scene, x, y, width, height)[0])
    (dx, dy), (length, breadth) = ((best.x, best.y) - middle) * spacing, np.add(best.sides, 1)
    return x + dx, y + dy, length * spacing, breadth * spacing, best.tilt


def _lines_near(
    scene: Scene, x: float, y: float, width: float, height: float
) -> tuple[Iterator[Line], float, Array]:
    """Return the lines in a small picture of a box, its pixels' spacing, and its middle."""
    box, spacing = np.array([width, height]), max(math.sqrt(width * height) / (2 * RADIUS), 0.5)
    columns, rows = sides = (box / spacing * 1.3).astype(int) + 5 | 1
    values, _ = warp(scene, Matches.at([x], [y]), grid_points((rows, columns), spacing), spacing)
    picture = np.atleast_3d(cv2.GaussianBlur(values[0].T.reshape(rows, columns, -1), (0, 0), 1))
    return level_lines(picture, box.max() / spacing / 2, rows + columns), spacing, sides // 2


def _skew_and_span(
    scene: Scene, x: float, y: float, width: float, height: float
) -> tuple[float, float]:
    """Return the correlation of an object's x and y, and the share of its box that it spans.

    An ellipse's squared width is a sinusoid of twice the angle by which it is turned.
    """
    widths = turned_boxes(crop_at(scene, x, y, width, height), ANGLES).T.ravel()
    wave = 2 * np.mean(widths**2 * np.exp(2j * np.radians(np.r_[ANGLES, ANGLES + 90])))
    area = math.sqrt(max(np.mean(widths**2) ** 2 - wave.real**2, 1e-9))
    skew = float(np.clip(-BOLDER * wave.imag / area, -MOST_SKEW, MOST_SKEW))
    return skew, math.sqrt(min(area / (width * height), 1))


def _ellipse(width: float, height: float, skew: float) -> tuple[float, float, float]:
    """Return the length, width and tilt of the ellipse of some skew that fills an upright box."""
    shared = skew * width * height
    squares, axes = np.linalg.eigh([[width**2, shared], [shared, height**2]])
    tilt = (math.degrees(math.atan2(-axes[1, 1], axes[0, 1])) + 90) % 180 - 90
    return math.sqrt(squares[1]), math.sqrt(squares[0]), tilt
