"""A short weighted list of (channel, dy, dx): what every layer's templates are made of."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require

MAX_ELEMENTS = 500
MAX_OFFSET = 1000
MAX_WEIGHT = 100_000
"""A part has the λ and log Z of all its strokes together."""


@dataclass(frozen=True, eq=False)
class Sketch:
    """Elements in the order in which they were picked; each field has shape (elements,).

    The score at a position is the sum of weight * pooled response - log_z (Hong et al., 2.11).
    """

    channel: Array
    dy: Array
    """Rows below the centre, in working pixels; not necessarily whole."""
    dx: Array
    weight: Array
    """λ"""
    log_z: Array
    """log Z(λ)"""

    def __post_init__(self) -> None:
        columns = (self.channel, self.dy, self.dx, self.weight, self.log_z)
        require(all(c.shape == (self.channel.size,) for c in columns), "strokes differ in number")
        require(1 <= len(self) <= MAX_ELEMENTS, f"a template needs 1 to {MAX_ELEMENTS} strokes")
        sane = np.abs(columns[:3]).max() <= MAX_OFFSET and np.abs(columns[3:]).max() <= MAX_WEIGHT
        require(sane, "a stroke has a number that is NaN or absurd")
        require(self.channel.dtype.kind == "i" and self.channel.min() >= 0, "a channel is invalid")

    @classmethod
    def blank(cls) -> Self:
        """Return a stand-in for a sketch that is yet to be learned."""
        return cls(np.zeros(1, np.int64), np.zeros(1), np.zeros(1), np.ones(1), np.zeros(1))

    def __len__(self) -> int:
        return len(self.channel)

    def __getitem__(self, chosen: slice | Array) -> Self:
        return type(self)(*(column[chosen] for column in vars(self).values()))

    @property
    def reach(self) -> float:
        """The distance from the centre to the farthest element."""
        return float(np.hypot(self.dy, self.dx).max())
