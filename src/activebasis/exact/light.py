"""Taking the light out of a part's picture, so that its tones compare with the example's."""

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.exact.pattern import Pattern, smoothed

SAMPLES = 2000
"""Pixels to which the light is fitted."""
OUTLIER = 3.0
"""Median residuals at which a pixel has half its weight, so that a defect does not bend the fit."""
DARKEST = 0.1
"""The least share of the usual light that is divided by, which would otherwise amplify noise."""
SHADOW = 7
"""The side of the median that follows shadows, in pixels of a picture that is `REDUCED`."""
REDUCED = 4


def evenly_lit(picture: Array, example: Array, area: Array) -> Array:
    """Return a picture in the example's tones, less any slope of light.

    The picture has its black at 0, and NaN where it is unknown. The fit is to an area.
    """
    rows, columns = np.nonzero(area & np.isfinite(picture))
    if len(rows) < 20:
        return np.full_like(picture, np.nan)
    every = len(rows) // SAMPLES + 1
    rows, columns = rows[::every], columns[::every]
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in picture.shape)
    tones, seen = example[rows, columns].astype(float), picture[rows, columns]
    slope, weights = np.zeros(2), np.ones(len(seen))
    places = np.c_[x[columns], y[rows]]
    gain, offset = np.linalg.lstsq(np.c_[tones, weights], seen, rcond=None)[0]
    for _ in range(4):
        light, plain = 1 + places @ slope, gain * tones + offset
        terms, left = np.c_[light * tones, light, places * plain[:, None]], seen - light * plain
        weighted = terms.T * weights
        step = np.linalg.lstsq(weighted @ terms, weighted @ left, rcond=1e-9)[0]
        gain, offset, slope = gain + step[0], offset + step[1], slope + step[2:]
        left = np.abs(left - terms @ step)
        weights = 1 / (1 + (left / (OUTLIER * np.median(left) + 1e-6)) ** 2)
    light = np.maximum(1 + slope[0] * x + slope[1] * y[:, None], DARKEST)
    gain = np.copysign(max(abs(gain), 1e-6), gain)
    return np.asarray((picture / light - offset) / gain, np.float32)


def lit_as_at_edges(picture: Array, pattern: Pattern) -> tuple[Array, float]:
    """Return a picture that may have a shadow in the example's tones; and its black in those.

    The two sides of an edge share their light, so their tones show where black lies.
    """
    (light, dark), (high, low) = (
        p[*pattern.beside(pattern.edges)] for p in (picture, pattern.plane)
    )
    gains = (light - dark) / np.maximum(high - low, 1e-3)
    known = np.abs(gains) > 1e-6
    if not known.any():
        return np.full_like(picture, np.nan), 0.0
    strong = known & (high - low >= np.median((high - low)[known]))
    black = float(np.median(low[strong] - dark[strong] / gains[strong]))
    gain = np.percentile(gains[strong], 50, method="lower")
    return (picture / gain + black).astype(np.float32), black


def unshaded(picture: Array, example: Array, black: float) -> Array:
    """Return an evenly lit picture without what is broader than a stain, such as a shadow."""
    # The example's tones may be the picture's inverted, with black above them.
    black = min(black, example.min()) if black < np.mean(example) else max(black, example.max())
    size = picture.shape[::-1]
    reduced = [side // REDUCED + 1 for side in size]
    small = (
        cv2.resize(p - black, reduced, interpolation=cv2.INTER_AREA) for p in (picture, example)
    )
    # Black shows no light, so it takes that of its surroundings.
    seen, usual = (np.abs(p + DARKEST * smoothed(p, SHADOW / 3)) + 1e-3 for p in small)
    # OpenCV's wide median takes only bytes.
    codes = (128 + 80 * np.log(seen / usual)).clip(0, 255).round().astype(np.uint8)
    light = np.exp((cv2.medianBlur(codes, SHADOW).astype(np.float32) - 128) / 80)
    return np.asarray((picture - black) / cv2.resize(light, size) + black, np.float32)
