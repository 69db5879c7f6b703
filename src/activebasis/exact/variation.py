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
from activebasis.exact.pattern import Pattern, pixel_grid, smoothed

LEAST_SPREADS = (0.01, 0.08, 0.004)
"""Of the example's range: for detail, which resampling moves as much; shading; and thin lines."""
THIN = 1.5
"""The blur in pixels that is subtracted to leave those. Good parts vary less in what remains."""
POOLED, LEFT_OUT = 3.0, 6.0
"""Pixels over which the squares by which good parts leave the range are averaged; their weight."""
JITTER, LONE_JITTER = 0.3, 0.5
"""Pixels by which an edge's place spreads, beyond what good parts show; and if there are none."""
LONE_SPREAD = 3.0
"""With one example, the spread is this many times the part's own median difference from it."""
SHADOW_JITTER = 1.5
"""Pixels by which the estimate of a shadow's edge is off."""
STEPS, LASTING = (-20, -10, 10, 20), 1.5
"""What three of these places along an edge share is spread, up to so many times `widest`."""
UNUSUAL = (2.0, 5.0)
"""Spreads from which a pixel is part of a defect, and from which it counts in full."""
CORE = 0.65
"""Of the greatest difference near it, which a pixel must reach. Blur widens a dark speck."""
NEAR = np.ones((5, 5), np.uint8)


@dataclass(frozen=True, eq=False)
class Sample:
    """A part on a pattern's pixels and in its tones. Detail and shading add up to its picture."""

    detail: Array
    shading: Array
    thin: Array
    """The finest of the detail, where a scratch stands out."""
    places: Array
    """(row, column, 2): where each pixel came from, in the rigidly aligned picture."""

    @classmethod
    def of(cls, picture: Array, pattern: Pattern, black: float) -> Self:
        """Split an evenly lit picture. `black` is the tone that no light would give."""
        places = places_in(picture, pattern)
        picture = taken(picture, places)
        detail = unshaded(picture, pattern.plane, black)
        return cls(detail, picture - detail, detail - smoothed(detail, THIN), places)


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

    def outside(self, plane: Array) -> Array:
        """Return how far each pixel lies outside the range; below 0 inside it."""
        return np.asarray(np.maximum(plane - self.high, self.low - plane))

    def unusual(self, plane: Array, least: Array | float = 0.0) -> Array:
        """Return how much each pixel counts as a defect, from 0 to 1."""
        spreads = self.outside(plane) / np.maximum(self.spread, least)
        weights = ((spreads - UNUSUAL[0]) / (UNUSUAL[1] - UNUSUAL[0])).clip(0, 1)
        off = np.abs(plane - self.middle)
        return np.asarray(weights * (off >= CORE * cv2.dilate(off * (weights > 0), NEAR)))


@dataclass(frozen=True, eq=False)
class Variation:
    """What good parts look like."""

    detail: Band
    shading: Band
    thin: Band
    taught: bool
    along: Array
    """(step, row, column, 2): places along the edge that each pixel lies on; outside if none."""
    widest: float
    """How far good parts differ where they differ most."""

    @classmethod
    def of(cls, good: Sequence[Sample]) -> Self:
        """Learn from one part or more."""
        detail = Band.of([one.detail for one in good], LEAST_SPREADS[0])
        shading = Band.of([one.shading for one in good], LEAST_SPREADS[1])
        thin = Band.of([one.thin for one in good], LEAST_SPREADS[2])
        widest = float(np.percentile(detail.high - detail.low, 99))
        return cls(detail, shading, thin, len(good) > 1, _along_edges(detail.middle), widest)

    def unusual(self, sample: Sample, body: Array) -> tuple[Array, Array]:
        """Return how much each pixel counts as a defect; and the same with shadows counted too.

        One example does not tell a shadow from a broad stain. Good parts show the usual light.
        """
        least, widest = np.zeros_like(sample.detail), self.widest
        if not self.taught:
            widest = LONE_SPREAD * float(
                np.median(np.abs(sample.detail - self.detail.middle)[body])
            )
            least = np.maximum(widest, SHADOW_JITTER * _steepest(smoothed(sample.shading, POOLED)))
        detail = self._local(self.detail, sample.detail, least, widest)
        thin = self._local(self.thin, sample.thin, least, widest)
        # Beside a speck, the thin band has a ring of the other sign.
        thin *= (sample.detail - self.detail.middle) * (sample.thin - self.thin.middle) > 0
        detail = np.maximum(detail, thin)
        either = np.maximum(detail, self.shading.unusual(sample.shading))
        return either if self.taught else detail, either

    def _local(self, band: Band, plane: Array, least: Array, widest: float) -> Array:
        """Return what is unusual, less what goes on along an edge, as on a side lit otherwise."""
        outside = cv2.dilate(band.outside(plane), None)  # type: ignore[call-overload]
        a, b, c, d = (cv2.remap(outside, at, None, cv2.INTER_NEAREST) for at in self.along)
        lows, highs = (np.minimum(a, b), np.minimum(c, d)), (np.maximum(a, b), np.maximum(c, d))
        second = np.minimum(np.maximum(*lows), np.minimum(*highs))
        return band.unusual(plane, np.maximum(least, np.minimum(second, LASTING * widest)))


def _along_edges(plane: Array) -> Array:
    y, x = np.gradient(plane)
    xx, xy, yy = (smoothed(term, POOLED + 1) for term in (x * x, x * y, y * y))
    across, steps = np.arctan2(2 * xy, xx - yy) / 2, np.array(STEPS, np.float32)
    along = np.dstack([-np.sin(across), np.cos(across)])
    places = pixel_grid(plane.shape) + np.multiply.outer(steps, along)
    return np.where((xx + yy > LEAST_SPREADS[0] ** 2)[..., None], places, np.float32(-1))


def _steepest(plane: Array) -> Array:
    return cv2.dilate(np.hypot(*np.gradient(plane)), NEAR)


def good_samples(pattern: Pattern) -> list[Sample]:
    """Return a pattern's good parts, or else its example."""
    return [Sample.of(plane, pattern, pattern.black) for plane in pattern.good_planes]


@lru_cache(maxsize=64)
def variation_of(pattern: Pattern) -> Variation:
    """Return what a pattern knows of good parts."""
    return Variation.of(good_samples(pattern))
