"""Stroke weights trained against negatives, as Hong et al. propose in §5.1."""

from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.arrays import Array
from activebasis.hong.encode import encode_roughly
from activebasis.hong.method import Hong
from activebasis.learning.training_set import TrainingSet
from activebasis.search.deformation import deformed
from activebasis.strokes.scene import Scene

PENALTY = 0.05
"""The weight of the ℓ2 penalty against the mean loss. Without it, few examples overfit."""
MINING_ROUNDS = 3
"""New weights make new mistakes, so the negatives are searched again with them."""
PATCHES_PER_NEGATIVE = 3


def train_weights(dictionary: Hong, positives: Array, negatives: TrainingSet) -> Hong:
    """Return a dictionary's one template with the weights that best reject negative images.

    `positives` is (patch, stroke) of strengths. The template's log-likelihood ratio becomes the
    regression's log-odds, and its threshold lies at even odds.
    """
    (template,), saturation = dictionary.templates, dictionary.settings.strokes.saturation
    mistakes: list[Array] = []
    for _ in range(MINING_ROUNDS):
        mistakes += negatives.map(partial(_best_patches, dictionary=dictionary))
        weight, bias = logistic_weights(positives * saturation, np.vstack(mistakes) * saturation)
        if not weight.any():  # Nothing tells the two apart.
            break
        strokes = replace(template.strokes, weight=weight, log_z=-bias * weight / weight.sum())
        threshold = float(np.clip(-bias / (weight.sum() * saturation), 0, 1))
        trained = replace(template, strokes=strokes, threshold=threshold)
        dictionary = replace(dictionary, templates=(trained,))
    (template,) = dictionary.templates
    useful = replace(template, strokes=template.strokes[template.strokes.weight > 0])
    return replace(dictionary, templates=(useful,))


def logistic_weights(positives: Array, negatives: Array) -> tuple[Array, float]:
    """Return the weights and bias of an ℓ2-regularised regression in which both sides count alike.

    No weight is negative: a maximum over a stroke's moves can show that an edge is there, and
    scores stay between 0 and 1.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    sizes = np.array([len(positives), len(negatives)])
    sign, share = np.repeat([1, -1], sizes), np.repeat(0.5 / np.maximum(sizes, 1), sizes)
    signed = sign[:, None] * np.c_[np.vstack([positives, negatives]), np.ones(sizes.sum())]
    penalty = np.r_[np.full(positives.shape[1], PENALTY), 0]

    def loss(weights: Array) -> tuple[float, Array]:
        margin = signed @ weights
        value = share @ np.logaddexp(0, -margin) + penalty @ weights**2 / 2
        return value, penalty * weights - share * expit(-margin) @ signed

    bounds = [(0, None)] * positives.shape[1] + [(None, None)]
    best = minimize(loss, np.zeros(len(penalty)), jac=True, bounds=bounds).x
    return best[:-1], float(best[-1])


def _best_patches(scene: Scene, dictionary: Hong) -> Array:
    """Return (patch, stroke): the strengths where the template matches a scene best."""
    matches = encode_roughly(scene, dictionary, min_score=0)[:PATCHES_PER_NEGATIVE]
    return deformed(scene, dictionary, matches)[1][..., 4]
