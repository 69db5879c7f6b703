"""The aligned crops and statistics of a template's objects, from which cues are computed."""

from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within

SIDE = 24
"""Pixels across an aligned crop: an object and its surroundings, in the template's pose."""
MAX_CROPS, MAX_VALUE = 5000, 1e6
LEAST_SUPPORT = 3
"""With fewer expected objects than this besides the examples, a template is of a unique thing."""


@dataclass(frozen=True)
class Typical:
    """Medians or means of some cues, over the matches that a template was learned from."""

    correlation: float = 1.0
    strokes: float = 1.0
    size: float = 0.0
    """The log of the scale."""
    verdict: float = 0.0
    """The network's logit."""
    others: float = 0.0
    """The network's mean logit at its best peaks besides the examples, before learning; or 0."""
    offset: float = 0.0
    """What is added to the logit of each match that the network has judged."""

    def __post_init__(self) -> None:
        require_within("a typical value", tuple(vars(self).values()), -10, 10)


@dataclass(frozen=True, eq=False)
class Profile:
    """Aligned crops of the examples, and a summary of the matches learned from."""

    window: Array
    """(row, column): how much each pixel of an aligned crop matters, from 0 to 1."""
    examples: Array
    """(example, channel, row, column)."""
    mean: Array
    """(channel, row, column): that of all the matches learned from."""
    negatives: tuple[Array, ...] = ()
    """Those of the negative examples, in the poses where the template fits them best."""
    typical: Typical = Typical()
    support: float | None = None
    """The expected number of objects besides the examples, if the images were searched."""
    has_ground: bool = True
    """Whether the examples' images included background around them."""

    def __post_init__(self) -> None:
        shape = (3 if len(self.mean) == 3 else 1, SIDE, SIDE)
        require_within("the number of examples", len(self.examples), 1, MAX_CROPS)
        require_within("the number of negatives", len(self.negatives), 0, MAX_CROPS)
        shapes = [
            (self.window, (SIDE, SIDE)),
            (self.examples, (len(self.examples), *shape)),
            *((one, shape) for one in (self.mean, *self.negatives)),
        ]
        fits = all(a.shape == shape and np.abs(1.0 * a).max() < MAX_VALUE for a, shape in shapes)
        require(fits, "a profile's arrays do not agree, or hold absurd numbers")
        require_within("a profile's window", (self.window.min(), self.window.max()), 0, 1)
        require(self.window.any(), "a profile's window is empty")
        require_within("a profile's support", self.support or 0, 0, 1e9)

    @property
    def is_lone(self) -> bool:
        """Whether the template is of a unique thing, and not of a class."""
        return (self.support or 0) < LEAST_SUPPORT
