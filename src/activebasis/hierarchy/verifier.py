"""The log-odds that a match of a hierarchy is an object."""

from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.hierarchy.whitened import WhitenedTemplate
from activebasis.maps.layer import wrapped
from activebasis.search.correlation import log_misfit
from activebasis.search.matches import Matches

CUES = ("correlation", "strength", "smallness", "usual", "outside", "turned")
WEIGHTS, OFFSET = (15.2, 7.3, -7.3, -10.9, -6.4, -2.7), -4.1
"""The cues' weights, as `training/fit_hierarchy_score.py` prints them."""
TURNED = 15.0
"""Degrees from upright beyond which a match is turned."""
SUREST = 4.5
"""The soft cap on a match's log-odds, so that a few lessons can refuse a look-alike."""


@dataclass(frozen=True, eq=False)
class Verifier:
    """The logistic regression that scores one object's matches, and its reference values."""

    whitened: WhitenedTemplate
    usual: float
    """The whitened template's correlation with the better instances, each left out of it."""
    strength: float
    """The tree's median strength on its instances."""
    weights: tuple[float, ...] = WEIGHTS
    """Of the first so many `CUES`. The model stores them, so that a later fit does not change
    it."""
    offset: float = OFFSET
    negatives: tuple[Array, ...] = ()
    """The whitened template's crops of the negative examples, where it fits them best."""

    def __post_init__(self) -> None:
        require_within("a verifier's correlation", self.usual, -1, 1)
        require_within("a verifier's strength", self.strength, 0.001, 1)
        require_within("a verifier's weights", (*self.weights, self.offset), -1000, 1000)
        require(0 < len(self.weights) <= len(CUES), "a verifier's weights do not fit the cues")
        shape = (self.whitened.values.size,)
        fits = all(crop.shape == shape and np.abs(crop).max() <= 1 for crop in self.negatives)
        require(fits, "a verifier's negatives do not fit its whitened template")

    def cues(self, matches: Matches, correlation: Array, outside: Array) -> Array:
        """Return (match, cue) for matches whose scores are strengths: a cue for each weight."""
        # A small match has more places to lie by chance.
        smallness = np.clip(-np.log(matches.scale), 0, 0.5)
        columns = correlation, matches.score / self.strength, smallness, self.usual
        every = np.broadcast_arrays(*columns, outside, is_turned(matches))
        return np.column_stack(every[: len(self.weights)])

    def logits(self, matches: Matches, correlation: Array, outside: Array) -> Array:
        """Return each match's log-odds, before negative examples are applied."""
        linear = self.cues(matches, correlation, outside) @ self.weights + self.offset
        return np.asarray(np.minimum(linear, SUREST * np.tanh(np.abs(linear) / SUREST)))

    def against_negatives(self, crops: Array) -> Array:
        """Return the log of how much farther crops are from any negative than from the object."""
        if not self.negatives:
            return np.full(len(crops), np.inf)
        nearest = (crops @ np.transpose(self.negatives)).max(1)
        return np.asarray(log_misfit(nearest) - log_misfit(crops @ self.whitened.values.ravel()))


def is_turned(matches: Matches) -> Array:
    """Return which matches do not stand upright."""
    return np.asarray(np.abs(wrapped(matches.angle)) > TURNED)
