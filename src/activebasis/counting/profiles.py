"""Fitting a template's strokes, appearance and profile to its examples and confident matches."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from activebasis.appearance.crops import Crop
from activebasis.arrays import Array
from activebasis.counting.aligned import aligned_crops, aligned_points
from activebasis.learning.fitting import (
    Mask,
    PageMatches,
    alone,
    appearance_of,
    compared,
    detail_of,
    fit_template,
    patches_of,
    symmetry_among,
    window_of,
)
from activebasis.learning.training_set import TrainingSet
from activebasis.search.deformation import deformed
from activebasis.search.matches import Matches
from activebasis.templates.profile import SIDE, Profile, Typical
from activebasis.templates.template import Template

DIGITS = 4
"""Decimals kept of a profile's arrays, which are mostly shares of the range of tones."""


@dataclass(frozen=True, eq=False)
class Anchors:
    """The examples of one template, and what is known of their pictures."""

    examples: PageMatches
    """Always among the matches learned from, so that the template's centre does not drift."""
    mask: Mask | None = None
    has_ground: bool = True
    crops: tuple[Crop, ...] = ()
    """The examples' crops for the network."""


def fit_profiled(
    training: TrainingSet, template: Template, anchors: Anchors, others: PageMatches | None = None
) -> Template:
    """Return the template fitted to its anchors and some other matches (Hong, step II)."""
    learned = anchors.examples
    if others is not None:
        learned = [Matches.join(pair) for pair in zip(anchors.examples, others, strict=True)]
    before = template.profile.typical if template.profile else Typical()
    detail = template.appearance.detail if template.appearance else None
    detail = detail or detail_of(training, template, anchors.examples, anchors.mask)
    template = fit_template(training, replace(template, profile=None), learned, anchors.mask)
    points, spacing = aligned_points(template)
    window = window_of(
        template, points, patches_of(training, learned, points, spacing)[1], anchors.mask
    )
    profile = Profile(
        window.reshape(SIDE, SIDE).round(2),
        aligned_on(training, template, anchors.examples),
        aligned_on(training, template, learned).mean(0).round(DIGITS),
        typical=replace(_typical(training, template, learned), others=before.others),
        has_ground=anchors.has_ground,
    )
    return replace(
        template,
        appearance=replace(appearance_of(template), detail=detail),
        symmetry=symmetry_among(training, template, learned, anchors.mask),
        profile=profile,
        crops=anchors.crops,
    )


def aligned_on(training: TrainingSet, template: Template, placed: PageMatches) -> Array:
    """Return the aligned crops of the matches of all pages, as a profile keeps them."""
    work = partial(aligned_crops, template=template, channels=training.channels)
    return np.concatenate(training.gather(work, placed)).astype(float).round(DIGITS)


def profile_of(template: Template) -> Profile:
    """Return the profile of a template that has been fitted."""
    assert template.profile is not None
    return template.profile


def _typical(training: TrainingSet, template: Template, learned: PageMatches) -> Typical:
    sizes = np.log(Matches.join(learned).scale)
    scored = training.gather(partial(deformed, dictionary=alone(training, template)), learned)
    values = (
        np.median(compared(training, appearance_of(template).patch, learned).correlation),
        np.median(np.concatenate([matches.score for matches, _ in scored])),
        np.median(sizes),
    )
    return Typical(*(round(float(value), DIGITS) for value in values))
