"""Closed level lines (iso-intensity contours), from which an object's extent is estimated."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from activebasis.arrays import Array

LEVELS = 14
"""Thresholds tried on the channel with the widest range."""
LEAST_FILL, MOST_ASPECT = 0.25, 10
"""A line that fills less of its rectangle, or is more elongated, surrounds an edge and no
object."""


class Line(NamedTuple):
    """A closed level line, by the smallest rectangle around it."""

    x: float
    y: float
    tilt: float
    size: float
    aspect: float
    slope: float
    """The lower quartile of the gradient's magnitude along the line."""
    box: tuple[int, int, int, int]
    """Left, top, width and height of the upright box around its pixels."""

    @property
    def sides(self) -> tuple[float, float]:
        """The rectangle's long side, which lies along the tilt, and its short one."""
        return self.size * self.aspect**0.5, self.size / self.aspect**0.5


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
                box = left, top, across, down
                yield Line(x, y, tilt, size, length / width, along[len(along) // 4], box)


def _thresholded(picture: Array) -> Iterator[Array]:
    """Yield where each channel is above each of some levels. A faint hue gets few, or none."""
    step = 1 + min(picture.shape[:2]) // 150
    lows, highs = np.percentile(picture[::step, ::step], [0.01, 99.99], axis=(0, 1))
    shares = (highs - lows) / (np.max(highs - lows) + 1e-9)
    for plane, low, high, share in zip(cv2.split(picture), lows, highs, shares, strict=True):
        count = round(LEVELS * np.sqrt(share)) if share > 0.15 else 0
        yield from (plane > level for level in np.linspace(low, high, count + 2)[1:-1])
