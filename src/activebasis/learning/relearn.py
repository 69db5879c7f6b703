"""The one loop that learns a template again from its own sure matches (Hong et al., §3.3)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from activebasis.arrays import Array
from activebasis.learning.fitting import alone
from activebasis.learning.patches import best_of_each
from activebasis.learning.profiles import DIGITS, Anchors, fit_profiled, profile_of
from activebasis.learning.training_set import TrainingSet
from activebasis.scoring.discriminant import fit_discriminant
from activebasis.search.candidates import Candidates
from activebasis.search.detect import detect
from activebasis.search.matches import Matches
from activebasis.templates.template import Template

FIRST_CROPS = 8
"""One example finds only its closest relatives surely. Their mean finds more."""
LEAST_SUPPORT = 4
"""With fewer other objects expected than this, one example is no evidence of a class."""
NEAR, NEAR_SCALE = 0.35, 1.6
"""A match lies on an example if it is within this many of its sizes, and this factor in size."""


def relearn(
    training: TrainingSet,
    template: Template,
    anchors: Anchors,
    with_negatives: Callable[[Template], Template] = lambda template: template,
    answered: Callable[[int, Candidates], Array] = lambda _, found: found.matches.score,
    second_opinion: Callable[[Sequence[Candidates]], bool] = lambda _: False,
) -> Template:
    """Alternate searching and fitting, for as long as there is evidence of a class.

    `answered` gives the probabilities of a page's candidates, where a person knows better.
    `second_opinion` may yet see in those that a lone example has a class on its own page.
    """
    settings, first, lone = training.settings, template, sum(map(len, anchors.examples)) == 1
    for done in range(settings.learning.iterations):
        found = search(training, template)
        found = [own.scored(answered(page, own)) for page, own in enumerate(found)]
        crops = min(FIRST_CROPS * 2**done, settings.sketch.crops)
        others, support = surest(found, anchors, template, crops)
        if support < LEAST_SUPPORT and (done or lone):
            if done or not second_opinion(found):
                return first if lone else template
            pages = zip(found, anchors.examples, strict=True)
            found = [as_class(own) if len(examples) else own for own, examples in pages]
            others, support = surest(found, anchors, template, crops)
        template = fit_profiled(training, template, anchors, others)
        template = with_negatives(with_discriminant(template, found, support))
    return template


def surest(
    found: Sequence[Candidates], anchors: Anchors, template: Template, count: int
) -> tuple[list[Matches], int]:
    """Return each page's share of the surest matches but the examples, and how many are sure."""
    others = [_sure(*page, template) for page in zip(found, anchors.examples, strict=True)]
    # The pages take turns, or the examples' own would supply all the crops.
    ranked = [replace(own, score=own.score - np.arange(len(own))) for own in others]
    return best_of_each(ranked, count), sum(map(len, others))


def search(training: TrainingSet, template: Template) -> list[Candidates]:
    """Return a template's candidates on each page."""
    return [own for [own] in training.map(partial(detect, dictionary=alone(training, template)))]


def as_class(found: Candidates) -> Candidates:
    """Return candidates with the probabilities that they have if their page holds the class."""
    return found.scored(expit(found.cues["belief"].astype(float)))


def lying_on(matches: Matches, examples: Matches, size: float, leeway: float = 1.0) -> Array:
    """Return (match, example): whether each match lies on each example, of a template's size."""
    gaps = np.hypot(matches.x[:, None] - examples.x, matches.y[:, None] - examples.y)
    ratio = np.abs(np.log(matches.scale[:, None] / examples.scale))
    near: Array = (gaps < leeway * NEAR * size * examples.scale) & (
        ratio < leeway * np.log(NEAR_SCALE)
    )
    return near


def _sure(found: Candidates, examples: Matches, template: Template) -> Matches:
    """Return a page's best matches besides the examples, the more of them the surer they are."""
    others = found[lying_on(found.matches, examples, template.equivalent_size).sum(1) == 0]
    # The patch of a match that the border cuts is partly made up.
    matches = others.matches[others.cues["strokes visible"] > 0.95]
    return matches[np.argsort(-matches.score, kind="stable")[: round(np.sum(matches.score**2))]]


def with_discriminant(template: Template, found: Sequence[Candidates], support: float) -> Template:
    """Add what tells the believed candidates of all pages from the rest."""
    profile = profile_of(template)
    length = len(profile.descriptor)
    # A gray page has no hues.
    descriptors = np.vstack(
        [np.pad(own.descriptors, ((0, 0), (0, length)))[:, :length] for own in found]
    )
    beliefs = np.concatenate([own.matches.score for own in found])
    if not beliefs.any():  # The mean stands in for the objects that these pages lack.
        descriptors = np.vstack([descriptors, *[profile.descriptor] * FIRST_CROPS])
        beliefs = np.r_[beliefs, np.ones(FIRST_CROPS)]
    discriminant = fit_discriminant(descriptors, beliefs, profile.descriptor).round(DIGITS + 1)
    return replace(
        template, profile=replace(profile, support=float(support), discriminant=discriminant)
    )
