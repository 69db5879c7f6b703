"""A user's corrections to one image."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require

MAX_VALUE = 1e9

EVERY_KIND = -1

Pose = tuple[int, float, float, float, float, float, float, bool, bool]
"""A match's template, x, y, angle, scale, aspect and axis; and if it is mirrored and inverted."""


@dataclass(frozen=True)
class Marks:
    """The objects, refusals and fully labelled regions that a search of one image keeps to."""

    image: str
    """The fingerprint of its pixels."""
    objects: tuple[Pose, ...] = ()
    refused: tuple[tuple[int, float, float, float], ...] = ()
    """A template or `EVERY_KIND`, then the x, y and radius of a circle with none of its kind."""
    checked: tuple[int, ...] = ()
    """The fully labelled region: the starts and ends of runs of pixels, row after row."""
    clicks: tuple[tuple[float, float], ...] = ()
    """The x and y of the clicks that added objects. Two far apart on one object split it."""
    outlines: tuple[tuple[float, ...], ...] = ()
    """For each object, its x and y, then those of each corner of its shown or drawn outline."""

    def __post_init__(self) -> None:
        poses = np.reshape(np.array(self.objects, float), (-1, 9))
        numbers = np.r_[poses.ravel(), np.ravel(self.refused), np.ravel(self.clicks)]
        numbers = np.r_[numbers, np.array(self.checked, float), *self.outlines]
        require((np.abs(numbers) <= 4 * MAX_VALUE).all(), "a mark holds an absurd number")
        require(((poses[:, 4:6] > 0.01) & (poses[:, 4:6] < 100)).all(), "a mark's size is absurd")
        whole = all(len(row) >= 8 and len(row) % 2 == 0 for row in self.outlines)
        require(whole, "a mark's outline has too few corners")

    def outlines_at(self) -> dict[tuple[float, ...], Array]:
        """Return the outlines as (points, 2), by their objects' x and y."""
        return {row[:2]: np.reshape(row[2:], (-1, 2)) for row in self.outlines}

    def with_outlines(self, outlines: Mapping[Any, Array]) -> "Marks":
        """Return the marks with these outlines too, and none of an object that has gone."""
        every = self.outlines_at() | dict(outlines)
        places = (pose[1:3] for pose in self.objects if pose[1:3] in every)
        return replace(
            self, outlines=tuple((*at, *every[at].round(3).ravel().tolist()) for at in places)
        )

    def renumbered(self, numbers: Mapping[int, int]) -> "Marks":
        """Return the marks with their templates' new numbers; without those that have none."""
        new = {**numbers, EVERY_KIND: EVERY_KIND}
        return replace(
            self,
            objects=tuple((new[o[0]], *o[1:]) for o in self.objects if o[0] in new),
            refused=tuple((new[r[0]], *r[1:]) for r in self.refused if r[0] in new),
        )
