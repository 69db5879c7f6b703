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
SHARES = np.array([1, 0.3], np.float32)[:, None, None]
"""The share of an error in the tones that is left in each band: the tones, and thin lines."""
LEAST_SPREAD = 0.01
"""The least spread, as a share of the tones' range. Resampling moves tones as much."""
POOLED, LEFT_OUT = 2.5, 1.5
"""Pixels over which the good parts' squared differences are averaged; and their weight."""
WORST = 2.5
"""The worst good part counts as at most this times the next, so that its speck hides little."""
VARIED = 0.15
"""The share of the good parts' greatest distance from their median that is added as spread."""
ON_EDGES, USUAL = 0.75, 0.75
"""Quantiles: of the slope, from which a pixel is on an edge; and of a part's errors on those."""
OWN_JITTER = 1.3
"""That quantile of a part's errors, times this, is added to the spread along its edges."""
MOST_JITTER = 2.5
"""Caps that error at this times the good parts' median one, or a part worn all round passes."""
LONE_JITTER, LONE_SPREAD = 0.5, 3.0
"""The spread with one example: pixels at an edge; and elsewhere, over the median difference."""
SHADOW_JITTER = 1.5
"""Pixels by which the estimate of a shadow's edge is off."""
UNUSUAL = (3.0, 6.0)
"""Spreads from which a pixel is part of a defect, and from which it counts in full."""
CORE = 0.55
"""A defect's pixel needs this share of the greatest difference nearby, as blur widens specks."""


@dataclass(frozen=True, eq=False)
class Variation:
    """Two or more good parts. Each array is (part, row, column)."""

    good: Array
    left: Array
    """What the blend of the others leaves of each."""
    area: Array
    """(row, column): the part's pixels."""

    @classmethod
    def of(cls, good: Array, area: Array) -> Self:
        """Leave out each in turn."""
        others = [np.delete(good, index, 0) for index in range(len(good))]
        left = [unexplained(g, o, np.median(o, 0)) for g, o in zip(good, others, strict=True)]
        return cls(good, np.array(left), area)

    def without(self, index: int) -> "Variation":
        """Return that of the other parts."""
        return Variation(np.delete(self.good, index, 0), np.delete(self.left, index, 0), self.area)

    @cached_property
    def middle(self) -> Array:
        """(row, column): their median."""
        return np.asarray(np.median(self.good, 0))

    @cached_property
    def slope(self) -> Array:
        """(row, column): the median's greatest slope near each pixel."""
        return steepest(self.middle) + 1e-6

    @cached_property
    def on_edges(self) -> Array:
        """(row, column): the steepest of the part's pixels."""
        return np.asarray(self.area & (self.slope >= np.quantile(self.slope[self.area], ON_EDGES)))

    @cached_property
    def spreads(self) -> Array:
        """(band, row, column): by how much a good part may differ from its blend."""
        farthest = smoothed(np.square(self.good - self.middle).max(0), POOLED)
        squares = np.sort([[smoothed(b * b, POOLED) for b in _bands(one)] for one in self.left], 0)
        squares = np.minimum(squares, WORST * squares[-2:][0])
        unseen = SHARES**2 * (LEAST_SPREAD**2 + VARIED**2 * farthest)
        return np.asarray(np.sqrt(unseen + LEFT_OUT * squares.mean(0)))

    def unusual(self, left: Array) -> Array:
        """Return how much each pixel counts as a defect, from what its blend leaves of a part.

        A part of a make or a light that was not taught differs a little along many edges, and a
        flawed one in one place. So the part's own usual error along its edges is allowed there.
        """
        jitter = OWN_JITTER * min(self._jitter(left), self._most_jitter)
        return _weights(left, np.hypot(self.spreads, jitter * SHARES * self.slope))

    def _jitter(self, left: Array) -> float:
        """Return a part's usual error along the edges, as a shift in pixels."""
        return float(np.quantile(np.abs(left[self.on_edges]) / self.slope[self.on_edges], USUAL))

    @cached_property
    def _most_jitter(self) -> float:
        return MOST_JITTER * float(np.median([self._jitter(one) for one in self.left]))


@lru_cache(maxsize=64)
def variation_of(pattern: Pattern) -> Variation:
    """Return what a taught pattern knows of good parts."""
    return Variation.of(pattern.good_planes, pattern.filled)


def unlike_example(detail: Array, shading: Array, example: Array, body: Array) -> Array:
    """Return what `Variation.unusual` does, from one example. A picture is detail plus shading."""
    left = unexplained(detail, example[None], example)
    own = LONE_SPREAD * np.median(np.abs(left[body]))
    shadow = SHADOW_JITTER * steepest(smoothed(shading, POOLED))
    spreads = SHARES * np.hypot(LEAST_SPREAD, LONE_JITTER * steepest(example))
    return _weights(left, np.maximum(spreads, np.maximum(own, shadow)))


def _weights(left: Array, spreads: Array) -> Array:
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
