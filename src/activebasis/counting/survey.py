"""What the network sees besides a template's examples, and what that tells of their kind."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from activebasis.appearance.crops import Crop
from activebasis.appearance.network import Pyramid, on_crops
from activebasis.arrays import Array
from activebasis.counting.profiles import DIGITS, Anchors, profile_of
from activebasis.learning.patches import crops_of_boxes
from activebasis.learning.training_set import TrainingSet
from activebasis.search.spacing import pick_apart
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Template

OTHERS, MOST_VERDICT = 5, 5.0
"""How many of the network's best peaks `surveyed` averages, and the cap on each one's logit."""
BEST, DOUBTFUL, DOUBT = 3, 6, -0.4
"""`offset_of` compares so many of the best peaks, and so many of those nearest this logit."""
OFFSET_TERMS = (0.94, -0.41, -0.55, -0.85, 0.93)
"""A regression for the offset: its constant, and the weights of the log of the number of examples
and of the three heats in `offset_of`."""
OFFSETS = (-1.25, 1.0)
"""The least and the greatest offset."""


def surveyed(training: TrainingSet, template: Template, anchors: Anchors) -> Template:
    """Return the template with the network's mean logit on the best objects besides its examples.

    With it the head tells a varied class from a unique thing, of which only copies count.
    """
    if not (template.crops and training.settings.search.appearance):
        return template
    verdicts = np.r_[_others(training, template, anchors)[:, 5], np.full(OTHERS, -MOST_VERDICT)]
    best = np.sort(verdicts)[-OTHERS:].clip(max=MOST_VERDICT)
    return with_typical(template, others=float(best.mean()))


def offset_of(training: TrainingSet, template: Template, anchors: Anchors) -> float:
    """Return what to add to a kind's logits, by how well its objects find one another.

    If the examples and the best matches find each other easily, so will the other objects, and a
    doubtful match is likely false. If the doubtful ones find the best too, they are of the kind.
    """
    if not (template.crops and training.settings.search.appearance):
        return 0.0
    if not len(peaks := _others(training, template, anchors)):
        return 0.0
    # The pages are laid side by side, so that one suppression serves them all.
    x = peaks[:, 0] + peaks[:, 6] * 2 * (np.ptp(peaks[:, 0]) + peaks[:, 2].max())
    peaks = peaks[pick_apart(x, peaks[:, 1], 0.45 * peaks[:, 2:4].min(1), peaks[:, 5])]
    examples, best = template.crops, _crops(training, peaks[:BEST])
    doubtful = _crops(training, peaks[np.argsort(np.abs(peaks[:, 5] - DOUBT))[:DOUBTFUL]])
    pairs = (best, examples), (examples, best), (doubtful, best)
    terms = 1, np.log(len(examples)), *(on_crops(*pair).mean() for pair in pairs)
    # The best matches of a unique thing are of other kinds, and tell nothing.
    return float(np.clip(np.dot(OFFSET_TERMS, terms), *OFFSETS) * expit(peaks[:BEST, 5]).mean())


def with_typical(template: Template, **values: float) -> Template:
    """Return the template with other values in its profile's `typical`."""
    profile = profile_of(template)
    rounded = {name: round(value, DIGITS) for name, value in values.items()}
    return replace(template, profile=replace(profile, typical=replace(profile.typical, **rounded)))


def _others(training: TrainingSet, template: Template, anchors: Anchors) -> Array:
    """Return the network's peaks that lie on no example, each followed by its page, best first."""
    tables, size = [], template.equivalent_size
    for page, peaks in enumerate(training.map(partial(_peaks, template=template))):
        examples = anchors.examples[page]
        gaps = np.linalg.norm(peaks[:, None, :2] - examples.centres, axis=2)
        peaks = peaks[(gaps > size * examples.scale / 2).all(1)]
        tables.append(np.c_[peaks, np.full(len(peaks), page)])
    every = np.vstack(tables)
    return every[np.argsort(-every[:, 5], kind="stable")]


def _crops(training: TrainingSet, peaks: Array) -> tuple[Crop, ...]:
    return crops_of_boxes(training, peaks[:, [6, 0, 1, 2, 3]].tolist())


def _peaks(scene: Scene, template: Template) -> Array:
    return Pyramid.of(scene, template.crops, template.size_range).peaks()
