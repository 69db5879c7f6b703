"""Grouping discovered templates into kinds, and naming them."""

from collections.abc import Sequence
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

VARIANT = 0.8
"""A template is a variant of an earlier one whose strokes, on its objects, reach this share of
their typical score."""
SAME_SORT = -0.7
"""The network's heat above which varied objects are of one kind, whatever their strokes."""

Kind = list[Hypothesis]
"""The variants of one object, in the order in which they were learned."""


def by_kind(training: TrainingSet, hypotheses: Sequence[Hypothesis]) -> list[Kind]:
    """Add each hypothesis to the earlier kind that it resembles, or else to a new kind."""
    kinds: list[Kind] = []
    for one in hypotheses:
        shares = [
            max(_share(training, earlier.template, one) for earlier in kind) for kind in kinds
        ]
        if max(shares, default=0) > VARIANT:
            kinds[np.argmax(shares)].append(one)
        else:
            kinds.append([one])
    return kinds


def finished(kinds: Sequence[Kind]) -> list[Template]:
    """Return the templates with their names and confidences."""
    return [
        replace(
            one.template,
            kind=f"shape-{number}",
            confidence=round(one.confidence, 3),
        )
        for number, kind in enumerate(kinds)
        for one in kind
    ]


def _share(training: TrainingSet, earlier: Template, one: Hypothesis) -> float:
    """Return a hypothesis's similarity to an earlier template, from 0 to about 1.

    The network decides, in any size or hue, unless it is unsure or both shapes are rigid.
    """
    shown, others = ([crop.gray() for crop in t.crops] for t in (earlier, one.template))
    heat = np.median(on_crops(shown, others))
    varied = min(profile_of(t).typical.correlation for t in (earlier, one.template)) < NEAR_COPY
    if heat < RECOGNISED or (varied and heat > SAME_SORT):
        return float(heat > SAME_SORT)
    return _strokes_shared(training, earlier, one)


def _strokes_shared(training: TrainingSet, earlier: Template, one: Hypothesis) -> float:
    """Return a template's stroke score on another's objects, relative to its typical score."""
    ratio = one.template.equivalent_size / earlier.equivalent_size
    best = best_of_each([own.matches for own in one.found], 6)
    placed = [Matches.at(own.x, own.y, scale=own.scale * ratio) for own in best]
    scales = tuple(np.clip(np.multiply(earlier.scales, ratio), 0.05, 20))
    dictionary = alone(training, replace(earlier, scales=scales))
    scores = np.concatenate(training.gather(partial(_at_any_angle, dictionary=dictionary), placed))
    usual = min(profile_of(t).typical.strokes for t in (earlier, one.template))
    return float(np.median(scores) / usual)


def _at_any_angle(scene: Scene, dictionary: Dictionary, matches: Matches) -> Array:
    angles = scanned_angles(dictionary.templates[0], dictionary.settings.search)
    turned = matches[np.repeat(np.arange(len(matches)), len(angles))]
    turned = best_pixel(scene, dictionary, replace(turned, angle=np.tile(angles, len(matches))))
    return np.asarray(deformed(scene, dictionary, turned)[0].score.reshape(len(matches), -1).max(1))
