"""The reference distribution q of natural images, and the weights that follow from it."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from activebasis.arrays import Array

WEIGHTS = np.arange(50) / 10
"""The values of λ that are tabulated."""


@dataclass(frozen=True, eq=False)
class WeightTable:
    """μ(λ) and log Z(λ) of the tilted distribution (Hong et al., 2.8), at each of `WEIGHTS`."""

    mean: Array
    log_z: Array

    @classmethod
    def tilting(cls, values: Array, counts: Array) -> "WeightTable":
        """Return the table for a histogram of responses."""
        tilted = np.exp(np.outer(WEIGHTS, values)) * (counts / counts.sum())
        return cls(tilted @ values / tilted.sum(1), np.log(tilted.sum(1)))

    def fit(self, mean: float, max_weight: float) -> tuple[float, float]:
        """Return the likeliest λ, up to a cap, for a stroke's mean response; and its log Z."""
        weight = min(float(np.interp(mean, self.mean, WEIGHTS)), max_weight)
        return weight, float(np.interp(weight, WEIGHTS, self.log_z))


@cache
def weight_table(background: str, saturation: float) -> WeightTable:
    """Return the table for a shipped histogram, which `scripts/build_background.py` writes."""
    counts = np.array(json.loads((files(__package__) / "background.json").read_text())[background])
    return WeightTable.tilting(np.linspace(0, saturation, len(counts)), counts)
