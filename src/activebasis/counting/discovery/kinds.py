"""Kinds: whether two discovered templates show the same sort of thing, and their names."""

from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.appearance.network import RECOGNISED, on_crops
from activebasis.arrays import Array
from activebasis.counting.discovery.hypothesis import Hypothesis
from activebasis.counting.profiles import profile_of
from activebasis.learning.fitting import alone
from activebasis.learning.patches import best_of_each
from activebasis.learning.training_set import TrainingSet
from activebasis.search.align import NEAR_COPY
from activebasis.search.deformation import best_pixel, deformed
from activebasis.search.matches import Matches
from activebasis.search.poses import scanned_angles
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary, Template

SAME_SHAPE, STROKE_GAIN = 0.8, 10.0
"""A template is a variant of an earlier one whose strokes, on its objects, reach this share of
their typical score; and the logits that a whole share is worth."""
SAME_SORT = -0.7
"""The network's heat above which varied objects are of one kind, whatever their strokes."""

Kinds = list[list[Hypothesis]]
"""For each kind its variants, in the order in which they were learned."""


def members_of(kinds: Kinds) -> list[Hypothesis]:
    """Return the hypotheses of all kinds."""
    return [one for kind in kinds for one in kind]


def finished(kinds: Kinds) -> list[Template]:
    """Return the templates with their names and confidences."""
    return [
        replace(one.rated, kind=f"shape-{number}")
        for number, kind in enumerate(kinds)
        for one in kind
    ]


def same_sort(training: TrainingSet, earlier: Hypothesis, one: Hypothesis) -> float:
    """Return the logit that a hypothesis is a variant of an earlier one, in any size or hue."""
    if earlier not in one.compared:
        templates = earlier.template, one.template
        heat = float(np.median(on_crops(*([crop.gray() for crop in t.crops] for t in templates))))
        alike = STROKE_GAIN * (_strokes_shared(training, earlier.template, one) - SAME_SHAPE)
        if min(profile_of(t).typical.correlation for t in templates) < NEAR_COPY:
            alike = max(alike, heat - SAME_SORT)
        one.compared[earlier] = min(alike, heat - RECOGNISED)
    return one.compared[earlier]


def _strokes_shared(training: TrainingSet, earlier: Template, one: Hypothesis) -> float:
    """Return a template's stroke score on another's objects, relative to its typical score."""
    ratio = one.template.equivalent_size / earlier.equivalent_size
    best = best_of_each([own.matches for own in one.found], 6)
    placed = [Matches.at(own.x, own.y, scale=own.scale * ratio) for own in best]
    scales = tuple(np.clip(np.multiply(earlier.scales, ratio), 0.05, 20))
    dictionary = alone(training, replace(earlier, scales=scales))
    scores = np.concatenate(training.gather(partial(_at_any_angle, dictionary=dictionary), placed))
    usual = min(profile_of(t).typical.strokes for t in (earlier, one.template))
    return float(np.median(scores) / (usual + 1e-9))


def _at_any_angle(scene: Scene, dictionary: Dictionary, matches: Matches) -> Array:
    angles = scanned_angles(dictionary.templates[0], dictionary.settings.search)
    turned = matches[np.repeat(np.arange(len(matches)), len(angles))]
    turned = best_pixel(scene, dictionary, replace(turned, angle=np.tile(angles, len(matches))))
    return np.asarray(deformed(scene, dictionary, turned)[0].score.reshape(len(matches), -1).max(1))
