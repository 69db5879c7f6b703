"""Linear discriminants on descriptors, learned from the user's images (Hong et al., §5.1)."""

import numpy as np

from activebasis.arrays import Array
from activebasis.scoring.descriptor import EDGES, HUE, RING_HUE, RING_TEXTURE, RING_TONE, TONE

RIDGE = 2.0
"""The penalty on the weights. Each block of terms has a variance of 1 in each descriptor."""


def term_scales(descriptors: Array) -> Array:
    """Return a factor for each term, with which the blocks of some descriptors vary equally."""
    variance = descriptors.var(0) if len(descriptors) else np.zeros(descriptors.shape[1])
    scales = np.zeros(descriptors.shape[1], np.float32)
    blocks = ((TONE, HUE), 0.02), ((EDGES,), 0.02), ((RING_TEXTURE,), 0.5), ((RING_TONE,), 0.005)
    for slices, floor in (*blocks, ((RING_HUE,), 0.001)):
        total = sum(variance[block].sum() for block in slices)
        for block in slices:
            scales[block] = (total + floor) ** -0.5
    return scales


def fit_discriminant(descriptors: Array, targets: Array, origin: Array) -> Array:
    """Return the offset at an origin, and the weights, that best predict targets from 0 to 1."""
    scales, mean = term_scales(descriptors), descriptors.mean(0)
    terms = (descriptors - mean) * scales
    gram = terms.T @ terms + (RIDGE + 0.002 * len(terms)) * np.eye(len(scales))
    weights = np.linalg.solve(gram, terms.T @ (targets - targets.mean())) * scales
    discriminant: Array = np.r_[targets.mean() + (origin - mean) @ weights, weights]
    return discriminant
