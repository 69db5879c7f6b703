"""Looks freed of brightness and contrast, and the colours that tell an object from its ground."""

import numpy as np

from activebasis.arrays import Array

SHRINKAGE = 0.01
"""Colours with less than this share of the variance are not whitened."""
PALETTE_PENALTY = 0.01
"""Keeps a palette soft: one example shows only some of the colours that its kind has."""


def standardised(values: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return looks (match, channel, point) at zero mean and unit contrast; and those two."""
    shares = np.broadcast_to(weights / (weights.sum(-1, keepdims=True) + 1e-12), values[:, 0].shape)
    means = np.einsum("mcp,mp->mc", values, shares)[..., None]
    centred = values - means
    contrasts = np.sqrt(np.einsum("mcp,mp->m", centred**2, shares) + 1e-9)
    return centred / contrasts[:, None, None], means, contrasts


def fit_palette(own: Array, others: Array) -> Array:
    """Return Q of a logistic regression that is quadratic in colours (pixel, channel)."""
    colours = np.r_[own, others].astype(float)
    wanted = np.arange(len(colours)) < len(own)
    shares = np.where(wanted, 0.5 / len(own), 0.5 / len(others))
    spread = np.atleast_2d(np.cov(colours.T, aweights=shares))
    spread += np.eye(len(spread)) * (SHRINKAGE * spread.trace() + 1e-6)
    # In whitened colours, one penalty suits every term.
    whiten = np.eye(len(spread) + 1)
    whiten[:-1, :-1] = np.linalg.inv(np.linalg.cholesky(spread))
    whiten[:-1, -1] = -whiten[:-1, :-1] @ own.mean(0)
    white = np.c_[colours, np.ones(len(colours))] @ whiten.T
    a, b = np.triu_indices(len(whiten))
    terms, weights, penalty = white[:, a] * white[:, b], np.zeros(len(a)), PALETTE_PENALTY
    for _ in range(8):
        chance = 0.5 + 0.5 * np.tanh(terms @ weights / 2)
        hessian = (terms.T * (shares * chance * (1 - chance))) @ terms + penalty * np.eye(len(a))
        weights += np.linalg.solve(
            hessian, terms.T @ (shares * (wanted - chance)) - penalty * weights
        )
    form = np.zeros_like(whiten)
    form[a, b] = weights
    palette: Array = whiten.T @ form @ whiten
    return palette
