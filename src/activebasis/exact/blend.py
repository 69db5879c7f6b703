"""The blend of good parts that is most like a part, place by place.

Around each place, the part is fitted by least squares as the good parts' median, plus a mix of
their differences from it, a shift, a blur and a change of light. So parts of several makes, or lit
from several sides, are each compared with their own sort. Pixels that do not fit lose their weight.
"""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from activebasis.arrays import Array
from activebasis.exact.pattern import smoothed

CELL, WINDOW = 12, 0.8
"""Pixels between fits, and the Gaussian of each in cells. A chip or a stain is small in that."""
MOST_MIXED = 10
"""The most good parts in one blend, the nearest first. The cost goes with their square."""
MIX, SHIFT, BLUR, GAIN, OFFSET = 0.5, 1.0, 0.3, 0.1, 0.03
"""The usual size of each term: a share, pixels, square pixels, a share, and of the tones' range."""
FARTHEST = 2.5
"""The bound on each term, over its usual size. Without it, a broad stain would pass for light."""
RIDGE = 2.0
"""Pulls each term towards 0. It is over 1 because neighbouring pixels share their errors."""
NOISE, VARIED, JITTER = 0.012, 0.35, 0.1
"""A pixel's error: of the tones' range, of the good parts' deviation, and in pixels at an edge."""
OUTLIER = (5.0, 3.0)
"""In each round, the errors at which a pixel has a quarter of its weight."""
NEAR = np.ones((5, 5), np.uint8)


def unexplained(picture: Array, good: Array, middle: Array) -> Array:
    """Return an evenly lit picture less its blend. `middle` is the median of the good planes."""
    nearest = np.argsort(np.abs(good - picture).sum((1, 2)), kind="stable")[:MOST_MIXED]
    down, right = np.gradient(middle)
    plain = [SHIFT * right, SHIFT * down, BLUR * cv2.Laplacian(middle, -1), GAIN * middle]
    mixed = MIX * (good[nearest] - middle) if len(good) > 1 else ()
    left = picture - middle
    terms = np.array([*mixed, *plain, np.full_like(middle, OFFSET), left], np.float32)
    variance = NOISE**2 + VARIED**2 * smoothed(good.var(0), 2) + (JITTER * steepest(middle)) ** 2
    cells, (rows, columns) = _cells(terms), picture.shape
    for outlier in OUTLIER:
        weights = 1 / (variance * (1 + left**2 / (variance * outlier**2)) ** 2)
        products = (cells * _cells(weights[None])) @ cells.swapaxes(2, 3)
        products = gaussian_filter(products, (WINDOW, WINDOW, 0, 0), mode="constant", truncate=2.5)
        normal = products[..., :-1, :-1] + RIDGE * np.eye(len(terms) - 1, dtype=np.float32)
        shares = np.linalg.solve(normal, products[..., :-1, -1:])[..., 0].clip(-FARTHEST, FARTHEST)
        shares = cv2.resize(shares, None, fx=CELL, fy=CELL)[:rows, :columns]
        left = terms[-1] - np.einsum("ijk,kij->ij", shares, terms[:-1])
    return np.asarray(left)


def steepest(plane: Array) -> Array:
    """Return the greatest slope near each pixel."""
    return cv2.dilate(np.hypot(*np.gradient(plane)), NEAR)


def _cells(planes: Array) -> Array:
    """Return (row, column, plane, pixel): some planes cut into cells, with 0 beyond them."""
    count, rows, columns = planes.shape
    padded = np.pad(planes, ((0, 0), (0, -rows % CELL), (0, -columns % CELL)))
    cut = padded.reshape(count, padded.shape[1] // CELL, CELL, -1, CELL).transpose(1, 3, 0, 2, 4)
    return cut.reshape(*cut.shape[:3], -1)
