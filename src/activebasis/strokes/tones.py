"""An image's range and noise, which make every later step blind to its units."""

from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array

SAMPLES = 15_000
BYTE_NOISE = 2.0
"""Gray levels of ripple that JPEG leaves in an empty frame, where the finest band shows none."""
OUTLIERS = 0.05
"""Percent of the pixels, at either end, that may be hot or dead without setting the range."""


@dataclass(frozen=True)
class Tones:
    """Measured once for a whole image, so that all its tiles are treated alike."""

    low: float
    span: float
    middle: float
    """The median, which stands in for missing pixels."""
    noise: float
    """Standard deviation of the pixels' noise, as a share of the span."""

    def scaled(self, pixels: Array) -> Array:
        """Return float32 pixels from about 0 to 1."""
        if pixels.dtype.kind == "f":
            pixels = np.where(np.isfinite(pixels), pixels, self.middle)
        scaled = np.subtract(pixels, self.low, dtype=np.result_type(pixels.dtype, np.float32))
        scaled /= self.span
        # A no-data value such as -3e38 would overflow the filters.
        clipped: Array = np.clip(scaled, -100, 100, out=scaled)
        return clipped.astype(np.float32, copy=False)


def essential(pixels: Array, colour: tuple[float, float, float]) -> Array:
    """Return one plane, if only one is asked for or gray was saved as RGB; else all three."""
    if pixels.ndim == 2:
        return pixels
    step = _sample_step(pixels)
    sample = pixels[::step, ::step]
    gray = np.array_equal(sample[..., 1:], sample[..., :2], equal_nan=True)
    return pixels[..., np.argmax(colour)] if gray or np.count_nonzero(colour) == 1 else pixels


def _sample_step(pixels: Array) -> int:
    return max(1, int(np.sqrt(pixels.shape[0] * pixels.shape[1] / SAMPLES)))


def measure_tones(pixels: Array, colour: tuple[float, float, float]) -> Tones:
    """Measure an image on an even sample of its pixels."""
    step = _sample_step(pixels)
    a, b, c, d = (
        pixels[y : len(pixels) - 1 + y : step, x : pixels.shape[1] - 1 + x : step].astype(float)
        for y in (0, 1)
        for x in (0, 1)
    )
    values = a[np.isfinite(a)]
    if not values.size:
        return Tones(0.0, 1.0, 0.0, 0.0)
    low, middle, high = np.percentile(values, [OUTLIERS, 50, 100 - OUTLIERS]).tolist()
    if low == high:
        low, high = float(np.nanmin(pixels)), float(np.nanmax(pixels))
    span = high - low if 0 < high - low < np.inf else 1.0
    with np.errstate(invalid="ignore"):
        # The finest diagonal wavelet holds noise and little else (Donoho and Johnstone).
        detail = (a - b - c + d) / 2 @ colour if a.ndim == 3 else (a - b - c + d) / 2
    detail = np.abs(detail[np.isfinite(detail)])
    noise = float(np.median(detail)) / 0.6745 / span if detail.size else 0.0
    if pixels.dtype == np.uint8 and not np.isin(values, (low, high)).all():  # Not a mask.
        noise = max(noise, BYTE_NOISE / span)
    return Tones(low if np.isfinite(low) else middle, span, middle, noise)
