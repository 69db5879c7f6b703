"""The tones that good parts have at each pixel, and where a part lies outside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.exact.bending import places_in, taken
from activebasis.exact.light import unshaded
from activebasis.exact.pattern import Pattern, smoothed

LEAST_SPREADS = (0.01, 0.05)
"""Of the example's range: for detail, which resampling moves as much, and for shading."""
POOLED, LEFT_OUT = 3.0, 3.0
"""Pixels over which the squares by which good parts leave the range are averaged; their weight."""
JITTER, LONE_JITTER = 0.3, 0.5
"""Pixels by which an edge's place spreads, beyond what good parts show; and if there are none."""
LONE_SPREAD = 3.0
"""With one example, the spread is this many times the part's own median difference from it."""
SHADOW_JITTER = 1.5
"""Pixels by which the estimate of a shadow's edge is off."""
UNUSUAL = (2.0, 5.0)
"""Spreads from which a pixel is part of a defect, and from which it counts in full."""
CORE = 0.65
"""Of the greatest difference near it, which a pixel must reach. Blur widens a dark speck."""
NEAR = np.ones((5, 5), np.uint8)


@dataclass(frozen=True, eq=False)
class Sample:
    """A part on a pattern's pixels and in its tones, as two planes that add up to its picture."""

    detail: Array
    shading: Array
    places: Array
    """(row, column, 2): where each pixel came from, in the rigidly aligned picture."""

    @classmethod
    def of(cls, picture: Array, pattern: Pattern, black: float) -> Self:
        """Split an evenly lit picture. `black` is the tone that no light would give."""
        places = places_in(picture, pattern)
        picture = taken(picture, places)
        detail = unshaded(picture, pattern.plane, black)
        return cls(detail, picture - detail, places)


@dataclass(frozen=True, eq=False)
class Band:
    """The range of some planes at each pixel, and the spread by which another may leave it."""

    low: Array
    middle: Array
    high: Array
    spread: Array

    @classmethod
    def of(cls, planes: Sequence[Array], least: float) -> Self:
        """Measure the spread by how far each plane lies outside the range of the others."""
        ordered, count = np.sort(planes, 0), len(planes)
        middle = (ordered[count // 2] + ordered[(count - 1) // 2]) / 2
        squares = least**2 + ((JITTER if count > 1 else LONE_JITTER) * _steepest(middle)) ** 2
        if count > 1:
            outside = (ordered[1] - ordered[0]) ** 2 + (ordered[-1] - ordered[-2]) ** 2
            squares += LEFT_OUT * smoothed(outside / count, POOLED)
        return cls(ordered[0], middle, ordered[-1], np.sqrt(squares))

    def unusual(self, plane: Array, least: Array | float = 0.0) -> Array:
        """Return how much each pixel counts as a defect, from 0 to 1."""
        spreads = np.maximum(plane - self.high, self.low - plane) / np.maximum(self.spread, least)
        weights = ((spreads - UNUSUAL[0]) / (UNUSUAL[1] - UNUSUAL[0])).clip(0, 1)
        off = np.abs(plane - self.middle)
        return np.asarray(weights * (off >= CORE * cv2.dilate(off * (weights > 0), NEAR)))


@dataclass(frozen=True, eq=False)
class Variation:
    """What good parts look like."""

    detail: Band
    shading: Band
    taught: bool

    @classmethod
    def of(cls, good: Sequence[Sample]) -> Self:
        """Learn from one part or more."""
        detail = Band.of([one.detail for one in good], LEAST_SPREADS[0])
        shading = Band.of([one.shading for one in good], LEAST_SPREADS[1])
        return cls(detail, shading, len(good) > 1)

    def unusual(self, sample: Sample, body: Array) -> tuple[Array, Array]:
        """Return how much each pixel counts as a defect; and the same with shadows counted too.

        One example does not tell a shadow from a broad stain. Good parts show the usual light.
        """
        least: Array | float = 0.0
        if not self.taught:
            off = LONE_SPREAD * np.median(np.abs(sample.detail - self.detail.middle)[body])
            light = smoothed(sample.shading, POOLED)
            least = np.maximum(off, SHADOW_JITTER * _steepest(light))
        detail = self.detail.unusual(sample.detail, least)
        either = np.maximum(detail, self.shading.unusual(sample.shading))
        return either if self.taught else detail, either


def _steepest(plane: Array) -> Array:
    return cv2.dilate(np.hypot(*np.gradient(plane)), NEAR)


def good_samples(pattern: Pattern) -> list[Sample]:
    """Return a pattern's good parts, or else its example."""
    return [Sample.of(plane, pattern, pattern.black) for plane in pattern.good_planes]


@lru_cache(maxsize=64)
def variation_of(pattern: Pattern) -> Variation:
    """Return what a pattern knows of good parts."""
    return Variation.of(good_samples(pattern))
