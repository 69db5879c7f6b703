"""Learning from examples: a template for each of a few, or one for many of a kind."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.errors import require
from activebasis.learning.colour import choose_colour
from activebasis.learning.discovery.acceptance import finish
from activebasis.learning.discovery.draft import Draft, survey
from activebasis.learning.discovery.palette import with_palette
from activebasis.learning.discovery.refine import refine
from activebasis.learning.examples.example import Example, Shown, place_examples
from activebasis.learning.examples.extent import object_extent
from activebasis.learning.examples.negatives import with_rivals
from activebasis.learning.examples.varied import class_template, loosened
from activebasis.learning.fitting import (
    PageMatches,
    appearance_of,
    blank_template,
    compared,
    fit_template,
)
from activebasis.learning.training_set import TrainingSet
from activebasis.progress import steps
from activebasis.reading.pages import Page
from activebasis.search.matches import Matches
from activebasis.search.verify import ALIGNING_TRUST
from activebasis.settings import Settings
from activebasis.templates.template import Dictionary, Template

MANY = 5
"""From this many examples on, a kind gets one template for all rather than one for each."""
VARIED, ALIKE = 0.35, 0.75
"""Examples that correlate this little with their mean differ in looks; this much, they agree."""


def learn_from_examples(
    others: Sequence[Page],
    examples: Sequence[Example],
    settings: Settings,
    rng: np.random.Generator,
) -> Dictionary:
    """Return the templates of the kinds that some examples show, refined on all the pages."""
    pages, shown = place_examples(examples, others)
    kinds: dict[str, list[Shown]] = {}
    for one in (s for s in shown if not s.example.negative):
        kinds.setdefault(one.example.kind or "shape-0", []).append(one)
    require(kinds, "every example is negative; at least one must show what to find")
    training = TrainingSet(
        pages, settings, choose_colour(settings, [s.pixels for own in kinds.values() for s in own])
    )

    groups = [
        (kind, group)
        for kind, own in kinds.items()
        for group in ([own] if len(own) >= MANY else [[s] for s in own])
    ]
    drafts = [_first_draft(training, group) for _, group in groups]
    if any(appearance_of(draft.template).trust < ALIGNING_TRUST for draft in drafts):
        training = TrainingSet(pages, loosened(settings), training.colour)
        drafts = [_first_draft(training, group) for _, group in groups]
    templates = []
    for (kind, group), draft in steps("Learning", list(zip(groups, drafts, strict=True))):
        negatives = [s for s in shown if s.example.negative and s.example.kind in (None, kind)]
        wary, template = partial(with_rivals, training, negatives=negatives), draft.template
        if appearance_of(template).trust < ALIGNING_TRUST:
            template = wary(class_template(training, template, draft.anchors))
        else:
            if all(one.has_ground for one in group):
                template = with_palette(training, template, draft.anchors, rng)
            template = wary(template)
            first = replace(draft, template=template, found=survey(training, template), wary=wary)
            template = finish(training, refine(training, first))
        templates.append(replace(template, kind=kind))
    return Dictionary(tuple(templates), training.settings, training.colour)


def _first_draft(training: TrainingSet, group: Sequence[Shown]) -> Draft:
    """Return a template of the examples alone: as the first lies, if the others match it turned."""
    first = _lone_draft(training, group[0])
    if len(group) == 1:
        return first
    width, height = np.median([(one.width, one.height) for one in group], axis=0).tolist()
    boxes = _upright(training, group, width * height)
    poses = _nearest(
        survey(training, first.template, whole=True), boxes, first.template.equivalent_size / 3
    )
    upright = fit_template(training, blank_template(training, width, height), boxes)
    turned = fit_template(training, first.template, poses)
    template, placed, alike = upright, boxes, _agreement(training, upright, boxes)
    if (alike_turned := _agreement(training, turned, poses)) > max(ALIKE, alike):
        template, placed, alike = turned, poses, alike_turned
    trust = float(np.interp(alike, (VARIED, ALIKE), (0, 1)))
    template = replace(template, appearance=replace(appearance_of(template), trust=trust))
    return Draft(template, placed, placed, placed)


def _lone_draft(training: TrainingSet, one: Shown) -> Draft:
    """Return the template of one example."""
    extent = one.width, one.height, 0.0
    if one.has_ground:
        box = partial(object_extent, x=one.x, y=one.y, width=one.width, height=one.height)
        extent = training.on(one.page, box)
    anchors = _upright(training, [one], one.width * one.height)
    template = fit_template(training, blank_template(training, *extent), anchors, one.care)
    shapeless = f"{one.name}: the example has no edges above the noise, so it has no shape"
    require(len(template.strokes) > 1, shapeless)
    return Draft(template, anchors, anchors, anchors, one.care)


def _agreement(training: TrainingSet, template: Template, placed: PageMatches) -> float:
    """Return how well some examples correlate with the mean of the others."""
    alike = compared(training, appearance_of(template).patch, placed).correlation
    # Each is part of the template's mean, which alone makes it correlate by 1 / √n.
    return float(np.sqrt(max((alike.mean() ** 2 * len(alike) - 1) / (len(alike) - 1), 0)))


def _upright(training: TrainingSet, group: Sequence[Shown], area: float) -> list[Matches]:
    """Return the examples as matches at angle 0, of a template whose box has some area."""
    page, x, y, scale = np.array(
        [(s.page, s.x, s.y, (s.width * s.height / area) ** 0.5) for s in group]
    ).T
    return [Matches.at(x, y, scale=scale)[page == number] for number in range(len(training))]


def _nearest(found: PageMatches, boxes: PageMatches, reach: float) -> list[Matches]:
    """Return each box's best match within reach; the box itself, if it has none."""
    placed = []
    for matches, own in zip(found, boxes, strict=True):
        both = Matches.join([matches, own])
        near = (
            np.hypot(own.x[:, None] - both.x, own.y[:, None] - both.y) < reach * own.scale[:, None]
        )
        placed.append(both[near.argmax(1)] if len(own) else own)
    return placed
