"""The log-odds that a match of a hierarchy is an object."""

from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.hierarchy.whitened import WhitenedTemplate
from activebasis.search.correlation import log_misfit

CUES = ("correlation", "strength", "smallness", "chance", "usual")
WEIGHTS, OFFSET = (20.3, 4.2, -5.9, -13.1, -8.4), -2.3
"""Of the cues, as `training/fit_hierarchy_score.py` prints them."""
SUREST = 4.5
"""The most log-odds that a match gets, so that a few lessons can refuse a look-alike."""


@dataclass(frozen=True, eq=False)
class Verifier:
    """What one object's matches are judged against."""

    whitened: WhitenedTemplate
    chance: float
    """The whitened template's best correlation with a picture of clutter, on average."""
    usual: float
    """Its correlation with the better instances, each left out of it."""
    strength: float
    """The tree's median strength on its instances."""
    weights: tuple[float, ...] = WEIGHTS
    """Kept with the model, so that a later fit does not change what it finds."""
    offset: float = OFFSET
    negatives: tuple[Array, ...] = ()
    """The whitened template's crops of the negative examples, where it fits them best."""

    def __post_init__(self) -> None:
        require_within("a verifier's correlations", (self.chance, self.usual), -1, 1)
        require_within("a verifier's strength", self.strength, 0.001, 1)
        require_within("a verifier's weights", (*self.weights, self.offset), -1000, 1000)
        require(len(self.weights) == len(CUES), "a verifier needs a weight for each cue")
        shape = (self.whitened.values.size,)
        fits = all(crop.shape == shape and np.abs(crop).max() <= 1 for crop in self.negatives)
        require(fits, "a verifier's negatives do not fit its whitened template")

    def cues(self, correlation: Array, strength: Array, scale: Array) -> Array:
        """Return (match, cue) for matches' correlations, strengths and scales."""
        # A small match has more places to lie by chance.
        smallness = np.clip(-np.log(scale), 0, 0.5)
        columns = correlation, strength / self.strength, smallness, self.chance, self.usual
        return np.column_stack(np.broadcast_arrays(*columns))

    def logits(self, correlation: Array, strength: Array, scale: Array) -> Array:
        """Return each match's log-odds, before the negatives have had their say."""
        linear = self.cues(correlation, strength, scale) @ self.weights + self.offset
        return np.asarray(np.minimum(linear, SUREST * np.tanh(np.abs(linear) / SUREST)))

    def against_negatives(self, crops: Array) -> Array:
        """Return the log of how much farther crops are from any negative than from the object."""
        if not self.negatives:
            return np.full(len(crops), np.inf)
        nearest = (crops @ np.transpose(self.negatives)).max(1)
        return np.asarray(log_misfit(nearest) - log_misfit(crops @ self.whitened.values.ravel()))
