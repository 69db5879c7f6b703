"""How an object looks in tone and colour: the term that Hong et al. (§5.1) ask for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within

MAX_SIDE = 400


@dataclass(frozen=True, eq=False)
class Patch:
    """A small picture of the object in the template's pose, centred on it."""

    values: Array
    """(channel, row, column): lightness and, in colour, two opponent channels."""
    weights: Array
    """(row, column): how much each pixel matters."""
    spacing: float
    """The input's pixels from one of the patch's to the next, at scale 1."""

    def __post_init__(self) -> None:
        shape = self.weights.shape
        require(self.values.shape in ((1, *shape), (3, *shape)), "a patch's arrays do not agree")
        require(len(shape) == 2 and self.used.sum() >= 4, "a patch is empty")
        require_within("a patch's sides", shape, 3, MAX_SIDE)
        require_within("a patch's spacing", self.spacing, 0.05, 1e4)
        require_within("a patch's values", np.abs(self.values).max(), 0, 1000)
        require_within("a patch's weights", (self.weights.min(), self.weights.max()), 0, 1)

    @cached_property
    def used(self) -> Array:
        """(row, column): whether a pixel is one of the points."""
        return self.weights > 0

    @cached_property
    def points(self) -> Array:
        """(point, 2): x and y from the centre, in the input's pixels at scale 1."""
        return grid_points(self.weights.shape, self.spacing)[self.used.ravel()]

    @cached_property
    def shares(self) -> Array:
        """(point,): the weights, summing to 1."""
        shares: Array = (self.weights[self.used] / self.weights.sum()).astype(np.float32)
        return shares

    @cached_property
    def samples(self) -> Array:
        """(channel, point): the values."""
        return np.ascontiguousarray(self.values[:, self.used], np.float32)

    @cached_property
    def sparse(self) -> "Patch":
        """The patch at every other point, which is enough to choose among rough poses."""
        kept = np.indices(self.weights.shape).sum(0) % 2 * self.weights
        return Patch(self.values, kept, self.spacing) if np.count_nonzero(kept) >= 30 else self

    @cached_property
    def contrast(self) -> float:
        """The weighted standard deviation of the values, summed over the channels."""
        centred = self.samples - (self.samples @ self.shares)[:, None]
        return float(np.sqrt((centred**2 @ self.shares).sum() + 1e-9))


@dataclass(frozen=True, eq=False)
class Appearance:
    """The mean patch that a match is compared with, after its strokes have placed it."""

    patch: Patch
    core: Array
    """(point,): whether each of the patch's points is well inside the object."""
    trust: float = 1.0
    """The weight of appearance against strokes: 0 if the examples differ in it, up to 1."""
    detail: Patch | None = None
    """A finer picture of the example, which fixes the pose of near copies."""

    def __post_init__(self) -> None:
        fits = self.core.shape == self.patch.shares.shape and self.core.dtype == bool
        require(fits and self.core.any(), "an appearance has no core, or it does not fit")
        require_within("trust", self.trust, 0, 1)


def grid_points(shape: tuple[int, ...], spacing: float) -> Array:
    """Return (rows * columns, 2): the x and y of a grid's points, from its centre."""
    rows, columns = shape
    y, x = np.mgrid[:rows, :columns]
    points: Array = np.c_[x.ravel() - (columns - 1) / 2, y.ravel() - (rows - 1) / 2] * spacing
    return points


def ring_points(radii: Array, turns: int) -> Array:
    """Return (rings * turns, 2): x and y, anticlockwise round each ring. A turn is then a roll."""
    points: Array = np.outer(radii, np.exp(-2j * np.pi * np.arange(turns) / turns)).view(float)
    return points.reshape(-1, 2)


def standardised(values: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return patches (match, channel, point) at zero mean and unit contrast; means; contrasts."""
    shares = np.broadcast_to(weights / (weights.sum(-1, keepdims=True) + 1e-12), values[:, 0].shape)
    means = np.einsum("mcp,mp->mc", values, shares)[..., None]
    centred = values - means
    contrasts = np.sqrt(np.einsum("mcp,mp->m", centred**2, shares) + 1e-9)
    return centred / contrasts[:, None, None], means, contrasts
