"""What a TIFF holds beside its images: thumbnails, a slide's label, and a pyramid's levels."""

import re
from contextlib import suppress

import cv2
import numpy as np
from tifffile import TiffFile, TiffPageSeries

from activebasis.arrays import Array

NAMED_BY_USERS = ("ome", "shaped", "imagej")
"""Kinds of series that users name. In a slide scanner's file, tifffile gives the names."""
BESIDE_A_SLIDE = ("Thumbnail", "Label", "Macro", "Map", "Overview")
PREVIEW = re.compile(r"(thumbnail|thumb|preview|macro|label)([ _]?image)?", re.IGNORECASE)
"""Names of previews, as Bio-Formats and others give them. An "overview" is a real image."""
LEAST_CORRELATION = 0.9
"""Between a picture and its smaller copy, however that was resampled."""
LARGEST_COMPARED = 2**28
"""In pixels. Larger pyramids are tiled or tagged, so they are recognised without decoding."""


def previews_in(tiff: TiffFile) -> list[TiffPageSeries]:
    """Return the series and levels that are no images to count."""
    every = [(series, level) for series in tiff.series for level in series.levels]
    largest = max((level for _, level in every), key=_area)
    previews = []
    kept: list[TiffPageSeries] = []
    for series, level in sorted(every, key=lambda pair: -_area(pair[1])):
        tags, smaller = level.keyframe, _area(level) < _area(largest)
        # Without tiles, a plain page of half the size may be another picture.
        is_level = level is not series and (series.kind != "generic" or tags.is_tiled)
        scanned = series.kind not in NAMED_BY_USERS and series.name in BESIDE_A_SLIDE
        stated = smaller and (tags.is_reduced or PREVIEW.fullmatch(series.name))
        if is_level or scanned or stated or any(_is_copy(level, of) for of in kept if smaller):
            previews.append(level)
        elif series.kind != "generic" or len(level) == 1:
            kept.append(level)
    return previews


def _area(series: TiffPageSeries) -> int:
    return series.keyframe.imagelength * series.keyframe.imagewidth


def _is_copy(small: TiffPageSeries, large: TiffPageSeries) -> bool:
    """Return whether a series has another's proportions, and shows the same at a smaller size."""
    rows, columns = small.keyframe.imagelength, small.keyframe.imagewidth
    shrink = large.keyframe.imagelength / rows
    alike = abs(large.keyframe.imagewidth / shrink - columns) <= 1 + columns / rows
    if not (alike and _area(small) < _area(large) <= LARGEST_COMPARED):
        return False
    with suppress(Exception), np.errstate(all="ignore"):  # Reading it will say what is wrong.
        copy, whole = _gray(small), _gray(large)
        return any(
            np.corrcoef(copy.flat, cv2.resize(whole, (columns, rows), interpolation=how).flat)[0, 1]
            > LEAST_CORRELATION
            for how in (cv2.INTER_AREA, cv2.INTER_NEAREST)
        )
    return False


def _gray(series: TiffPageSeries) -> Array:
    planes = series.keyframe.asarray(squeeze=False, maxworkers=1)
    return np.asarray(planes.mean(axis=(0, 1, 4), dtype=np.float32))
