"""The prior: small networks from cues to log-odds, which `scripts/fit_prior.py` fits."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from activebasis.arrays import Array

Cues = dict[str, Array]
"""A table: for each cue's name, a value for each match."""

SHIPPED = Path(__file__).with_name("prior.json")


@dataclass(frozen=True, eq=False)
class Network:
    """A perceptron with rectified hidden layers. Cues are held to the range it was fitted on."""

    cues: tuple[str, ...]
    low: Array
    high: Array
    weights: tuple[Array, ...]
    offsets: tuple[Array, ...]

    def __call__(self, cues: Mapping[str, Array]) -> Array:
        """Return each match's log-odds. A cue that was not measured counts as 0."""
        values = as_matrix(cues, self.cues).clip(self.low, self.high)
        for weights, offsets in zip(self.weights[:-1], self.offsets, strict=False):
            values = np.maximum(values @ weights + offsets, 0)
        log_odds: Array = (values @ self.weights[-1] + self.offsets[-1])[:, 0].astype(float)
        return log_odds


@dataclass(frozen=True, eq=False)
class Prior:
    """What is known of all kinds of object."""

    fit: Network
    """How well a match lies on an object, from its own cues. It decides among overlapping ones."""
    member: Network
    """Whether it is a member of the class, from how it stands among the page's other matches."""
    class_here: Network
    """Whether a page holds members of a class at all, which `member` takes for granted."""
    lone: Network
    """Whether a match is the example's very object, on a page that holds no class."""
    kind: Network
    """Whether a discovered template's matches are whole objects."""
    threshold: float
    """The probability above which the counts of the sets fitted on are best."""


def as_matrix(cues: Mapping[str, Array], names: tuple[str, ...]) -> Array:
    """Return (match, cue) float32."""
    [count] = np.broadcast_shapes(*{values.shape for values in cues.values()})
    matrix = np.zeros((len(names), count), np.float32)
    for row, name in zip(matrix, names, strict=True):
        row[:] = cues.get(name, 0)
    return matrix.T


@cache
def read_prior(path: Path) -> Prior:
    """Return the prior in a file."""
    return msgspec.json.decode(
        path.read_bytes(), type=Prior, dec_hook=lambda _, values: np.array(values, np.float32)
    )


_swapped: list[Prior] = []


def current_prior() -> Prior:
    """Return the prior that ships, unless another is being used."""
    return _swapped[-1] if _swapped else read_prior(SHIPPED)


@contextmanager
def using(prior: Prior) -> Iterator[None]:
    """Score with another prior in this whole process, to fit one or to test it on sets left out."""
    _swapped.append(prior)
    try:
        yield
    finally:
        _swapped.pop()
