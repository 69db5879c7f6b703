"""The colours that tell an object from its ground."""

from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.fitting import PageMatches, appearance_of, patches_of
from activebasis.learning.training_set import TrainingSet
from activebasis.search.format1.appearance_score import EVENING, LEAST_PALETTE, palette_share
from activebasis.search.matches import Matches
from activebasis.templates.appearance import standardised
from activebasis.templates.template import Template

SHRINKAGE = 0.01
"""Colours with less than this share of the variance are not whitened."""
PALETTE_PENALTY = 0.01
"""Keeps a palette soft: one example shows only some of the colours that its kind has."""


def with_palette(
    training: TrainingSet, template: Template, placed: PageMatches, rng: np.random.Generator
) -> Template:
    """Add the colours of some matches' cores, against those around them and on the ground."""
    appearance = appearance_of(template)
    patch, core = appearance.patch, appearance.core

    def colours(matches: PageMatches, points: Array) -> Array:
        values, _ = patches_of(training, matches, patch.points, patch.spacing)
        unit, _, contrasts = standardised(values, patch.shares)
        relative: Array = unit[..., points] * contrasts[:, None, None] ** (1 - EVENING)
        return relative.transpose(0, 2, 1).reshape(-1, training.channels)

    others = [
        rng.choice(colours(_scattered(training, rng), core), 2000),
        rng.choice(colours(placed, template.beyond(patch.points) > 0.1), 1000),
    ]
    palette = fit_palette(colours(placed, core), np.concatenate(others))
    own = patches_of(training, placed, patch.points, patch.spacing)
    shares = palette_share(*own, patch.shares, np.flatnonzero(core), palette)
    share = max(float(shares.mean()), LEAST_PALETTE)
    return replace(template, appearance=replace(appearance, palette=palette, palette_share=share))


def _scattered(training: TrainingSet, rng: np.random.Generator, count: int = 400) -> list[Matches]:
    """Return poses at random over all pages, which stand for the ground."""
    places = rng.random((len(training), 3, -(-count // len(training))))
    return [
        Matches.at(x * (columns - 1), y * (rows - 1), angle=360 * turn)
        for (rows, columns), (x, y, turn) in zip(training.shapes, places, strict=True)
    ]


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
