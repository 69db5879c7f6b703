"""Estimating the tilt, length and width of the object inside an upright box."""

import math
from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.counting.level_lines import Line, level_lines
from activebasis.maps.layer import pose_matrices
from activebasis.search.correlation import warp
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.patch import grid_points

RADIUS = 20
"""Half the box's side in the square picture on which the ellipses are tried."""
SKEWS = np.r_[0, np.arange(0.14, 0.95, 0.1), -np.arange(0.14, 0.95, 0.1)]
UPRIGHT = 0.9
"""An object that fills this share of its box is taken to be upright, with the box's sides."""
THINNESS_COST = 0.3
"""Penalty for each unit of skew, since a thin ellipse can follow any single edge."""
SNAPS = 0.65
"""The least intersection over union of an outline's box with a rough box, to be its object's."""
LOOSE = 0.8
"""The share of a loosely drawn box that its object spans. An ellipse this small is penalised by the
same factor, since markings inside an object have edges too."""


def object_extent(
    scene: Scene, x: float, y: float, width: float, height: float
) -> tuple[float, float, float]:
    """Return the width, height and tilt of the object in a box around a centre."""
    traced = _traced_extent(scene, x, y, width, height)
    if traced is None:
        return _ellipse_extent(scene, x, y, width, height)
    return traced if traced[0] * traced[1] < UPRIGHT * width * height else (width, height, 0.0)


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
        return x, y, *_ellipse_extent(scene, x, y, width, height)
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


def _traced_extent(
    scene: Scene, x: float, y: float, width: float, height: float
) -> tuple[float, float, float] | None:
    """Return the extent of the clearest closed outline that fills the box, if there is one."""
    lines, spacing, middle = _lines_near(scene, x, y, width, height)
    box = np.array([width, height])

    def fills_box(line: Line) -> bool:
        spans = np.abs(pose_matrices(line.tilt)[0]) * line.sides * spacing
        astray = np.abs((line.x, line.y) - middle) * spacing
        # An object's upright box lies between those of its ellipse and of its rectangle.
        fits = (np.hypot(*spans.T) < 1.1 * box) & (spans.sum(1) > 0.88 * box)
        return bool((fits & (astray < 0.15 * box)).all())

    best = max(filter(fills_box, lines), key=lambda line: line.slope, default=None)
    return best and (spacing * best.sides[0], spacing * best.sides[1], best.tilt)


def _ellipse_extent(
    scene: Scene, x: float, y: float, width: float, height: float
) -> tuple[float, float, float]:
    """Return the extent of the ellipse that best follows the edge, which need not be closed.

    The ellipses that touch all four sides of a box differ only in their skew.
    """
    side, size = 3 * RADIUS + 1, math.sqrt(width * height)
    box = Matches.at([x], [y], aspect=width / height)
    spacing = size / (2 * RADIUS)
    values, _ = warp(scene, box, grid_points((side, side), spacing), spacing)
    planes = np.array([cv2.GaussianBlur(v.reshape(side, side), (0, 0), 1.5) for v in values[0]])
    dy, dx = np.gradient(planes, axis=(1, 2))
    turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    circle = np.c_[np.cos(turn), np.sin(turn)]

    def edge_along(skew: float, span: float) -> float:
        shear = np.linalg.cholesky([[1, skew], [skew, 1]])
        normal = circle @ np.linalg.inv(shear)
        rims = np.multiply.outer([0.85, 0.95, 1.05], span * circle @ shear.T)
        column, row = np.rint(side // 2 + RADIUS * rims).astype(int).transpose(2, 0, 1)
        across = dx[:, row, column] * normal[:, 0] + dy[:, row, column] * normal[:, 1]
        length = np.linalg.norm(normal, axis=1)
        strength = np.linalg.norm(across, axis=0).max(0) / length
        # The root favours an edge all the way round over a strong one in places.
        edge = np.average(np.sqrt(strength), weights=length) ** 2
        return float(edge * (1 - THINNESS_COST * abs(skew)) * span)

    skew, span = max(product(SKEWS, (1, LOOSE)), key=lambda ellipse: edge_along(*ellipse))
    width, height, size = span * width, span * height, span * size
    if not skew:
        return width, height, 0.0
    squares, axes = np.linalg.eigh([[width**2, skew * size**2], [skew * size**2, height**2]])
    tilt = (math.degrees(math.atan2(-axes[1, 1], axes[0, 1])) + 90) % 180 - 90
    return math.sqrt(squares[1]), math.sqrt(squares[0]), tilt
