"""Relearning a template from its own confident matches (Hong et al., §3.3)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.appearance.crops import MOST_SHOWN, Crop
from activebasis.arrays import Array
from activebasis.counting.detect import detect
from activebasis.counting.profiles import Anchors, fit_profiled, profile_of
from activebasis.counting.survey import Survey, with_typical
from activebasis.learning.fitting import PageMatches, alone
from activebasis.learning.patches import best_of_each, sample_of_each, upright_crops
from activebasis.learning.training_set import TrainingSet
from activebasis.search.candidates import Candidates
from activebasis.search.matches import Matches
from activebasis.templates.profile import LEAST_SUPPORT
from activebasis.templates.template import Template

FIRST_CROPS = 8
"""Matches learned from in the first round; it doubles in each. One example finds only its nearest
neighbours reliably, and their mean finds more."""
FAMILIAR, LIKELY, FURTHER = 1.8, 0.1, 3
"""Below this mean logit, so many matches above this probability become further examples."""
NEAR, NEAR_SCALE = 0.35, 1.6
"""A match lies on an example if it is within this many of its sizes, and this factor in size."""


def adapted(
    training: TrainingSet,
    template: Template,
    anchors: Anchors,
    with_negatives: Callable[[Template], Template] = lambda template: template,
    answered: Callable[[int, Candidates], Array] = lambda _, found: found.matches.score,
    *,
    calibrated: bool = True,
) -> Template:
    """Return a first template relearned from its matches, and then given its kind's offset.

    `answered` returns the probabilities of a page's candidates, corrected by any labels.
    """
    survey = Survey.of(training, template, anchors)
    template = with_typical(template, others=survey.others())
    template = _relearned(training, template, anchors, with_negatives, answered)
    if not calibrated or profile_of(template).is_lone:  # The offset was fitted on classes.
        return template
    return with_typical(template, offset=survey.offset())


def _relearned(
    training: TrainingSet,
    template: Template,
    anchors: Anchors,
    with_negatives: Callable[[Template], Template],
    answered: Callable[[int, Candidates], Array],
) -> Template:
    """Alternate searching and fitting, while a search finds at least `LEAST_SUPPORT` others."""
    settings, first, lone = training.settings, template, sum(map(len, anchors.examples)) == 1

    def answers(template: Template) -> list[Candidates]:
        found = search(training, template)
        return [own.scored(answered(page, own)) for page, own in enumerate(found)]

    for done in range(settings.learning.iterations):
        found = answers(template)
        if not done and (more := further_crops(training, template, anchors, found)):
            anchors = replace(anchors, crops=anchors.crops + more)
            found = answers(template := replace(template, crops=anchors.crops))
        crops = min(FIRST_CROPS * 2**done, settings.sketch.crops)
        # Rank by similarity too: the network can be confident of an object of another kind.
        others, support = surest(found, anchors, template, crops, alike=True)
        if support < LEAST_SUPPORT:
            return supported(first if lone else template, found, support)
        shown = with_crops(training, template, anchors, others)
        template = with_negatives(
            supported(fit_profiled(training, template, shown, others), found, support)
        )
    return template


def further_crops(
    training: TrainingSet, template: Template, anchors: Anchors, found: Sequence[Candidates]
) -> tuple[Crop, ...]:
    """Return crops of the likeliest matches, if the network is sure of none but the examples.

    From one odd example, it cannot tell the object's own traits from those of its kind.
    """
    if not (anchors.crops and profile_of(template).typical.others < FAMILIAR):
        return ()
    others = (_others(*page, template) for page in zip(found, anchors.examples, strict=True))
    likely = [own.matches[own.matches.score > LIKELY] for own in others]
    best = best_of_each(likely, min(FURTHER, _room(anchors)))
    return upright_crops(training, alone(training, template), best)


def surest(
    found: Sequence[Candidates],
    anchors: Anchors,
    template: Template,
    count: int,
    alike: bool = False,
) -> tuple[list[Matches], int]:
    """Return each page's share of the surest matches but the examples, and how many are sure.

    With `alike`, those most like the template come first.
    """
    others = [_sure(*page, template, alike) for page in zip(found, anchors.examples, strict=True)]
    # The pages take turns, or the examples' own would supply all the crops.
    ranked = [replace(own, score=own.score - np.arange(len(own))) for own in others]
    return best_of_each(ranked, count), sum(map(len, others))


def with_crops(
    training: TrainingSet, template: Template, anchors: Anchors, others: PageMatches
) -> Anchors:
    """Return the anchors with crops of the best match on other pages, or of any if they have none.

    On an example's own page, confident matches add no variety and the others mislead the network.
    """
    if anchors.crops:
        others = [
            own[: int(not len(shown))] for own, shown in zip(others, anchors.examples, strict=True)
        ]
    chosen = sample_of_each(others, _room(anchors))
    return replace(
        anchors, crops=anchors.crops + upright_crops(training, alone(training, template), chosen)
    )


def supported(template: Template, found: Sequence[Candidates], support: float) -> Template:
    """Return the template with the support and the network's mean logit from a search."""
    scores = np.concatenate([own.matches.score for own in found])
    verdicts = np.concatenate([own.cues.get("verdict", np.zeros(len(own))) for own in found])
    weights = scores**2 / (scores @ scores + 1e-9)
    template = with_typical(template, verdict=float(weights @ verdicts.clip(-9, 9)))
    return replace(template, profile=replace(profile_of(template), support=float(support)))


def search(training: TrainingSet, template: Template) -> list[Candidates]:
    """Return a template's candidates on each page."""
    return [own for [own] in training.map(partial(detect, dictionary=alone(training, template)))]


def lying_on(matches: Matches, examples: Matches, size: float, leeway: float = 1.0) -> Array:
    """Return (match, example): whether each match lies on each example, of a template's size."""
    gaps = np.hypot(matches.x[:, None] - examples.x, matches.y[:, None] - examples.y)
    ratio = np.abs(np.log(matches.scale[:, None] / examples.scale))
    near: Array = (gaps < leeway * NEAR * size * examples.scale) & (
        ratio < leeway * np.log(NEAR_SCALE)
    )
    return near


def _room(anchors: Anchors) -> int:
    """Return how many more crops learning may show the network."""
    return max(MOST_SHOWN - len(anchors.crops), 0)


def _others(found: Candidates, examples: Matches, template: Template) -> Candidates:
    """Return a page's matches besides the examples. Those cut by the border are left out."""
    others = found[lying_on(found.matches, examples, template.equivalent_size).sum(1) == 0]
    return others[others.cues["visible"] > 0.95]


def _sure(found: Candidates, examples: Matches, template: Template, alike: bool) -> Matches:
    """Return a page's best matches besides the examples, as many as their summed squared scores."""
    others = _others(found, examples, template)
    scores = others.matches.score
    merit = scores * (1 + alike * others.cues["similarity"])
    return others.matches[np.argsort(-merit, kind="stable")[: round(np.sum(scores**2))]]
