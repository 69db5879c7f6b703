"""What the kernels need to know of a stack's channels, whatever they stand for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from activebasis.arrays import Array

TOP = 255
"""The greatest code in a stack."""


@dataclass(frozen=True, eq=False)
class Stack:
    """Maps of shape (channel, row, column), whose values are `codes * scale + offset`.

    Beyond its border a stack is taken to hold code 0.
    """

    codes: Array
    scale: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Layer:
    """Channels in groups of `turns`, each group one element turning anticlockwise by `period`."""

    turns: int
    period: float
    """Degrees after which an element looks the same again: 180 or 360."""
    moves: Array
    """(channel, move, 3): the channel, dy and dx to which each may move, smallest move first."""
    inhibited: Callable[[int], Array]
    """Returns (n, 3): each channel, dy and dx that overlaps an element of a channel at (0, 0)."""

    @property
    def channels(self) -> int:
        """The number of maps in this layer's stacks."""
        return len(self.moves)

    def angle(self, channel: Array) -> Array:
        """Return the degrees by which each channel's element is turned."""
        angle: Array = channel % self.turns * (self.period / self.turns)
        return angle

    def turned(self, channel: Array, matrices: Array) -> Array:
        """Return (poses, elements): the channel that each element falls in under each pose."""
        own, which = np.unique(channel % self.turns, return_inverse=True)
        radians, (a, b, c, d) = np.radians(self.angle(own)), matrices.reshape(-1, 4).T[..., None]
        # A mirror swaps an element's left and right, unless its direction is reversed too.
        sign, cos, sin = np.sign(a * d - b * c), np.cos(radians), np.sin(radians)
        radians = np.arctan2(sign * (d * sin - c * cos), sign * (a * cos - b * sin))
        steps = np.degrees(radians) * (self.turns / self.period)
        turn = np.floor(steps + 0.5 + 1e-6).astype(np.int64) % self.turns
        turned: Array = channel - channel % self.turns + turn.take(which, axis=1)
        return turned

    def reversed(self, channel: Array) -> Array:
        """Return the channels of elements turned by half a turn."""
        half = round(self.turns * 180 / self.period)
        opposite: Array = channel - channel % self.turns + (channel + half) % self.turns
        return opposite

    def placed(
        self, channel: Array, dy: Array, dx: Array, matrices: Array, centres: Array | None = None
    ) -> Array:
        """Return (poses, elements, 3): whole channel, row and column of elements in each pose.

        `centres` is (poses, 2) of x and y; without it, the results are offsets.
        """
        places = (matrices.reshape(-1, 2) @ np.array([dx, dy])).reshape(len(matrices), 2, len(dx))
        places = np.floor((places if centres is None else places + centres[..., None]) + 0.5)
        placed = np.empty((len(matrices), len(dx), 3), np.int64)
        placed[..., 0] = self.turned(channel, matrices)
        placed[..., 1], placed[..., 2] = places[:, 1], places[:, 0]
        return placed


def pose_matrices(
    angle: ArrayLike, scale: ArrayLike = 1.0, aspect: ArrayLike = 1.0, mirrored: ArrayLike = False
) -> Array:
    """Return (poses, 2, 2), acting on (x, y): mirror x, stretch, scale, then turn anticlockwise."""
    radians, stretch = np.radians(angle), np.sqrt(aspect)
    cos, sin = np.cos(radians), np.sin(radians)
    wide, high = np.where(mirrored, -stretch, stretch) * scale, scale / stretch
    matrices = np.empty((np.broadcast(cos, wide).size, 2, 2))
    matrices[:, 0, 0], matrices[:, 0, 1] = cos * wide, sin * high
    matrices[:, 1, 0], matrices[:, 1, 1] = -sin * wide, cos * high
    return matrices


def wrapped(angle: Array, period: Array | float = 360.0) -> Array:
    """Return degrees brought into (-period / 2, period / 2]."""
    within: Array = period / 2 - (period / 2 - angle) % period
    return within
