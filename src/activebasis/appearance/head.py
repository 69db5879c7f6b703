"""The head: a small perceptron from a candidate's cues to the logit that it is an object."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from activebasis.arrays import Array

Cues = dict[str, Array]
"""A table: for each cue's name, a value for each match."""

HEAD = Path(__file__).with_name("head.json")
THRESHOLD = 0.35
"""The probability from which a match is counted. It balances misses and false matches."""


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Rectified hidden layers. Cues are held to the range that it was fitted on."""

    cues: tuple[str, ...]
    low: Array
    high: Array
    weights: tuple[Array, ...]
    offsets: tuple[Array, ...]

    def __call__(self, cues: Mapping[str, Array]) -> Array:
        """Return each row's logit. A cue that was not measured counts as 0."""
        values = as_matrix(cues, self.cues).clip(self.low, self.high)
        for weights, offsets in zip(self.weights[:-1], self.offsets, strict=False):
            values = np.maximum(values @ weights + offsets, 0)
        logits: Array = (values @ self.weights[-1] + self.offsets[-1])[:, 0].astype(float)
        return logits


def as_matrix(cues: Mapping[str, Array], names: tuple[str, ...]) -> Array:
    """Return (match, cue) float32."""
    [count] = np.broadcast_shapes(*{values.shape for values in cues.values()})
    matrix = np.zeros((len(names), count), np.float32)
    for row, name in zip(matrix, names, strict=True):
        row[:] = cues.get(name, 0)
    return matrix.T


@cache
def read_perceptron(path: Path) -> Perceptron:
    """Return the perceptron that `training/` wrote to a file."""
    return msgspec.json.decode(
        path.read_bytes(), type=Perceptron, dec_hook=lambda _, rows: np.array(rows, np.float32)
    )
