"""Fitting all of a template that the fitted score uses, from its examples and sure matches."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from activebasis.arrays import Array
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
from activebasis.scoring.descriptor import describe, ring_numbers, view_points
from activebasis.search.correlation import warp
from activebasis.search.deformation import deformed
from activebasis.search.matches import Matches
from activebasis.search.propose import views_of
from activebasis.templates.profile import VIEW_SIDE, Profile, Typical
from activebasis.templates.template import Template

DIGITS = 4
"""Decimals kept of a profile's arrays, which are mostly shares of the image's range."""


@dataclass(frozen=True, eq=False)
class Anchors:
    """The examples of one template, and what is known of their pictures."""

    examples: PageMatches
    """They stay among the matches learned from, and hold the centre in place."""
    mask: Mask | None = None
    has_ground: bool = True


def fit_profiled(
    training: TrainingSet, template: Template, anchors: Anchors, others: PageMatches | None = None
) -> Template:
    """Return the template fitted to its anchors and some other matches (Hong, step II)."""
    learned = anchors.examples
    if others is not None:
        learned = [Matches.join(pair) for pair in zip(anchors.examples, others, strict=True)]
    detail = template.appearance.detail if template.appearance else None
    detail = detail or detail_of(training, template, anchors.examples, anchors.mask)
    template = fit_template(training, replace(template, profile=None), learned, anchors.mask)
    template = replace(
        template,
        appearance=replace(appearance_of(template), detail=detail),
        symmetry=symmetry_among(training, template, learned, anchors.mask),
    )
    return with_profile(training, template, anchors, learned)


def with_profile(
    training: TrainingSet, template: Template, anchors: Anchors, learned: PageMatches
) -> Template:
    """Return the template with the profile of the matches that it was learned from."""
    points, spacing = view_points(template)
    seen = training.gather(partial(warp, points=points, spacing=spacing, channels=1), learned)
    window = window_of(template, points, np.concatenate([i for _, i in seen]), anchors.mask)
    window = window.reshape(VIEW_SIDE, VIEW_SIDE).round(2)
    views = views_on(training, template, learned)
    descriptor = describe(views, window, ring_numbers(template)).mean(0, float)
    profile = Profile(
        window,
        views_on(training, template, anchors.examples),
        patches_on(training, template, anchors.examples),
        views.mean(0).round(DIGITS),
        descriptor.round(DIGITS),
        np.zeros(len(descriptor) + 1),
        typical=_typical(training, template, learned, anchors.examples),
        has_ground=anchors.has_ground,
    )
    return replace(template, profile=profile)


def views_on(training: TrainingSet, template: Template, placed: PageMatches) -> Array:
    """Return the views of the matches of all pages, as a profile keeps them."""
    work = partial(views_of, template=template, channels=training.channels)
    return np.concatenate(training.gather(work, placed)).astype(float).round(DIGITS)


def patches_on(training: TrainingSet, template: Template, placed: PageMatches) -> Array:
    """Return the patches of the matches of all pages, as a profile keeps them."""
    patch = appearance_of(template).patch
    return patches_of(training, placed, patch.points, patch.spacing)[0].astype(float).round(DIGITS)


def profile_of(template: Template) -> Profile:
    """Return the profile of a template that has been fitted."""
    assert template.profile is not None
    return template.profile


def _typical(
    training: TrainingSet, template: Template, learned: PageMatches, examples: PageMatches
) -> Typical:
    patch, every = appearance_of(template).patch, Matches.join(learned)
    scored = training.gather(partial(deformed, dictionary=alone(training, template)), learned)
    values = (
        np.median(compared(training, patch, learned).correlation),
        np.median(np.concatenate([matches.score for matches, _ in scored])),
        np.median(np.log(every.scale)),
        np.log(every.scale).std(),
        np.abs(np.log(every.aspect)).mean(),
        compared(training, patch, examples).correlation.mean(),
    )
    return Typical(*(round(float(value), DIGITS) for value in values))
