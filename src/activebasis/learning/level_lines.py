"""Closed level lines that follow an edge all the way round: the mark of one whole object."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.search.matches import Matches
from activebasis.search.spacing import pick_apart
from activebasis.strokes.scene import Scene
from activebasis.templates.patch import ring_points

OCTAVE_SIZES = (14, 64)
"""The lengths, in an octave's own pixels, at which its blur suits an outline."""
LEVELS = 14
LEAST_FILL, MOST_ASPECT = 0.25, 10
"""A line that encloses less of its rectangle, or a thinner one, goes round a stroke."""
ABOVE_NOISE = 0.5
"""Least slope along an outline, in the noise's standard deviations. Noise alone gives 0.4."""


class Line(NamedTuple):
    """A closed level line, by the smallest rectangle around it."""

    x: float
    y: float
    tilt: float
    size: float
    aspect: float
    slope: float
    """The slope across it that three quarters of it have."""
    fill: float
    """The share of the rectangle that it encloses."""

    @property
    def sides(self) -> tuple[float, float]:
        """The rectangle's long side, which lies along the tilt, and its short one."""
        return self.size * self.aspect**0.5, self.size / self.aspect**0.5

    def scaled(self, factor: float, origin: int = 0) -> "Line":
        """Return the line in other pixels, measured from (origin, origin)."""
        x, y = (self.x - origin) * factor, (self.y - origin) * factor
        return self._replace(x=x, y=y, size=self.size * factor)


Tracer = Callable[[Array, float, float], Iterator[Line]]
"""`level_lines`, `figure_lines` or `inscribed_circles`."""


def closed_outlines(scene: Scene, trace: Tracer, sizes: tuple[float, float], count: int) -> Matches:
    """Return the best-marked lines of a scene, one for each place and size."""
    rows = []
    for depth in range(int(np.log2(max(sizes[1] / OCTAVE_SIZES[0], 1))) + 1):
        shrink = 2**depth
        low = max(sizes[0] / shrink, OCTAVE_SIZES[0] if depth else 0)
        high = min(sizes[1] / shrink, OCTAVE_SIZES[1])
        octave = scene.octave(depth)
        if low < high and min(octave.shape[:2]) > low / 2:
            blurred = np.atleast_3d(cv2.GaussianBlur(octave, (0, 0), 0.8))
            least = max(ABOVE_NOISE * scene.tones.noise / shrink, 0.005)
            lines = trace(blurred, low, high)
            rows += [line.scaled(shrink) for line in lines if line.slope > least]
    if not rows:
        return Matches.join([])
    x, y, angle, size, aspect, slope, _ = np.array(rows).T
    outlines = Matches.at(x, y, angle=angle, scale=size, aspect=aspect, score=slope)
    # Neighbouring levels and octaves trace the same object again. A part of it may stay.
    kept = np.arange(len(outlines))
    for offset in (0, 0.5):
        band = np.floor(np.log2(size[kept]) + offset)
        apart = x[kept] + band * (x.max() + sizes[1])
        kept = kept[pick_apart(apart, y[kept], 0.4 * (size / np.sqrt(aspect))[kept], slope[kept])]
    return outlines[kept[np.argsort(-(slope * size)[kept], kind="stable")[:count]]]


def level_lines(picture: Array, low: float, high: float) -> Iterator[Line]:
    """Yield the closed lines of a picture (row, column, channel) whose length is in a range."""
    rows, columns = picture.shape[:2]
    slope = np.sqrt(sum((d**2).sum(2) for d in np.gradient(picture, axis=(0, 1))))
    for above in _thresholded(picture):
        lines, _ = cv2.findContours(above.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        for line in (line for line in lines if 1.5 * low < len(line) < 6 * high):
            left, top, across, down = cv2.boundingRect(line)
            closed = left > 0 and top > 0 and left + across < columns and top + down < rows
            if not closed or not 0.7 * low <= max(across, down) <= high:
                continue
            (x, y), sides, turn = cv2.minAreaRect(line)
            width, length = sorted(sides)
            fill = cv2.contourArea(line) / max(width * length, 1)
            if fill > LEAST_FILL and length >= low and width > max(3, length / MOST_ASPECT):
                tilt = (90 * (sides[0] >= sides[1]) - turn) % 180 - 90
                along = np.sort(slope[line[:, 0, 1], line[:, 0, 0]])
                size = np.sqrt(width * length)
                yield Line(x, y, tilt, size, length / width, along[len(along) // 4], fill)


def figure_lines(picture: Array, low: float, high: float) -> Iterator[Line]:
    """Yield the level lines of a picture, and those of its distance from the ground's colour.

    Only the latter go round an object that is partly lighter and partly darker than its ground.
    """
    yield from level_lines(picture, low, high)
    step = max(int(high / 12), 1)
    coarse = (100 * picture[::step, ::step] + 128.5).clip(0, 255).astype(np.uint8)
    ground = cv2.resize(cv2.medianBlur(coarse, 31), picture.shape[1::-1])
    distance = np.linalg.norm(picture - (np.atleast_3d(ground) - np.float32(128)) / 100, axis=2)
    # Where light meets dark, the tone passes through that of the ground.
    closed = cv2.morphologyEx(distance, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    yield from level_lines(closed[..., None], low, high)


def inscribed_circles(picture: Array, low: float, high: float) -> Iterator[Line]:
    """Yield the widest circles that fit within level lines, if their diameter is in a range.

    Round objects that touch have no closed line of their own: only their heap and its gaps have.
    """
    circle, least = ring_points(np.ones(1), 32), max(low, OCTAVE_SIZES[0]) / 2
    slopes = np.moveaxis(np.gradient(picture, axis=(1, 0)), 0, -1)
    for above in islice(_thresholded(picture), 0, None, 2):
        for side in (above, ~above):
            framed = np.pad(side, 1).view(np.uint8)
            depth = cv2.distanceTransform(framed, cv2.DIST_L2, 5)[1:-1, 1:-1]
            deepest = depth == cv2.dilate(depth, np.ones((9, 9), np.uint8))
            y, x = np.nonzero(deepest & (depth > least) & (depth < high / 2))
            centres, radii = np.c_[x, y], depth[y, x] - 1
            columns, rows = np.rint(centres[:, None] + np.multiply.outer(radii, circle)).T
            outward = np.einsum(
                "pmcd,pd->pmc", slopes[rows.astype(int), columns.astype(int)], circle
            )
            # An edge steps the same way all round, which a ramp of light does not.
            way = outward.sum(0) / (np.linalg.norm(outward.sum(0), axis=1, keepdims=True) + 1e-9)
            along = np.sort((outward * way).sum(2), axis=0)[len(circle) // 4]
            for centre, radius, slope in zip(centres.tolist(), radii, along, strict=True):
                yield Line(centre[0], centre[1], 0, 2 * radius + 1, 1, slope, np.pi / 4)


def _thresholded(picture: Array) -> Iterator[Array]:
    """Yield where each channel is above each of some levels. A faint hue gets few, or none."""
    step = 1 + min(picture.shape[:2]) // 150
    lows, highs = np.percentile(picture[::step, ::step], [0.01, 99.99], axis=(0, 1))
    shares = (highs - lows) / (np.max(highs - lows) + 1e-9)
    for plane, low, high, share in zip(cv2.split(picture), lows, highs, shares, strict=True):
        count = round(LEVELS * np.sqrt(share)) if share > 0.15 else 0
        yield from (plane > level for level in np.linspace(low, high, count + 2)[1:-1])
