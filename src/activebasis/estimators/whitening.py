"""ZCA whitening of pooled responses, which are correlated because templates resemble each other."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require_within
from activebasis.estimators.pooling import Pooling

SHRINKAGE = 0.5
"""Added to every variance, as a share of their mean, so that noise is not amplified."""
LENGTH = 12.0
"""The norm of an image's features, at which a logistic regression does well with its default C."""
POWER = 0.5
"""Responses are skewed, so a few large ones would dominate. Their square roots are about normal."""
DIGITS = 4
"""Decimals kept, so that a saved classifier is short."""
MOST_ROWS = 20_000
"""Cells that the covariance is measured on."""


@dataclass(frozen=True, eq=False)
class Whitening:
    """Decorrelates the words, by one matrix for all cells, and gives each grid a fixed norm."""

    mean: Array
    """(cell, word)"""
    matrix: Array
    """(word, word), symmetric, so that each feature still stands for its own word."""
    power: float = 1.0
    """Responses are raised to this first."""

    def __post_init__(self) -> None:
        require_within("a whitening's power", self.power, 0.1, 1)

    @classmethod
    def fitted(cls, described: Array) -> Self:
        """Measure responses of shape (image, cell, word)."""
        images, cells, words = described.shape
        mean = (described**POWER).mean(0)
        rows = (described[:: 1 + images * cells // MOST_ROWS] ** POWER - mean).reshape(-1, words)
        variance, axes = np.linalg.eigh((rows.T @ rows).astype(float))
        gain = (variance / (variance.mean() or 1) + SHRINKAGE) ** -0.5
        return cls(
            mean.astype(float).round(DIGITS).astype(np.float32),
            (axes * gain @ axes.T).round(DIGITS).astype(np.float32),
            POWER,
        )

    def centred(self, described: Array) -> Array:
        """Return how far one image's (cell, word) responses lie above the usual ones."""
        above: Array = described**self.power - self.mean
        return above

    def apply(self, described: Array, pooling: Pooling) -> Array:
        """Return one image's (cell, word) responses whitened."""
        white = self.centred(described) @ self.matrix
        features: Array = white * self.gains(white, pooling)
        return features

    @staticmethod
    def gains(white: Array, pooling: Pooling) -> Array:
        """Return (cell, 1) factors that make each grid's squared norm proportional to its side."""
        sides = np.array([side for _, side in pooling.grids])
        grid = np.repeat(np.arange(len(sides)), sides**2)
        energy = np.bincount(grid, np.square(white).sum(1)) + 1e-12
        gains: Array = (LENGTH * np.sqrt(sides / sides.sum() / energy))[grid, None]
        return gains.astype(np.float32)
