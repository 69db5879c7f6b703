"""From templates' score maps to a few numbers for each (Hong et al., §4.2)."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Literal

import numpy as np

from activebasis.arrays import Array, kernel

PoolingName = Literal["image", "quarters", "cells"]


@dataclass(frozen=True)
class Pooling:
    """Spatial pooling of a score map. A grid of n divides the image into n x n cells."""

    maxima: tuple[int, ...]
    """Grids in whose cells the greatest response is taken."""
    means: tuple[int, ...] = ()
    """Grids in whose cells the mean response is taken."""
    spread: float = 0.0
    """A mean's window is a Gaussian this many cells wide (σ), or the bare cell if 0."""
    power: int = 1
    """Means are of this power of the responses: 2 is their root mean square."""
    floor: float | None = None
    """A response is max(score - floor, 0). If None, it is max(log-likelihood ratio, 0)."""
    stride: int = 2
    """Working pixels between the positions that are scored."""
    whiten: bool = False

    @property
    def grids(self) -> list[tuple[str, int]]:
        """Each statistic with its grid, in the order of the features."""
        return [("max", n) for n in self.maxima] + [("mean", n) for n in self.means]

    @property
    def cells(self) -> list[tuple[str, int, int, int]]:
        """Each cell's statistic, grid, row and column, in the order of the features."""
        return [(s, n, y, x) for s, n in self.grids for y, x in product(range(n), repeat=2)]


CELLS = Pooling((1,), (1, 5), spread=0.5, power=2, floor=0.3, stride=4, whiten=True)
"""The default. docs/benchmarks.md says how its values were chosen."""
POOLINGS: dict[PoolingName, Pooling] = {
    "image": Pooling(maxima=(1,)),
    "quarters": Pooling(maxima=(1, 2), means=(1, 2)),
    "cells": CELLS,
}


def pool_cells(codes: Array, floors: Array, pooling: Pooling) -> tuple[Array, Array]:
    """Return each cell's maximum of max(code - floor, 0), and the mean of its power.

    `codes` is (pose, row, column) of 8-bit scores, and `floors` is (pose,). Both results are (pose,
    cell).
    """
    poses, rows, columns = codes.shape
    peaks = [
        codes[:, down, across].max((1, 2))
        for grid in pooling.maxima
        for down, across in product(_spans(rows, grid), _spans(columns, grid))
    ]
    maxima = np.maximum(np.stack(peaks, 1) - floors[:, None], 0)
    if not pooling.means:
        return maxima, maxima[:, :0]
    windows = [cell_windows(rows, columns, grid, pooling.spread) for grid in pooling.means]
    raised = excess(codes.reshape(poses, -1), floors, pooling.power)
    return maxima, raised @ np.concatenate(windows).reshape(-1, rows * columns).T


def cell_windows(rows: int, columns: int, grid: int, spread: float) -> Array:
    """Return (cell, row, column): each position's weight in each cell's mean."""
    down, across = _profiles(rows, grid, spread), _profiles(columns, grid, spread)
    windows: Array = down[:, None, :, None] * across[:, None]
    return windows.reshape(-1, rows, columns)


@kernel
def excess(codes: Array, floors: Array, power: int) -> Array:
    """Return max(code - floor, 0) to the power 1 or 2, for codes (pose, position)."""
    raised = np.empty(codes.shape, np.float32)
    for pose in range(len(codes)):
        floor = np.float32(floors[pose])
        for i in range(codes.shape[1]):
            above = max(np.float32(codes[pose, i]) - floor, np.float32(0))
            raised[pose, i] = above * above if power == 2 else above
    return raised


def _spans(length: int, grid: int) -> list[slice]:
    """Divide an axis into cells. A position on a boundary is in both, so that none is empty."""
    return [slice(i * length // grid, -(-(i + 1) * length // grid)) for i in range(grid)]


@lru_cache(maxsize=1024)
def _profiles(length: int, grid: int, spread: float) -> Array:
    """Return (cell, position): the weights of each cell's mean along one axis."""
    weights = np.zeros((grid, length), np.float32)
    for cell, span in enumerate(_spans(length, grid)):
        distance = (np.arange(length) + 0.5) * grid / length - (cell + 0.5)
        if spread:
            # The least weight keeps products clear of denormal numbers, which are slow.
            weights[cell] = np.exp(-np.minimum((distance / spread) ** 2 / 2, 20))
        else:
            weights[cell, span] = 1
    profiles: Array = weights / weights.sum(1, keepdims=True)
    return profiles
