"""A template while it is being learned, and the quick search that it is learned by."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.fitting import PageMatches, alone
from activebasis.learning.training_set import TrainingSet
from activebasis.search.encode import encode
from activebasis.search.matches import Matches
from activebasis.templates.template import Template

NEAR_SCALE = 1.45
"""Matches to learn from are sought within this factor of the template's size."""
SHORTLIST = (400, 3000)
"""Least and most candidates looked at closely on a page, when only the best are wanted."""


@dataclass(frozen=True, eq=False)
class Draft:
    """A template being learned, with the matches that it was fitted to and those that it finds."""

    template: Template
    anchors: PageMatches
    """The examples, or the seed. They stay among the patches, and hold the centre in place."""
    learned: PageMatches
    found: PageMatches
    clarity: float = 1.0
    """How well marked the outline is that its matches share."""
    fill: float = 1.0
    """The share of its rectangle that this outline encloses."""
    members: float = 0.0
    """The clarity of the things that lie side by side within it, if it is a group."""

    @cached_property
    def others(self) -> list[Matches]:
        """What it finds besides the anchors."""
        return [m[~self._on_anchor(m, a)] for m, a in zip(self.found, self.anchors, strict=True)]

    @property
    def anchor_score(self) -> float:
        """The mean score with which it finds the anchors; one that is missed counts 0."""
        scores = [
            m.score[self._on_anchor(m, a)][: len(a)]
            for m, a in zip(self.found, self.anchors, strict=True)
        ]
        return float(np.concatenate(scores).sum() / sum(map(len, self.anchors)))

    def _on_anchor(self, matches: Matches, anchors: Matches) -> Array:
        gaps = np.hypot(matches.x[:, None] - anchors.x, matches.y[:, None] - anchors.y)
        near: Array = gaps < 0.4 * min(self.template.width, self.template.height) * anchors.scale
        return np.asarray(near.any(axis=1))


def survey(training: TrainingSet, template: Template, *, whole: bool = False) -> list[Matches]:
    """Return a template's matches on each page; unless `whole`, the best near its own size."""
    near = tuple(scale for scale in template.scales if 1 / NEAR_SCALE < scale < NEAR_SCALE)
    template = replace(template, scales=near) if near and not whole else template
    room = max(map(math.prod, training.shapes)) / template.equivalent_size**2
    limit = None if whole else int(np.clip(room, *SHORTLIST))
    return training.map(
        partial(encode, dictionary=alone(training, template), min_score=0, limit=limit)
    )
