"""Loops of points x + iy, and the tones along their normals. Arrays of loops are (loop, point)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from activebasis.arrays import Array, bare_kernel

POINTS = 96
"""Points of an outline: enough for a leaf's lobes."""


class Planes(NamedTuple):
    """A float32 image for each loop, all packed into one array for the kernel."""

    flat: Array
    places: Array
    """(loop, 3): its image's offset in `flat`, rows and columns."""

    @classmethod
    def of(cls, planes: Sequence[Array]) -> "Planes":
        """Return some planes of any shapes."""
        starts = np.cumsum([0, *(plane.size for plane in planes[:-1])])
        flat = np.concatenate(planes, axis=None, dtype=np.float32)
        return cls(flat, np.c_[starts, [plane.shape for plane in planes]])

    def chosen(self, rows: Array) -> "Planes":
        """Return the planes of some of the loops."""
        return Planes(self.flat, self.places[rows])


def signed_area(loop: Array) -> float:
    """Return the area inside a loop, which is negative if it runs the other way."""
    return float((np.vdot(loop[:-1], loop[1:]) + np.vdot(loop[-1:], loop[:1])).imag / 2)


def stacked(loops: Sequence[Array]) -> Array:
    """Return loops of any lengths as one array, in which the shorter repeat their last point."""
    lengths = np.array([len(loop) for loop in loops])[:, None]
    own = np.minimum(np.arange(lengths.max()), lengths - 1)
    return np.asarray(np.concatenate(loops)[lengths.cumsum(0) - lengths + own])


def evenly(loops: Array) -> tuple[Array, Array, Array]:
    """Return evenly spaced points on loops, the outward normals there, and each one's spacing."""
    closed = np.c_[loops[:, -1], loops]
    walked = np.abs(np.diff(closed, prepend=closed[:, :1])).cumsum(axis=1)
    lengths, laps = walked[:, -1], 2 * np.arange(len(loops))[:, None]
    shares = walked / (lengths[:, None] + 1e-300)
    shares[:, -1] = 1
    # Loop n is put at 2n to 2n + 1 on one axis, so that one call interpolates them all.
    points = np.interp(laps + np.arange(POINTS) / POINTS, (laps + shares).ravel(), closed.ravel())
    along = np.roll(points, -2, 1) - np.roll(points, 2, 1)
    return points, smooth(along * (-1j / (np.abs(along) + 1e-12))), lengths / POINTS


def smooth(values: Array) -> Array:
    """Return (loop, point) values smoothed around each loop with the weights 1, 2, 1."""
    smoothed: Array = 0.25 * (np.roll(values, 1, 1) + np.roll(values, -1, 1)) + 0.5 * values
    return smoothed


def tones_at(planes: Planes, loops: Array, normals: Array, offsets: Array) -> Array:
    """Return (loop, point, offset): the tones at some multiples of each point's normal from it.

    A plane is read as a quadratic B-spline, whose slope has no steps at the pixels.
    """
    tones = np.empty((*loops.shape, len(offsets)))
    _tones(*planes, loops, normals, offsets, tones)
    return tones


@bare_kernel
def _tones(
    flat: Array, places: Array, loops: Array, normals: Array, offsets: Array, tones: Array
) -> None:
    for loop in range(len(loops)):
        first, rows, columns = places[loop, 0], places[loop, 1], places[loop, 2]
        for point in range(loops.shape[1]):
            at, normal = loops[loop, point], normals[loop, point]
            for k in range(len(offsets)):
                x, y = at.real + normal.real * offsets[k], at.imag + normal.imag * offsets[k]
                column, row, u, v = int(np.rint(x)), int(np.rint(y)), x - np.rint(x), y - np.rint(y)
                across = (0.5 - u) * (0.5 - u) / 2, 0.75 - u * u, (0.5 + u) * (0.5 + u) / 2
                down = (0.5 - v) * (0.5 - v) / 2, 0.75 - v * v, (0.5 + v) * (0.5 + v) / 2
                tone = 0.0
                for i in range(3):
                    line, own = first + min(max(row + i - 1, 0), rows - 1) * columns, 0.0
                    for j in range(3):
                        pixel = line + min(max(column + j - 1, 0), columns - 1)
                        own += across[j] * flat[np.uint64(pixel)]
                    tone += down[i] * own
                tones[loop, point, k] = tone


def box_overlap(loops: Array, others: Array) -> Array:
    """Return the intersection over union of the upright boxes of pairs of loops."""
    both = np.stack([loops, others]).view(float).reshape(2, len(loops), -1, 2)
    low, high = both.min(2), both.max(2)
    shared = (high.min(0) - low.max(0)).clip(0).prod(1)
    return np.asarray(shared / ((high - low).prod(2).sum(0) - shared))
