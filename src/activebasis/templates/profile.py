"""What the fitted score knows of one template's objects, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within

VIEW_SIDE = 24
"""Pixels across a view: an object and its surroundings, in the template's pose."""
DESCRIPTOR_LENGTHS = {1: 308, 3: 390}
"""By the number of channels. A gray descriptor is the start of a colour one."""
MAX_VIEWS, MAX_VALUE = 5000, 1e6


@dataclass(frozen=True)
class Typical:
    """The middle values of some cues, among the matches that a template was learned from."""

    correlation: float = 1.0
    strokes: float = 1.0
    size: float = 0.0
    """The log of the scale."""
    size_spread: float = 0.0
    stretch: float = 0.0
    """The log of the aspect."""
    example_correlation: float = 1.0
    """That of the examples alone, which are known to be right."""

    def __post_init__(self) -> None:
        require_within("a typical value", tuple(vars(self).values()), -10, 10)


@dataclass(frozen=True, eq=False)
class Profile:
    """The examples, and a summary of the matches learned from."""

    window: Array
    """(row, column): how much each pixel of a view matters, from 0 to 1."""
    examples: Array
    """(example, channel, row, column): their views."""
    patches: Array
    """(example, channel, point): the same at the points of the template's patch."""
    mean: Array
    """(channel, row, column): the mean view."""
    descriptor: Array
    """The mean descriptor."""
    discriminant: Array
    """An offset, then a weight for each term of a descriptor less the mean one."""
    negatives: tuple[Array, ...] = ()
    """Views of the negative examples, in the poses where the template fits them best."""
    typical: Typical = Typical()
    support: float = 0.0
    """How many objects besides the examples the images learned from were expected to hold."""
    has_ground: bool = True
    """Whether the examples' images showed anything around them."""

    def __post_init__(self) -> None:
        view, length = self.mean.shape, DESCRIPTOR_LENGTHS.get(len(self.mean), 0)
        require_within("the number of examples", len(self.examples), 1, MAX_VIEWS)
        require_within("the number of negative views", len(self.negatives), 0, MAX_VIEWS)
        shapes = [
            (self.window, (VIEW_SIDE, VIEW_SIDE)),
            (self.mean[0], (VIEW_SIDE, VIEW_SIDE)),
            (self.examples, (len(self.examples), *view)),
            (self.patches, (len(self.examples), view[0], self.patches.shape[-1])),
            (self.descriptor, (length,)),
            (self.discriminant, (length + 1,)),
            *((negative, view) for negative in (self.mean, *self.negatives)),
        ]
        fits = all(a.shape == shape and np.abs(1.0 * a).max() < MAX_VALUE for a, shape in shapes)
        require(fits, "a profile's arrays do not agree, or hold absurd numbers")
        require_within("a profile's window", (self.window.min(), self.window.max()), 0, 1)
        require(self.window.any(), "a profile's window is empty")
        require_within("a profile's support", self.support, 0, 1e9)
