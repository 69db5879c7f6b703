"""What the network sees besides a template's examples, and what that tells of their kind."""

import json
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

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
"""How many of the network's best peaks `Survey.others` averages, and the cap on each logit."""
BEST, DOUBTFUL, DOUBT = 3, 6, -0.4
"""`Survey.terms` compares so many of the best peaks, and so many of those nearest this logit."""
OFFSET = Path(__file__).with_name("offset.json")
"""The weights of `Survey.terms`, which `training/fit_offset.py` writes."""
OFFSETS = (-1.25, 1.0)
"""The least and the greatest offset."""


@dataclass(frozen=True, eq=False)
class Survey:
    """The network's peaks that lie on none of a template's examples."""

    training: TrainingSet
    examples: tuple[Crop, ...]
    """Empty if the network is not used."""
    peaks: Array
    """Rows as in `Level.peaks`, each followed by its page, best first."""

    @classmethod
    def of(cls, training: TrainingSet, template: Template, anchors: Anchors) -> "Survey":
        """Run the network on all the pages."""
        if not (template.crops and training.settings.search.appearance):
            return cls(training, (), np.zeros((0, 7)))
        tables, size = [], template.equivalent_size
        for page, peaks in enumerate(training.map(partial(_peaks, template=template))):
            examples = anchors.examples[page]
            gaps = np.linalg.norm(peaks[:, None, :2] - examples.centres, axis=2)
            peaks = peaks[(gaps > size * examples.scale / 2).all(1)]
            tables.append(np.c_[peaks, np.full(len(peaks), page)])
        every = np.vstack(tables)
        return cls(training, template.crops, every[np.argsort(-every[:, 5], kind="stable")])

    def others(self) -> float:
        """Return the mean logit of the best peaks, which tells a class from a unique thing."""
        verdicts = np.r_[self.peaks[:, 5], np.full(OTHERS, -MOST_VERDICT)]
        best = np.sort(verdicts)[-OTHERS:].clip(max=MOST_VERDICT)
        return float(best.mean()) if self.examples else 0.0

    def offset(self) -> float:
        """Return what to add to the kind's logits."""
        return float(offsets(*self.terms(), _weights()))

    def terms(self) -> tuple[Array, float]:
        """Return how well the kind's objects find one another, and how far that can be trusted.

        If the examples and the best matches find each other easily, so will the other objects, and
        a doubtful match is likely false. If the doubtful ones find the best too, they are true.
        """
        if not len(peaks := self.peaks):
            return np.zeros(len(_weights())), 0.0
        # The pages are laid side by side, so that one suppression serves them all.
        x = peaks[:, 0] + peaks[:, 6] * 2 * (np.ptp(peaks[:, 0]) + peaks[:, 2].max())
        peaks = peaks[pick_apart(x, peaks[:, 1], 0.45 * peaks[:, 2:4].min(1), peaks[:, 5])]
        best, doubtful = (
            crops_of_boxes(self.training, some[:, [6, 0, 1, 2, 3]].tolist())
            for some in (peaks[:BEST], peaks[np.argsort(np.abs(peaks[:, 5] - DOUBT))[:DOUBTFUL]])
        )
        pairs = (best, self.examples), (self.examples, best), (doubtful, best)
        terms = 1, np.log(len(self.examples)), *(on_crops(*pair).mean() for pair in pairs)
        # The best matches of a unique thing are of other kinds, and tell nothing.
        trust = expit(peaks[:BEST, 5]).mean()
        # The offset makes up for an odd example, which matters less among several.
        return np.array(terms), float(trust / len(self.examples) ** 0.5)


def offsets(terms: Array, trust: Array | float, weights: Array) -> Array:
    """Return the offsets of one or more `Survey.terms`."""
    return np.asarray(np.clip(terms @ weights, *OFFSETS) * trust)


def with_typical(template: Template, **values: float) -> Template:
    """Return the template with other values in its profile's `typical`."""
    profile = profile_of(template)
    rounded = {name: round(value, DIGITS) for name, value in values.items()}
    return replace(template, profile=replace(profile, typical=replace(profile.typical, **rounded)))


@cache
def _weights() -> Array:
    return np.array(json.loads(OFFSET.read_bytes()))


def _peaks(scene: Scene, template: Template) -> Array:
    return Pyramid.of(scene, template.crops, template.size_range).peaks()
