"""From a line drawing of a part to its silhouette."""

import cv2
import numpy as np
from scipy import ndimage

from activebasis.arrays import Array

PAPER = 0.7
"""The least share of a drawing's pixels that is blank."""
WIDEST_LINE = (4.0, 0.03)
"""In pixels, or as a share of the drawing's size if that is more."""
FILLED = 2.0
"""Lines are an outline if they enclose this many times their own area."""
GAPS = (0, 4)
"""Pixels of a break in a line that are bridged, in turn, until the lines enclose something."""
FINER = 3
"""The silhouette is made this many times larger, to put its edge on the middle of a line."""


def silhouette(picture: Array, mask: Array) -> Array | None:
    """Return a drawing's part in black on white, or None if the picture is no drawing.

    Regions are black and white in turn, by the number of lines between them and the outside.
    Lines that enclose nothing, such as those of dimensions, vanish.
    """
    tones = np.abs(picture - _paper(picture, mask)) * mask
    darkest = tones.max()
    if np.mean(tones[mask] < 0.1 * darkest) < PAPER:
        return None
    fine = cv2.resize(tones.astype(np.float32), None, fx=FINER, fy=FINER)
    # A low level keeps together the pixels of a thin line that touch only at their corners.
    border = FINER * (1 + max(GAPS))
    ink = np.pad(fine > 0.25 * darkest, border)
    widths = 2 * ndimage.distance_transform_edt(ink)[ink] / FINER
    if np.percentile(widths, 95) > max(WIDEST_LINE[0], WIDEST_LINE[1] * np.sqrt(mask.sum())):
        return None
    from_ink = ndimage.distance_transform_edt(~ink) / FINER
    for gap in GAPS:
        part = _enclosed(from_ink <= gap / 2)
        if np.sum(part & ~ink) >= FILLED * ink.sum():
            white = (~part[border:-border, border:-border]).astype(np.float32)
            return np.asarray(cv2.resize(white, picture.shape[::-1], interpolation=cv2.INTER_AREA))
    return None


def _paper(picture: Array, mask: Array) -> Array:
    """Return the ground's tone, as a plane: a scan or a photograph is seldom evenly lit."""
    terms = np.stack([np.ones(picture.shape), *np.indices(picture.shape)], -1)
    off = np.abs(picture - np.median(picture[mask]))
    blank = mask & (off <= np.quantile(off[mask], PAPER))
    return np.asarray(terms @ np.linalg.lstsq(terms[blank], picture[blank], rcond=None)[0])


def _enclosed(lines: Array) -> Array:
    """Return where an odd number of lines lie between a pixel and the outside, to their middles."""
    regions, count = ndimage.label(~lines)
    nearest = ndimage.distance_transform_edt(lines, return_distances=False, return_indices=True)
    regions = regions[tuple(nearest)]
    return np.asarray(_depths(regions, count)[regions] % 2 == 1)


def _depths(regions: Array, count: int) -> Array:
    """Return, for each label, the fewest borders between its region and the one at the corner."""
    first = np.r_[regions[:, 1:].ravel(), regions[1:].ravel()]
    second = np.r_[regions[:, :-1].ravel(), regions[:-1].ravel()]
    first, second = first[first != second], second[first != second]
    depths = np.full(count + 1, count)
    depths[regions[0, 0]] = 0
    for depth in range(count):
        beside = np.r_[second[depths[first] == depth], first[depths[second] == depth]]
        if not len(beside):
            break
        depths[beside] = np.minimum(depths[beside], depth + 1)
    return depths
