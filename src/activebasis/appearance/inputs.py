"""The network's inputs, defined once for training and for searching."""

import numpy as np

from activebasis.arrays import Array

SIZE = 24
"""The examples' equivalent size in the network's pixels: the root of their box's area."""
CROP = 64
"""Side of the square around an example that the network sees."""
STRIDE = 4
"""Pixels along each side of an output cell."""
LIMIT = 1000.0
"""The cap on standardised pixels. A no-data value such as -3e38 would overflow."""


def level_and_spread(crops: Array) -> tuple[Array, float]:
    """Return the colour at the centres of crops (n, row, column, 1 or 3), and their contrast."""
    middle = CROP // 2
    core = crops[:, middle - 4 : middle + 4, middle - 4 : middle + 4]
    near = crops[:, middle - 20 : middle + 20, middle - 20 : middle + 20]
    spread = float(np.sqrt(near.var(axis=(1, 2)).mean(axis=1)).mean())
    return core.mean(axis=(0, 1, 2)), spread or 1.0


def tones_unprompted(pixels: Array) -> tuple[Array, float]:
    """Return an image's own level and spread, for when the network is given no crop."""
    some = pixels[::3, ::3].reshape(-1, pixels.shape[2])
    return np.median(some, axis=0), float(np.sqrt(some.var(axis=0).mean())) or 1.0


def standardised(pixels: Array, level: Array, spread: float) -> Array:
    """Return pixels (..., rows, columns, 1 or 3) as planes (..., 3, rows, columns) of float32."""
    planes = np.empty((*pixels.shape[:-3], 3, *pixels.shape[-3:-1]), np.float32)
    np.subtract(np.moveaxis(pixels, -1, -3), level[:, None, None], out=planes)
    planes *= 1 / spread
    return planes.clip(-LIMIT, LIMIT, out=planes)
