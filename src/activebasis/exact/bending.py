"""The slight stretch and bend by which real parts differ, which no rigid pose takes up."""

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.exact.pattern import Pattern, pixel_grid, smoothed

SIDE = 40
"""A pattern's size in the pixels in which the shifts are found."""
WINDOW = 31
"""Those pixels over which a shift is averaged, twice. A chip or a bent pin is too small to pull."""
ROUNDS, HASTE = 4, 1.5
DAMPING = 0.05
"""Of the mean squared gradient. It keeps flat stretches still."""
OUTLIER = 0.08
"""The difference in tone, of the range, at which a pixel has half its weight."""
LIGHT = 2.0
"""Differences that are broader than this many pixels are light, and no sign of a shift."""


def places_in(picture: Array, pattern: Pattern) -> Array:
    """Return (row, column, 2): the x and y in an evenly lit picture of each pixel of a pattern.

    This is Lucas and Kanade's optical flow, with a window nearly as large as the part.
    """
    sides = np.array(picture.shape[::-1])
    size = np.maximum(sides * min(SIDE / pattern.size, 1), 2).astype(int)
    seen, usual = (
        cv2.resize(plane, size.tolist(), interpolation=cv2.INTER_AREA)
        for plane in (picture, pattern.plane)
    )
    grid = pixel_grid(usual.shape)
    shifts, window = np.zeros_like(grid), (WINDOW, WINDOW)
    for _ in range(ROUNDS):
        moved = taken(seen, grid + shifts)
        left = moved - usual - smoothed(moved - usual, LIGHT)
        (y, x), weight = np.gradient((moved + usual) / 2), 1 / (1 + (left / OUTLIER) ** 2)
        xx, xy, yy, xl, yl = (
            cv2.blur(cv2.blur(np.asarray(weight * term), window), window)
            for term in (x * x, x * y, y * y, x * left, y * left)
        )
        damping = DAMPING * np.mean(xx + yy) + 1e-9
        xx, yy = xx + damping, yy + damping
        steps = np.dstack([yy * xl - xy * yl, xx * yl - xy * xl]) / (xx * yy - xy * xy)[..., None]
        shifts -= HASTE * steps
    shifts = cv2.resize(shifts * (sides / size).astype(np.float32), sides.tolist())
    return np.asarray(pixel_grid(picture.shape) + shifts)


def taken(picture: Array, places: Array) -> Array:
    """Return a picture's tones at some places."""
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
