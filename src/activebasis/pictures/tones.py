"""Converting pixels of any type and range to 8-bit RGB for display."""

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.reading.raster import bands
from activebasis.strokes.scene import GRAY
from activebasis.strokes.tones import measure_tones, percentiles

SAMPLES = 1_000_000
"""Pixels looked at to find an image's range."""
CLIPPED = 0.01
"""Percent of the pixels lost at each end, so that a few hot ones do not darken the rest."""


def tone_range(pixels: Array) -> tuple[float, float]:
    """Return the values to show as black and as white."""
    planes = _planes(pixels)
    tones = measure_tones(planes if planes.shape[2] == 3 else planes[..., 0], GRAY)
    if tones.has_extremes:
        return tones.low, tones.low + tones.span
    step = 1 + int(np.sqrt(pixels.size / SAMPLES))
    sample = planes[::step, ::step].ravel()
    sample = sample[np.isfinite(sample)] if sample.dtype.kind == "f" else sample
    low, high = percentiles(sample, [CLIPPED, 100 - CLIPPED]) if sample.size else (0, 0)
    slack = 0 if high > low else abs(low) or 1  # A flat image is shown as middle gray.
    return float(low - slack), float(high + slack)


def to_rgb(pixels: Array, tones: tuple[float, float] | None = None) -> Array:
    """Return (rows, columns, 3) uint8, stretched over `tones` or their own range. NaN is black."""
    low, high = tones or tone_range(pixels)
    planes = _planes(pixels)

    def stretched(values: Array) -> Array:
        scaled = (values.astype(float) - low) * (255 / (high - low))
        return np.asarray(np.fmin(np.fmax(scaled, 0), 255) + 0.5, np.uint8)

    if planes.dtype == np.uint8 and planes.size:
        shown = cv2.LUT(np.ascontiguousarray(planes), stretched(np.arange(256)))
        return shown if planes.shape[2] == 3 else cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB)
    rgb = np.empty((*planes.shape[:2], 3), np.uint8)
    for rows in bands(rgb):
        rgb[rows] = stretched(planes[rows])
    return rgb


def _planes(pixels: Array) -> Array:
    """Return (rows, columns, 1 or 3), without transparency."""
    planes = np.atleast_3d(pixels)
    return planes[..., : 3 if planes.shape[2] >= 3 else 1]
