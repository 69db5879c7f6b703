"""The pixels inside outlines and around them, and what they hold."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.polygons import covered

STATISTICS = ("mean", "sum", "max")
AROUND = ("background", "net", "ring")
LEAST_OWN = 0.25
"""An object gets no intensity if less of its pixels remain, since those lie at its edge."""
BLUR = 1.5
"""Pixels next to an outline that are skipped, since blur mixes the object into them."""
RING, BACKGROUND = 0.3, (0.6, 1.2)
"""Distances from the outline, over the object's radius: the ring's end, the background's range."""
LEAST_RADIUS = 6
"""The radius is taken as at least this, since thinner bands hold too few pixels."""


def intensities(
    outlines: Sequence[Array],
    samples: Array,
    names: Sequence[str] = (),
    others: Sequence[Array] = (),
) -> dict[str, Array]:
    """Return the columns mean_0, sum_0 and so on of (rows, columns, channels), and those by name.

    Each object has the pixels that the label image gives it. Missing ones are left out, and an
    object with few left has NaN. `others` are outlines that are neither measured nor background.
    """
    shape, channels = samples.shape[:2], samples.shape[2]
    taken, parts = np.zeros(shape if len(outlines) else (0, 0), bool), []
    sums, counts, tops, background, rings, ring_counts = np.zeros((6, len(outlines), channels))
    for row, outline in enumerate(outlines):
        window, inside = covered(outline, shape)
        pixels = _rows(samples[window], inside > taken[window])
        sums[row], counts[row] = _summed(pixels)
        tops[row] = pixels.max(1, where=np.isfinite(pixels), initial=-np.inf)
        taken[window] |= inside
        parts.append((window, inside))
    for window, inside in (covered(other, shape) for other in others if parts):
        taken[window] |= inside
    areas = np.array([np.count_nonzero(inside) for _, inside in parts])
    measurable = counts >= np.maximum(LEAST_OWN * areas, 1)[:, None]
    for row in np.flatnonzero(measurable.any(1)).tolist():
        background[row], ring = _around(*parts[row], taken, samples)
        rings[row], ring_counts[row] = _summed(ring)
    with np.errstate(invalid="ignore"):
        means = sums / counts
        values = np.array([means, sums, tops, background, means - background, rings / ring_counts])
    values[:, ~measurable] = np.nan
    titles = {str(channel): channel for channel in range(channels)}
    titles |= {name: channel for channel, name in enumerate(names) if name and name not in titles}
    return {
        f"{statistic}_{title}": values[column, :, channel].copy()
        for title, channel in titles.items()
        for column, statistic in enumerate(STATISTICS + AROUND)
    }


def _summed(pixels: Array) -> tuple[Array, Array]:
    """Return the sum and the number of each channel's values that are not missing."""
    known = np.isfinite(pixels)
    return np.where(known, pixels, 0).sum(1), known.sum(1)


def _around(
    window: tuple[slice, slice], inside: Array, taken: Array, samples: Array
) -> tuple[Array, Array]:
    """Return the median of the background near an object, and the `_rows` of its ring."""
    radius = max(math.sqrt(np.count_nonzero(inside) / math.pi), LEAST_RADIUS)
    reach = int(BLUR + BACKGROUND[1] * radius) + 1
    wider = tuple(slice(max(side.start - reach, 0), side.stop + reach) for side in window)
    near, pixels = taken[wider].view(np.uint8), np.ascontiguousarray(samples[wider])
    top, left = (own.start - wide.start for own, wide in zip(window, wider, strict=True))
    outside = np.ones(near.shape, np.uint8)
    outside[top : top + inside.shape[0], left : left + inside.shape[1]] = ~inside
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, 5)
    distance[cv2.dilate(near, None).view(bool)] = np.inf  # type: ignore[call-overload]
    ends = [BLUR + share * radius for share in (RING, *BACKGROUND)]
    bands = distance <= ends[0], (distance > ends[1]) & (distance <= ends[2])
    ring, background = (_rows(pixels, band) for band in bands)
    if not background.size:
        return np.full(len(background), np.nan), ring
    background.sort()  # Missing values come last.
    counts, channels = (background == background).sum(1), np.arange(len(background))
    median = (background[channels, (counts - 1) // 2] + background[channels, counts // 2]) / 2
    return median, ring


def _rows(pixels: Array, mask: Array) -> Array:
    """Return (channels, chosen) of (rows, columns, channels). Sums along a row are the fastest."""
    return pixels.reshape(-1, pixels.shape[2]).compress(mask.ravel(), 0).T.astype(float, order="C")
