"""The pixels inside outlines and around them, and what they hold."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.polygons import covered

STATISTICS = ("mean", "sum", "max")
AROUND = ("background", "net", "ring")
LEAST_OWN = 0.25
"""An object with less of its pixels left has no intensity, as its edge alone would give it."""
BLUR = 1.5
"""Pixels next to any outline, which are partly the object's."""
RING, GROUND = 0.3, (0.6, 1.2)
"""How far from the outline the ring ends, and the background lies, over the object's radius."""
LEAST_RADIUS = 6
"""A smaller object has the rings of one so large, since thinner ones hold too few pixels."""

Part = tuple[tuple[slice, slice], Array]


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
    parts = [covered(outline, shape) for outline in outlines]
    taken = np.zeros(shape if parts else (0, 0), np.uint8)
    for window, inside in (*parts, *(covered(other, shape) for other in others if parts)):
        taken[window] |= inside
    values = np.full((len(STATISTICS + AROUND), channels, len(parts)), np.nan)
    for row, ((window, inside), own) in enumerate(zip(parts, _own_pixels(parts), strict=True)):
        pixels = _rows(samples[window].reshape(-1, channels), own)
        mean, total, counts = _mean(pixels)
        sound = counts >= max(LEAST_OWN * inside.sum(), 1)
        if sound.any():
            top = pixels.max(1, where=np.isfinite(pixels), initial=-np.inf)
            ground, ring = _around(window, inside, taken, samples)
            values[:, sound, row] = np.array([mean, total, top, ground, mean - ground, ring])[
                :, sound
            ]
    titles = {str(channel): channel for channel in range(channels)}
    titles |= {name: channel for channel, name in enumerate(names) if name and name not in titles}
    return {
        f"{statistic}_{title}": values[column, channel]
        for title, channel in titles.items()
        for column, statistic in enumerate(STATISTICS + AROUND)
    }


def _mean(pixels: Array) -> tuple[Array, Array, Array]:
    """Return the mean, the sum and the number of each channel's values that are not missing."""
    known = np.isfinite(pixels)
    counts, sums = known.sum(1), np.where(known, pixels, 0).sum(1)
    return sums / np.where(counts, counts, np.nan), sums, counts


def _around(
    window: tuple[slice, slice], inside: Array, taken: Array, samples: Array
) -> tuple[Array, Array]:
    """Return the median of the background near an object, and the mean of the ring next to it."""
    radius = max(np.sqrt(np.count_nonzero(inside) / np.pi), LEAST_RADIUS)
    reach = int(BLUR + GROUND[1] * radius) + 1
    wider = tuple(slice(max(side.start - reach, 0), side.stop + reach) for side in window)
    near, pixels = taken[wider], samples[wider].reshape(-1, samples.shape[2])
    top, left = (own.start - wide.start for own, wide in zip(window, wider, strict=True))
    outside = np.ones(near.shape, np.uint8)
    outside[top : top + inside.shape[0], left : left + inside.shape[1]] = ~inside
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, 5)
    distance[cv2.dilate(near, None).view(bool)] = np.inf  # type: ignore[call-overload]
    ends = [float(BLUR + share * radius) for share in (RING, *GROUND)]
    bands = distance <= ends[0], (distance > ends[1]) & (distance <= ends[2])
    ring, ground = (_rows(pixels, band) for band in bands)
    if not ground.size:
        return np.full(len(ground), np.nan), _mean(ring)[0]
    ground.sort()  # Missing values come last.
    counts, channels = (ground == ground).sum(1), np.arange(len(ground))
    median = (ground[channels, (counts - 1) // 2] + ground[channels, counts // 2]) / 2
    return median, _mean(ring)[0]


def _rows(pixels: Array, mask: Array) -> Array:
    """Return (channels, chosen) of (pixels, channels). Sums along a row are the fastest."""
    return pixels.take(np.flatnonzero(mask), 0).T.astype(float, order="C")


def _own_pixels(parts: Sequence[Part]) -> Iterator[Array]:
    """Yield which pixels of its window each outline has, less what earlier ones cover.

    Only neighbours are compared, since a whole label image may take more memory than the image.
    """
    if not parts:
        return
    starts = np.array([(rows.start, columns.start) for (rows, columns), _ in parts])
    ends = starts + [inside.shape for _, inside in parts]
    neighbours = KDTree(starts).query_ball_point(starts, (ends - starts).max(), p=np.inf)
    for row, (_, inside) in enumerate(parts):
        own, earlier = inside.copy(), np.array(neighbours[row])
        earlier = earlier[earlier < row]
        lows, highs = np.maximum(starts[earlier], starts[row]), np.minimum(ends[earlier], ends[row])
        for at in np.flatnonzero((lows < highs).all(axis=1)):
            mine, theirs = (
                tuple(map(slice, lows[at] - starts[one], highs[at] - starts[one]))
                for one in (row, earlier[at])
            )
            own[mine] &= ~parts[earlier[at]][1][theirs]
        yield own
