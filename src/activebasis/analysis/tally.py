"""Counts of right and wrong detections, and the usual figures made of them."""

import math
from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Tally:
    """What was found in one image or several. Tallies add up, so every object weighs the same."""

    true: int = 0
    found: int = 0
    right: int = 0
    miscounted: int = 0
    """The sum of |found - true| over the images, so that too many and too few never cancel."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def precision(self) -> float:
        """The share of the detections that are right; NaN if there are none."""
        return self.right / self.found if self.found else math.nan

    @property
    def recall(self) -> float:
        """The share of the objects that were found; NaN if there are none."""
        return self.right / self.true if self.true else math.nan

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall; 1 with no objects and no detections."""
        return 2 * self.right / (self.found + self.true) if self.found + self.true else 1.0

    @property
    def count_error(self) -> float:
        """How far the counts are off, as a share of the true count, or of 1 if that is 0."""
        return self.miscounted / max(self.true, 1)
