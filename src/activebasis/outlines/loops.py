"""Loops of points x + iy, and the tones along their normals."""

import numpy as np

from activebasis.arrays import Array, bare_kernel

POINTS = 96
"""Points of an outline: enough for a leaf's lobes."""
AROUND = (np.arange(POINTS) + np.arange(-2, 3)[:, None]) % POINTS
"""(5, point): the two points before each, itself and the two after."""


def signed_area(loop: Array) -> float:
    """Return the area inside a loop, which is negative if it runs the other way."""
    return float((np.vdot(loop[:-1], loop[1:]) + loop[-1].conjugate() * loop[0]).imag / 2)


def evenly(loop: Array) -> tuple[Array, Array, float]:
    """Return evenly spaced points on a loop, its outward normals there, and their spacing."""
    closed = np.concatenate((loop[-1:], loop))
    walked = np.zeros(len(closed))
    np.abs(loop - closed[:-1]).cumsum(out=walked[1:])
    spacing = float(walked[-1]) / POINTS
    points = np.interp(AROUND[2] * spacing, walked, closed)
    along = points[AROUND[4]] - points[AROUND[0]]
    return points, smooth(along * (-1j / (np.abs(along) + 1e-12))), spacing


def smooth(values: Array) -> Array:
    """Return a value for each of a loop's points, mixed with those of its two neighbours."""
    smoothed: Array = 0.25 * (values[AROUND[1]] + values[AROUND[3]]) + 0.5 * values
    return smoothed


def tones_at(plane: Array, points: Array, normals: Array, offsets: Array) -> Array:
    """Return (point, offset): a plane's tones at some multiples of each point's normal from it.

    The plane is read as a quadratic B-spline, whose slope has no steps at the pixels.
    """
    tones = np.empty((len(points), len(offsets)))
    _tones(plane, points, normals, offsets, tones)
    return tones


@bare_kernel
def _tones(plane: Array, points: Array, normals: Array, offsets: Array, tones: Array) -> None:
    bottom, right = plane.shape[0] - 1, plane.shape[1] - 1
    for point in range(len(points)):
        for place in range(len(offsets)):
            x = points[point].real + normals[point].real * offsets[place]
            y = points[point].imag + normals[point].imag * offsets[place]
            column, row, u, v = int(np.rint(x)), int(np.rint(y)), x - np.rint(x), y - np.rint(y)
            across = (0.5 - u) * (0.5 - u) / 2, 0.75 - u * u, (0.5 + u) * (0.5 + u) / 2
            down = (0.5 - v) * (0.5 - v) / 2, 0.75 - v * v, (0.5 + v) * (0.5 + v) / 2
            tone = 0.0
            for i in range(3):
                line, own = np.uint64(min(max(row + i - 1, 0), bottom)), 0.0
                for j in range(3):
                    own += across[j] * plane[line, np.uint64(min(max(column + j - 1, 0), right))]
                tone += down[i] * own
            tones[point, place] = tone
