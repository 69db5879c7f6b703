"""What a person has said of one image."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from activebasis.errors import require

MAX_VALUE = 1e9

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
    clicks: tuple[tuple[float, float], ...] = ()
    """The x and y at which objects were added. Two far apart on one object make it a pair."""

    def __post_init__(self) -> None:
        poses = np.reshape(np.array(self.objects, float), (-1, 9))
        numbers = np.r_[poses.ravel(), np.ravel(self.refused), np.ravel(self.clicks)]
        numbers = np.r_[numbers, np.array(self.checked, float)]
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
