"""Storing negative examples in a template's profile."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.counting.profiles import aligned_on, profile_of
from activebasis.counting.start import fits_to
from activebasis.learning.example import Shown
from activebasis.learning.training_set import TrainingSet
from activebasis.search.matches import Matches
from activebasis.templates.template import Template

TURNS, BEST = 17, 4
"""The most rotations of a negative's best pose that are kept, since a symmetric template fits at
many angles; and the number of best poses kept."""


def with_negatives(
    training: TrainingSet, template: Template, negatives: Sequence[Shown]
) -> Template:
    """Add aligned crops of each negative example, in the poses that fit the template best."""
    crops = []
    for one in negatives:
        fits = fits_to(training, template, one)[:BEST]
        if not len(fits):
            continue
        count = min(template.symmetry or TURNS, TURNS)
        turns, best = np.arange(1, count) * (360 / count), fits[np.zeros(count - 1, int)]
        axis = best.axis - np.where(best.mirrored, -turns, turns)
        poses = Matches.join([fits, replace(best, angle=best.angle + turns, axis=axis)])
        crops += list(aligned_on(training, template, [poses[:0]] * one.page + [poses]))
    return replace(template, profile=replace(profile_of(template), negatives=tuple(crops)))
