"""What a user has taught: marks on known images, and evidence for all others."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within

MAX_ROWS, MAX_VALUE = 5000, 1e9

EVERY_KIND = -1

Pose = tuple[int, float, float, float, float, float, float, bool, bool]
"""A match's template, x, y, angle, scale, aspect and axis; and if it is mirrored and inverted."""


@dataclass(frozen=True)
class Marks:
    """What a search of one image has to obey."""

    image: str
    """The fingerprint of its pixels."""
    objects: tuple[Pose, ...] = ()
    refused: tuple[tuple[int, float, float, float], ...] = ()
    """A template or `EVERY_KIND`, then the x, y and radius of a circle with none of its kind."""
    checked: tuple[int, ...] = ()
    """Where every object is marked: the starts and ends of runs of pixels, row after row."""

    def __post_init__(self) -> None:
        poses = np.reshape(np.array(self.objects, float), (-1, 9))
        numbers = np.r_[poses.ravel(), np.ravel(self.refused), np.array(self.checked, float)]
        require((np.abs(numbers) <= 4 * MAX_VALUE).all(), "a mark holds an absurd number")
        require(((poses[:, 4:6] > 0.01) & (poses[:, 4:6] < 100)).all(), "a mark's size is absurd")

    def renumbered(self, numbers: Mapping[int, int]) -> "Marks":
        """Return the marks with their templates' new numbers; without those that have none."""
        new = {**numbers, EVERY_KIND: EVERY_KIND}
        return replace(
            self,
            objects=tuple((new[o[0]], *o[1:]) for o in self.objects if o[0] in new),
            refused=tuple((new[r[0]], *r[1:]) for r in self.refused if r[0] in new),
        )


@dataclass(frozen=True, eq=False)
class Evidence:
    """Candidates whose answers are known or presumed, and the correction fitted to them."""

    origin: Array
    """The mean of a candidate's descriptor and cues."""
    axes: Array
    """(term, feature): what turns those into a few features."""
    rows: Array
    """(row, 2 + feature): a number for the image, the prior's log-odds, and the features."""
    targets: Array
    """(row,): from 0 to 1."""
    weights: Array
    coefficients: Array
    """(row,): each one's share in the correction."""

    def __post_init__(self) -> None:
        count, features = len(self.rows), self.axes.shape[-1]
        require_within("the number of lessons' rows", count, 1, MAX_ROWS)
        shapes = [
            (self.origin, (len(self.origin),)),
            (self.axes, (len(self.origin), features)),
            (self.rows, (count, 2 + features)),
            *((column, (count,)) for column in (self.targets, self.weights, self.coefficients)),
        ]
        fits = all(a.shape == shape and np.abs(1.0 * a).max() < MAX_VALUE for a, shape in shapes)
        require(fits and self.weights.min() > 0, "the lessons' arrays do not agree, or are absurd")
