"""Taking the light out of a part's picture, so that its tones compare with the example's."""

import cv2
import numpy as np

from activebasis.arrays import Array

SAMPLES = 2000
"""Pixels to which the light is fitted."""
OUTLIER = 3.0
"""Median residuals at which a pixel has half its weight, so that a defect does not bend the fit."""
DARKEST = 0.1
"""Of the range. It is added before a division, so that black does not make noise infinite."""
SHADOW = 7
"""The side of the median that follows shadows, in pixels of a picture that is `REDUCED`."""
REDUCED = 4


def evenly_lit(
    picture: Array, example: Array, area: Array, sloped: bool = True
) -> tuple[Array, float]:
    """Return a picture in the example's tones, less any slope of light; and its black in those.

    The picture has its black at 0, and NaN where it is unknown. The fit is to an area.
    """
    rows, columns = np.nonzero(area & np.isfinite(picture))
    if len(rows) < 20:
        return np.full_like(picture, np.nan), 0.0
    every = len(rows) // SAMPLES + 1
    rows, columns = rows[::every], columns[::every]
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in picture.shape)
    tones, seen = example[rows, columns].astype(float), picture[rows, columns]
    slope, weights = np.zeros(2), np.ones(len(seen))
    places = np.c_[x[columns], y[rows]] * sloped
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
    return ((picture / light - offset) / gain).astype(np.float32), float(-offset / gain)


def unshaded(picture: Array, example: Array, black: float) -> Array:
    """Return an evenly lit picture without what is broader than a stain, such as a shadow."""
    # The example's tones may be the picture's inverted, with black above them.
    below = black < np.mean(example)
    black = min(black, example.min()) - DARKEST if below else max(black, example.max()) + DARKEST
    ratio = (picture - black) / (example - black)
    size = picture.shape[::-1]
    small = cv2.resize(ratio, [side // REDUCED + 1 for side in size], interpolation=cv2.INTER_AREA)
    # OpenCV's wide median takes only bytes.
    codes = (128 + 80 * np.log(np.maximum(small, 1e-3))).clip(0, 255).round().astype(np.uint8)
    light = np.exp((cv2.medianBlur(codes, SHADOW).astype(np.float32) - 128) / 80)
    return np.asarray((picture - black) / cv2.resize(light, size) + black, np.float32)
