"""Recognising an image by its pixels, whatever its path."""

import hashlib

import numpy as np

from activebasis.arrays import Array, is_gray
from activebasis.reading.pages import one_page

BAND = 256
"""Rows hashed at a time, so that a large image is never copied whole."""
DIGITS = 16
"""Among a million images, two share 64 bits by chance once in 37 million collections."""


def fingerprint(pixels: Array) -> str:
    """Return a short hash of an image's shape and values. Models store it, so it must not change.

    The dtype, the layout in memory, transparency, and gray stored as three equal colours make no
    difference, since programs read one file in all these ways.
    """
    planes = np.atleast_3d(one_page(pixels).read())
    digest = hashlib.sha256("{}x{}".format(*planes.shape).encode())
    for top in range(0, len(planes), BAND):
        band = _canonical(planes[top : top + BAND])
        digest.update(bytes([band.shape[2], band.itemsize]))
        digest.update(band.tobytes())
    return digest.hexdigest()[:DIGITS]


def _canonical(band: Array) -> Array:
    """Return one plane if all are equal; as uint8 if that is exact, and else as float64."""
    if is_gray(band):
        band = band[..., :1]
    with np.errstate(invalid="ignore"):
        small = band.astype(np.uint8, copy=False)
    if np.array_equal(small, band):
        return small
    # NaN and zero each have several patterns of bits.
    return np.where(np.isnan(band), np.nan, band.astype(float) + 0.0).astype("<f8")
