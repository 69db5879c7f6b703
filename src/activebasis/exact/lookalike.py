"""Telling a covered part from another part that shares some of its edges."""

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.exact.pattern import Pattern

REPLACED = (0.07, 0.12)
"""Shares of replaced edges over which the score falls to `LOOKALIKE`. Covers seldom reach 5%."""
LOOKALIKE = 0.35
"""The most that a look-alike scores: under every threshold, but within reach of `min_score`."""
WINDOW = (21, 0.2)
"""The side of the window in which tones are compared: pixels, or a share of the size if more."""
OTHER_TONE, BOTH_WAYS = 0.8, 0.03
"""This share of the window must be so many deviations lighter, and as much of it darker.

A chip, a stain or an overlapping silhouette changes the tones one way only.
"""
SAME_TONE, SAME_GROUND = 0.1, 0.3
"""On the same ground, tones agree to this many of their deviations, in this share of the window."""


def replaced(pattern: Pattern, picture: Array, found: Array) -> float:
    """Return the share of the edges in whose place different ones stand, on the same ground.

    `picture` is the image in the pattern's frame, and `found` has a flag for each edge.
    """
    edges, example = pattern.edges, pattern.plane
    if found.mean() > 1 - REPLACED[0] or found.sum() < 2:
        return 0.0
    seen, expected = (plane[*pattern.beside(edges[found])] for plane in (picture, example))
    known = np.isfinite(seen)
    seen, expected = seen[known], expected[known]
    if known.sum() < 2 or (slope := np.cov(seen, expected)[0, 1]) == 0:
        return 0.0
    lit = (picture - seen.mean()) * np.copysign(expected.std() / seen.std(), slope)
    lit = np.nan_to_num(lit + expected.mean(), nan=-1).astype(np.float32)
    side = round(max(WINDOW[0], WINDOW[1] * pattern.size)) | 1

    def mean(plane: Array) -> Array:
        return cv2.blur(plane.astype(np.float32), (side, side))

    contrast = np.sqrt(np.abs(mean(example * example) - mean(example) ** 2))
    change = (lit - example) / (contrast + 1e-6)
    both_ways = np.minimum(mean(change > OTHER_TONE), mean(change < -OTHER_TONE)) > BOTH_WAYS
    ground = mean(np.abs(change) < SAME_TONE) > SAME_GROUND
    missing = pattern.pixels_at(edges.points[~found])
    return float((both_ways & ground)[*missing].sum() / len(edges))


def ceiling(share: float) -> float:
    """Return the most that a match scores when a share of its edges is replaced."""
    return float(np.interp(share, REPLACED, (1, LOOKALIKE)))
