"""Closed level lines that follow an edge all the way round: the mark of one whole object."""

from collections.abc import Iterator

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.search.matches import Matches
from activebasis.search.spacing import pick_apart
from activebasis.strokes.scene import Scene

OCTAVE_SIZES = (14, 64)
"""The lengths, in an octave's own pixels, at which its blur suits an outline."""
LEVELS = 14
ABOVE_NOISE = 1.5
"""Least slope along an outline, in the noise's standard deviations. Noise alone gives 0.4."""


def closed_outlines(scene: Scene, sizes: tuple[float, float], count: int) -> Matches:
    """Return the best-marked level lines of a scene, one for each place and size."""
    rows = []
    for depth in range(int(np.log2(max(sizes[1] / OCTAVE_SIZES[0], 1))) + 1):
        shrink = 2**depth
        low = max(sizes[0] / shrink, OCTAVE_SIZES[0] if depth else 0)
        high = min(sizes[1] / shrink, OCTAVE_SIZES[1])
        octave = scene.octave(depth)
        if low < high and min(octave.shape[:2]) > low / 2:
            blurred = np.atleast_3d(cv2.GaussianBlur(octave, (0, 0), 0.8))
            least = max(ABOVE_NOISE * scene.tones.noise / shrink, 0.005)
            rows += [
                (x * shrink, y * shrink, angle, girth * shrink, aspect, slope)
                for x, y, angle, girth, aspect, slope in level_lines(blurred, low, high)
                if slope > least
            ]
    if not rows:
        return Matches.join([])
    x, y, angle, girth, aspect, slope = np.array(rows).T
    outlines = Matches.at(x, y, angle=angle, scale=girth, aspect=aspect, score=slope)
    # Neighbouring levels and octaves trace the same object again. A part of it may stay.
    kept = np.arange(len(outlines))
    for offset in (0, 0.5):
        band = np.floor(np.log2(girth[kept]) + offset)
        apart = x[kept] + band * (x.max() + sizes[1])
        kept = kept[pick_apart(apart, y[kept], 0.4 * (girth / np.sqrt(aspect))[kept], slope[kept])]
    return outlines[kept[np.argsort(-(slope * girth)[kept], kind="stable")[:count]]]


def level_lines(octave: Array, low: float, high: float) -> Iterator[tuple[float, ...]]:
    """Yield x, y, tilt, girth, aspect and the slope that most of the line has."""
    rows, columns = octave.shape[:2]
    slope = np.sqrt(sum((d**2).sum(2) for d in np.gradient(octave, axis=(0, 1))))
    step = 1 + min(rows, columns) // 150
    sample = octave[::step, ::step]
    spreads = np.ptp(np.percentile(sample, [0.2, 99.8], axis=(0, 1)), axis=0)
    for plane, spread in zip(cv2.split(octave), spreads, strict=True):
        # A faint hue gets few levels, or none.
        count = (
            round(LEVELS * np.sqrt(spread / (spreads.max() + 1e-9)))
            if spread > 0.15 * spreads.max()
            else 0
        )
        ends = (
            np.percentile(plane[::step, ::step], [0.2, 99.8])
            if spread
            else (plane.min(), plane.max())
        )
        for level in np.linspace(*ends, count + 2)[1:-1]:
            lines, _ = cv2.findContours(
                (plane > level).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
            )
            for line in (line for line in lines if 1.5 * low < len(line) < 6 * high):
                left, top, width, height = cv2.boundingRect(line)
                closed = left > 0 and top > 0 and left + width < columns and top + height < rows
                if not closed or not 0.7 * low <= max(width, height) <= high:
                    continue
                (x, y), sides, tilt = cv2.minAreaRect(line)
                area, (width, height) = cv2.contourArea(line), sides
                if (
                    low <= max(width, height)
                    and min(width, height) > max(3, max(width, height) / 10)
                    and area > 0.25 * width * height
                ):
                    along = np.sort(slope[line[:, 0, 1], line[:, 0, 0]])
                    tilt, aspect = (
                        (-tilt, width / height) if width >= height else (90 - tilt, height / width)
                    )
                    yield (
                        x,
                        y,
                        (tilt + 90) % 180 - 90,
                        np.sqrt(width * height),
                        aspect,
                        along[len(along) // 4],
                    )
