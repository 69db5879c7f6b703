"""An image's range of tones and its noise, which make later steps independent of its units."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from activebasis.arrays import Array, is_gray
from activebasis.errors import require

SAMPLES = 15_000
"""About how many pixels of an image are measured."""
BYTE_NOISE = 2.0
"""The least noise of an 8-bit image, in gray levels. JPEG leaves such ripple in an empty frame, and
the wavelet estimate misses it."""
OUTLIERS = 0.05
"""Percent of the pixels, at either end, that may be hot or dead without setting the range."""
TAILS = (0.25, 0.5, 1, 2, 3.5, 5)
"""Percents of the pixels, at either end, that are tried as the limit for extreme values."""
NEAR, FAR = 1, 3
"""Pixels within NEAR times the others' range of them are kept; those beyond FAR times are
extreme."""
EMPTY = 0.1
"""Extremes are dropped only if at most this share of their number lie between NEAR and FAR. An
object's blurred edge puts more there."""
EDGE_SHARE, EDGE_NOISES, EDGE_HEIGHT = 0.3, 10, 0.15
"""The remaining pixels show a picture if EDGE_SHARE percent of their differences exceed both
EDGE_NOISES times the noise and EDGE_HEIGHT of their range."""
SAME_UNITS = (3.0, 40.0)
"""The factor within which two ranges count as the same units: for different dtypes, and for one."""


@dataclass(frozen=True)
class Tones:
    """The offset and span that scale pixels to about 0 to 1."""

    low: float
    span: float
    noise: float
    """Standard deviation of the pixels' noise, as a share of the span."""
    dtype: str = ""
    """NumPy's name for the type of the pixels that were measured."""
    limits: tuple[float, float] = (-100, 100)
    """The bounds on scaled pixels. A no-data value such as -3e38 would overflow the filters."""

    def __post_init__(self) -> None:
        require(self.span > 0 and self.noise >= 0, "a range of tones is empty")

    @property
    def has_extremes(self) -> bool:
        """Whether some pixels lie so far from the picture's that they were left out."""
        return self.limits != Tones.limits

    def scaled(self, pixels: Array) -> Array:
        """Return float32 pixels from about 0 to 1. A missing one takes its nearest neighbour's."""
        if pixels.dtype.kind == "f" and (missing := is_missing(pixels)).any():
            nearest = ndimage.distance_transform_edt(missing, None, False, True)
            pixels = np.full_like(pixels, self.low) if missing.all() else pixels[*nearest]
        scaled = np.subtract(pixels, self.low, dtype=np.result_type(pixels.dtype, np.float32))
        scaled /= self.span
        clipped: Array = np.clip(scaled, *self.limits, out=scaled)
        return clipped.astype(np.float32, copy=False)

    def on(self, own: "Tones") -> "Tones":
        """Return a model's tones for an image that has `own`, unless it is in other units.

        Scores then do not depend on the rest of an image, and a 16-bit copy gives the same ones.
        """
        factor = SAME_UNITS[own.dtype == self.dtype]
        near = abs(own.low - self.low) < factor * self.span
        in_bytes = own.dtype == self.dtype == "uint8"
        if not (in_bytes or (near and 1 / factor < own.span / self.span < factor)):
            return own
        low, high = ((own.low + end * own.span - self.low) / self.span for end in own.limits)
        return replace(self, limits=(low, high)) if own.has_extremes else self


def is_missing(pixels: Array) -> Array:
    """Return (row, column): where an image holds NaN or infinity."""
    return np.asarray(~np.isfinite(np.atleast_3d(pixels)).all(2))


def essential(pixels: Array, colour: tuple[float, float, float]) -> Array:
    """Return one plane, if only one is asked for or gray was saved as RGB; else all three."""
    if pixels.ndim == 2:
        return pixels
    # The sample settles most colour images at once, but may miss small coloured objects.
    step = _sample_step(pixels)
    one_plane = np.count_nonzero(colour) == 1 or (
        is_gray(pixels[::step, ::step]) and is_gray(pixels)
    )
    return pixels[..., np.argmax(colour)] if one_plane else pixels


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
        return Tones(0.0, 1.0, 0.0, pixels.dtype.name)
    with np.errstate(invalid="ignore"):
        # The finest diagonal wavelet holds noise and little else (Donoho and Johnstone).
        detail = (a - b - c + d) / 2 @ colour if a.ndim == 3 else (a - b - c + d) / 2
    detail = np.abs(detail[np.isfinite(detail)])
    noise = percentiles(detail, [50])[0] / 0.6745 if detail.size else 0.0
    ripple = BYTE_NOISE if pixels.dtype == np.uint8 else 0
    usual = _without_extremes(a, values, max(noise, ripple))
    low, middle, high = percentiles(usual, [OUTLIERS, 50, 100 - OUTLIERS])
    if low == high:
        low, high = float(np.nanmin(pixels)), float(np.nanmax(pixels))
    span = high - low if 0 < high - low < np.inf else 1.0
    if not np.isin(values, (low, high)).all():  # Not a mask.
        noise = max(noise, ripple)
    tones = Tones(low if np.isfinite(low) else middle, span, noise / span, pixels.dtype.name)
    return tones if usual is values else replace(tones, limits=(-NEAR, 1 + NEAR))


def percentiles(values: Array, percents: list[float]) -> list[float]:
    """Return `np.percentile` of a flat array. On an image's many ties, sorting is quicker."""
    ordered = np.sort(values, kind="stable" if values.itemsize <= 2 else None)
    places = np.multiply(percents, (len(values) - 1) / 100)
    below, above = (ordered[way(places).astype(int)].astype(float) for way in (np.floor, np.ceil))
    return [float(value) for value in below + (above - below) * (places % 1)]


def _without_extremes(sample: Array, values: Array, noise: float) -> Array:
    """Return a sample's finite values, without a few extremes that lie beyond an empty gap.

    Those are a scale bar, hot pixels or a code for no data. If the rest shows nothing but noise
    and shading, they are the objects, and stay.
    """
    ordered = np.sort(values)
    for tail in TAILS:
        count = int(len(ordered) * tail / 100)
        low, high = ordered[count], ordered[-1 - count]
        reach = NEAR * (high - low)
        kept = _between(ordered, low - reach, high + reach)
        span = kept[-1] - kept[0]
        not_far = _between(ordered, kept[0] - FAR * span, kept[-1] + FAR * span)
        far, near = len(ordered) - len(not_far), len(not_far) - len(kept)
        if span and far > len(ordered) * OUTLIERS / 100 and near <= EMPTY * far:
            inside = np.where((kept[0] <= sample) & (sample <= kept[-1]), sample, np.nan)
            edges = np.abs(np.diff(inside, axis=1)) > max(EDGE_NOISES * noise, EDGE_HEIGHT * span)
            if edges.sum() > len(kept) * EDGE_SHARE / 100:
                return kept
    return values


def _between(ordered: Array, low: float, high: float) -> Array:
    return ordered[np.searchsorted(ordered, low) : np.searchsorted(ordered, high, "right")]
