"""What the network sees besides a template's examples, and what that tells of their kind."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from activebasis.appearance.crops import crop_at
from activebasis.appearance.network import Pyramid, on_crops
from activebasis.arrays import Array
from activebasis.counting.profiles import DIGITS, Anchors, profile_of
from activebasis.learning.training_set import TrainingSet
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Template

OTHERS, MOST_VERDICT = 5, 5.0
"""How many of the network's best peaks `surveyed` averages, and the cap on each one's logit."""
WITNESSES = 3
"""How many of the best peaks `offset_of` shows to the network in place of the examples."""
USUAL_HEAT, BY_HEAT, BY_EXAMPLES = 0.8, 0.9, 0.55
"""The examples' heat that needs no offset; and the logits subtracted for each unit above it, and
for each unit of the log of their number, since more crops raise all heat."""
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
    """Return what to add to a kind's logits, by how well its best matches find the examples again.

    The examples are the only objects known to be right. If they score high as strangers, so will
    the other objects, and a doubtful match is likely false. If they score low, the kind is varied.
    """
    if not (template.crops and training.settings.search.appearance):
        return 0.0
    best = _others(training, template, anchors)[:WITNESSES]
    if not len(best):
        return 0.0
    witnesses = [
        training.on(int(page), partial(crop_at, x=x, y=y, width=width, height=height))
        for x, y, width, height, _, _, page in best.tolist()
    ]
    excess = on_crops(witnesses, template.crops).mean() - USUAL_HEAT
    offset = np.clip(-BY_HEAT * excess - BY_EXAMPLES * np.log(len(template.crops)), *OFFSETS)
    # The best matches of a unique thing are of other kinds, and tell nothing.
    return float(offset * expit(best[:, 5]).mean())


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


def _peaks(scene: Scene, template: Template) -> Array:
    return Pyramid.of(scene, template.crops, template.size_range).peaks()
