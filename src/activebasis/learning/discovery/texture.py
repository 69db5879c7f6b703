"""Telling objects from the streaks and blots that any photograph is full of.

Those beat noise, which has no edges. But a photograph looks much the same at any scale, so it is
its own control: texture recurs as often at half its size, and seldom has an outline all round.
"""

import math

from scipy.spatial import KDTree

from activebasis.learning.discovery.acceptance import usual_threshold
from activebasis.learning.discovery.draft import Draft, survey
from activebasis.learning.discovery.noise import excess
from activebasis.learning.discovery.outlined import outlined_share
from activebasis.learning.discovery.reduction import enlarged
from activebasis.learning.discovery.rivalry import merit
from activebasis.learning.training_set import TrainingSet

ONE_SIZE = 0.15
"""Objects of one size are still found this often at half of it, by their parts and gaps."""
MOSTLY = 0.5
"""If this share of the matches are outlined, they are objects whatever their sizes."""
CONCENTRIC = 0.1
"""In girths. A soft spot fits at any size, so a half this near its centre is the spot itself."""
PACKED = 1e-4
"""The merit, for each pixel, of what fills a picture and so is its subject, as gravel is."""


def is_texture(training: TrainingSet, draft: Draft) -> bool:
    """Return whether a draft's matches are more often found at half their size than outlined."""
    if merit([], draft) > PACKED * sum(map(math.prod, training.shapes)):
        return False
    least = usual_threshold(draft.found)
    outlined = outlined_share(training, draft.template, [m[m.score >= least] for m in draft.others])
    if outlined > MOSTLY:
        return False
    halves = survey(training, enlarged(draft.template, 0.5))
    reach = CONCENTRIC * draft.template.equivalent_size
    elsewhere = [
        half[KDTree(own[own.score >= least].centres).query(half.centres)[0] > reach]
        for half, own in zip(halves, draft.found, strict=True)
    ]
    if excess(elsewhere) < excess(halves) / 2:
        return False
    # At half the size they have four times the room.
    return excess(halves) / 4 > max(outlined, ONE_SIZE) * excess(draft.others)
