"""A template hypothesis: a template started from a seed, with its matches."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import expit

from activebasis.appearance.crops import crop_at
from activebasis.arrays import Array
from activebasis.counting.discovery.lookalikes import lookalikes
from activebasis.counting.discovery.seeds import Seeds
from activebasis.counting.extent import object_in
from activebasis.counting.profiles import Anchors, fit_profiled
from activebasis.counting.relearn import search, supported, surest
from activebasis.counting.start import searching
from activebasis.counting.survey import Survey, with_typical
from activebasis.learning.fitting import alone
from activebasis.learning.patches import sample_of_each, upright_crops
from activebasis.learning.training_set import TrainingSet
from activebasis.parallel import cached
from activebasis.search.candidates import Candidates
from activebasis.search.found import upright_boxes
from activebasis.search.matches import Matches
from activebasis.templates.template import Template

SHOWN = 3
"""Crops of further objects that the network is shown beside the seed's."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A template with its seed, and what it finds on each page."""

    template: Template
    anchors: Anchors
    found: Sequence[Candidates]
    """With two further cues: "whole", the logit that each is a whole object of whatever kind; and
    "lookalike", whether it is a copy of another shape."""
    compared: dict["Hypothesis", float] = field(default_factory=dict, repr=False)
    """What `same_sort` has worked out for earlier hypotheses."""

    @cached
    def counted(self) -> list[Candidates]:
        """The matches that reach the threshold."""
        return [own[own.matches.score >= self.template.threshold] for own in self.found]

    @property
    def explained(self) -> list[Candidates]:
        """The counted matches but the look-alikes, which are left for another kind."""
        return [own[~own.cues["lookalike"]] for own in self.counted]

    @cached
    def rated(self) -> Template:
        """The template with its confidence: the probability that a match is a whole object."""
        every = Candidates.join(self.found)
        weights = every.matches.score**2
        confidence = weights @ expit(every.cues["whole"]) / (weights.sum() + 1e-9)
        return replace(self.template, confidence=round(float(confidence), 3))


def seeded(training: TrainingSet, seeds: Seeds, seed: int) -> Hypothesis:
    """Return the hypothesis of one seed, as if a person had drawn its box."""
    (x, y), (width, height), page = seeds.centres[seed], seeds.boxes[seed], int(seeds.pages[seed])
    box = {"x": x, "y": y, "width": width, "height": height}
    x, y, *extent = training.on(page, partial(object_in, **box))
    crop = training.on(page, partial(crop_at, **box))
    examples = [Matches.at([x], [y])[: number == page] for number in range(len(training))]
    anchors = Anchors(examples, crops=(crop,))
    template = fit_profiled(training, searching(training, *extent), anchors)
    template = with_typical(template, others=Survey.of(training, template, anchors).others())
    return searched(training, seeds, template, anchors)


def relearned(
    training: TrainingSet, seeds: Seeds, one: Hypothesis, shares: Sequence[Array], count: int
) -> Hypothesis:
    """Return a hypothesis learned again from its surest whole objects (Hong et al., step II).

    `shares` are how much of each page's matches nothing else explains.
    """
    found = [
        own.scored(
            share * ~own.cues["lookalike"] * expit(own.logits + own.cues["whole"].clip(-4, 1.5))
        )
        for own, share in zip(one.found, shares, strict=True)
    ]
    others, support = surest(found, one.anchors, one.template, count)
    if not support:
        return one
    every, _ = surest(found, one.anchors, one.template, support)
    shown = sample_of_each(every, SHOWN)
    crops = one.anchors.crops[:1] + upright_crops(training, alone(training, one.template), shown)
    anchors = replace(one.anchors, crops=crops)
    template = supported(fit_profiled(training, one.template, anchors, others), found, support)
    return searched(training, seeds, template, anchors)


def searched(
    training: TrainingSet, seeds: Seeds, template: Template, anchors: Anchors
) -> Hypothesis:
    """Return a template with what it finds (Hong et al., step I)."""
    tables, found = search(training, template), []
    for page, (own, other) in enumerate(
        zip(tables, lookalikes(training, template, tables), strict=True)
    ):
        sizes = np.sqrt(upright_boxes(own.matches, alone(training, template)).prod(1))
        whole = seeds.wholeness(page, own.matches.centres, sizes)
        found.append(own.with_cues(whole=whole, lookalike=other))
    return Hypothesis(template, anchors, found)
