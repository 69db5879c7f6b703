"""How far good parts differ from their blends at each pixel, and where a part differs more."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.exact.blend import NEAR, steepest, unexplained
from activebasis.exact.pattern import Pattern, smoothed

THIN = 1.5
"""The blur in pixels that is subtracted to leave thin lines. Good parts vary less in those."""
LEAST_SPREADS = (0.01, 0.003)
"""Of the tones' range: for the tones, which resampling moves as much; and for thin lines."""
THIN_SHARE = 0.3
"""Of an error in the tones, which is left in the thin lines."""
POOLED, LEFT_OUT = 2.5, 1.5
"""Pixels over which the good parts' squared differences are averaged; and their weight."""
VARIED = 0.2
"""Of the good parts' greatest distance from their median. What varies much may vary in new ways."""
JITTER, LONE_JITTER = 0.05, 0.5
"""Pixels by which an edge's place spreads, beyond what good parts show; and if there are none."""
LONE_SPREAD = 3.0
"""With one example, the spread is this many times the part's own median difference from it."""
SHADOW_JITTER = 1.5
"""Pixels by which the estimate of a shadow's edge is off."""
UNUSUAL = (3.0, 6.0)
"""Spreads from which a pixel is part of a defect, and from which it counts in full."""
CORE = 0.55
"""Of the greatest difference near it, which a pixel must reach. Blur widens a dark speck."""


@dataclass(frozen=True, eq=False)
class Variation:
    """Two or more good parts. Each array is (part, row, column)."""

    good: Array
    left: Array
    """What the blend of the others leaves of each."""

    @classmethod
    def of(cls, good: Array) -> Self:
        """Leave out each in turn."""
        others = [np.delete(good, index, 0) for index in range(len(good))]
        left = [unexplained(g, o, np.median(o, 0)) for g, o in zip(good, others, strict=True)]
        return cls(good, np.array(left))

    def without(self, index: int) -> "Variation":
        """Return that of the other parts."""
        return Variation(np.delete(self.good, index, 0), np.delete(self.left, index, 0))

    @cached_property
    def middle(self) -> Array:
        """(row, column): their median."""
        return np.asarray(np.median(self.good, 0))

    @cached_property
    def spreads(self) -> Array:
        """(band, row, column): by how much a good part may differ from its blend."""
        farthest = smoothed(np.square(self.good - self.middle).max(0), POOLED)
        error = np.sqrt((JITTER * steepest(self.middle)) ** 2 + VARIED**2 * farthest)
        squares = np.mean(np.square([_bands(one) for one in self.left]), 0)
        shown = np.array([smoothed(band, POOLED) for band in squares])
        return np.asarray(np.sqrt(_spreads(error) ** 2 + LEFT_OUT * shown))

    def unusual(self, picture: Array) -> Array:
        """Return how much each pixel of an evenly lit picture counts as a defect, from 0 to 1."""
        return weights_of(unexplained(picture, self.good, self.middle), self.spreads)


@lru_cache(maxsize=64)
def variation_of(pattern: Pattern) -> Variation:
    """Return what a taught pattern knows of good parts."""
    return Variation.of(pattern.good_planes)


def unlike_example(detail: Array, shading: Array, example: Array, body: Array) -> Array:
    """Return what `Variation.unusual` does, from one example. A picture is detail plus shading."""
    left = unexplained(detail, example[None], example)
    own = LONE_SPREAD * np.median(np.abs(left[body]))
    shadow = SHADOW_JITTER * steepest(smoothed(shading, POOLED))
    spreads = _spreads(LONE_JITTER * steepest(example))
    return weights_of(left, np.maximum(spreads, np.maximum(own, shadow)))


def weights_of(left: Array, spreads: Array) -> Array:
    """Return how much each pixel counts as a defect, from what a blend leaves."""
    weights = np.zeros_like(left)
    for band, spread in zip(_bands(left), spreads, strict=True):
        # Beside a speck, the thin lines have a ring of the other sign.
        off = np.abs(band) * (band * left > 0)
        own = ((off / spread - UNUSUAL[0]) / (UNUSUAL[1] - UNUSUAL[0])).clip(0, 1)
        weights = np.maximum(weights, own * (off >= CORE * cv2.dilate(off * (own > 0), NEAR)))
    return weights


def _bands(plane: Array) -> tuple[Array, Array]:
    """Return the tones, and the thin lines among them."""
    return plane, plane - smoothed(plane, THIN)


def _spreads(error: Array) -> Array:
    """Return (band, row, column): the least spreads, with an error in the tones."""
    tones, thin = LEAST_SPREADS
    return np.array([np.hypot(tones, error), np.hypot(thin, THIN_SHARE * error)])
