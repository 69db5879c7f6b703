"""Adding a template for a lesson: for a new kind, or for an object that no template proposes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from activebasis.appearance.network import RECOGNISED, on_crops
from activebasis.counting.labelled import template_of_example, template_of_labels
from activebasis.counting.profiles import profile_of
from activebasis.counting.survey import with_typical
from activebasis.errors import InputError, require
from activebasis.learning.example import UNNAMED, Example
from activebasis.learning.labels import Labels
from activebasis.learning.points import Box, box_around
from activebasis.learning.training_set import usual_tones
from activebasis.search.found import lie_on, upright_boxes
from activebasis.search.matches import Matches
from activebasis.teaching.lessons import Pointed, TaughtImage
from activebasis.teaching.placing import AIMED, paired, uncounted_at
from activebasis.teaching.teach import Model
from activebasis.templates.template import Dictionary, Template

MOST_OF_A_KIND = 4
"""The most templates that lessons give one kind, since each costs a search."""
UNLIKE = -4.5
"""Below this logit, a candidate differs too much from its template for a lesson to raise it."""
ODD_THRESHOLD = 0.85
"""Threshold of a missed object's template. It is high because the head assumes a typical
example."""
WHOLE = 1.0
"""The least logit of a whole object at a click, for the click to add a template to a known kind."""
OTHER_SIZE = 2.4
"""An object whose size differs from the usual by this factor was missed for its size alone."""
MISSED, LEAST_MISSED = 0.06, 3
"""A further template is learned if at least this share and this number of labels have no
candidate."""
TINY = 9.0
"""Missed labels under this equivalent size get no further template. It would enlarge every image
several times over."""


def with_template_for(
    model: Model, image: TaughtImage, example: Example, one: Pointed, under: Matches
) -> Model:
    """Add a template for an example, if its kind is new or has no candidate like it."""
    tables, counted, kind = image.candidates(model), image.counted(model), example.kind
    outlined, usual = _box_of(under, model), None
    if is_new := kind not in model.kinds and (kind is not None or not tables):
        model = model if tables else replace(model, tones=usual_tones([image.page], model.colour))
    elif len(under):  # Similar objects count as another kind, and its template would take them.
        return model
    else:
        meant = uncounted_at(model, tables, counted[:0], one, AIMED)
        kind = kind or model.templates[(*meant.matches.template, 0)[0]].kind
        own = [template for template in model.templates if template.kind == kind]
        lone = all(profile_of(template).is_lone for template in own)
        # Beside a counted object, it was more likely explained away than not proposed.
        crowded = lie_on(one.centres, counted, model, 1.6 - lone / 2)[0]
        proposed = bool((meant.logits > UNLIKE).any())
        boxes = upright_boxes(meant.matches, model) if one.sizes is None else one.sizes
        # At the limit of the scales, most similar objects are not proposed even if this one is.
        if any(all(_resized(t, box.prod() ** 0.5) for t in own) for box in boxes):
            proposed, crowded = False, crowded and one.sizes is None
        if len(own) >= MOST_OF_A_KIND or crowded or (proposed and not lone):
            return model
        usual = own[0].equivalent_size * own[0].usual_scale
        outlined = _box_of(meant.matches, model) if proposed else None
    if example.point is not None:
        box = outlined or box_around(
            image.pixels, one.centres[0], usual, -np.inf if is_new else WHOLE
        )
        advice = f"no object shows at the point, so draw a box to start {kind or UNNAMED}"
        require(box or not is_new, f"{image.page}: {advice}")
        if box is None or (not is_new and _holds_any(box, counted)):
            return model
        example = replace(example, box=box, point=None)
    rivals = [table[lie_on(table.matches.centres, counted, model)] for table in tables]
    matches = Matches.join([table.matches for table in rivals])
    similarity = np.r_[*(table.cues["similarity"] for table in rivals), []]
    with suppress(*() if is_new else (InputError,)):  # It has no shape, so it can only be marked.
        template = template_of_example(model, replace(example, kind=kind), matches, similarity)
        if not is_new and not _only_resized(template, own[0]):
            template = replace(with_typical(template, offset=0), threshold=ODD_THRESHOLD)
        return _with(model, template)
    return model


def with_templates_for_labels(model: Model, images: Sequence[TaughtImage]) -> Model:
    """Add templates for each labelled kind, while many of its objects have no candidate."""
    sets = [(i, i.pointed(one)) for i in images for one in i.lessons if isinstance(one, Labels)]
    if sets and not model.templates:
        model = replace(model, tones=usual_tones([image.page for image, _ in sets], model.colour))
    for name in dict.fromkeys(str(name) for _, labels in sets for name in labels.kinds):
        own = [(image, labels[labels.kinds == name]) for image, labels in sets]
        kind, total = name or (*model.kinds, UNNAMED)[0], sum(len(labels) for _, labels in own)
        worth = max(MISSED * total, LEAST_MISSED)
        missed = [_missed(model, *pair, kind) for pair in own]
        while (count := sum(t.kind == kind for t in model.templates)) < MOST_OF_A_KIND:
            before = sum(map(len, missed))
            if count and before < worth:
                break
            template = template_of_labels(model, [image for image, _ in own], missed, kind)
            require(template or count, f"{own[0][0].page}: the labels of {kind} show no shape")
            wider = _with(model, template) if template else model
            missed = [_missed(wider, *pair, kind) for pair in own]
            if count and before - sum(map(len, missed)) < worth / 2:
                break
            model = wider
    return model


def _missed(model: Model, image: TaughtImage, labels: Pointed, kind: str) -> Pointed:
    """Return the labels that have no candidate of their kind with a logit above `UNLIKE`."""
    tables = [table.scored(table.cues["logit"]) for table in image.candidates(model)]
    matches = Matches.join([table.matches for table in tables])
    taken = paired(model, matches[matches.score > UNLIKE], labels)
    missed = ~np.isin(np.arange(len(labels)), taken)
    if kind in model.kinds and labels.sizes is not None:
        missed &= labels.sizes.prod(1) >= TINY**2
    return labels[missed]


def _resized(template: Template, size: float) -> bool:
    ratio = size / (template.equivalent_size * template.usual_scale)
    return bool(abs(np.log(ratio)) > np.log(OTHER_SIZE))


def _only_resized(template: Template, first: Template) -> bool:
    """Return whether a template shows the same object as its kind's first, at another size."""
    if not (_resized(first, template.equivalent_size) and first.crops and template.crops):
        return False
    return bool(on_crops(first.crops, template.crops[:1])[0] > RECOGNISED)


def _holds_any(box: Box, counted: Matches) -> bool:
    """Return whether a box contains a counted object's centre, as a box round two objects does."""
    offsets = counted.centres + 0.5 - box[:2]
    return bool(((offsets > 0) & (offsets < box[2:])).all(1).any())


def _with(model: Model, template: Template) -> Model:
    return replace(model, templates=(*model.templates, template))


def _box_of(matches: Matches, dictionary: Dictionary) -> Box | None:
    if not len(matches):
        return None
    width, height = upright_boxes(matches, dictionary)[0]
    return matches.x[0] + 0.5 - width / 2, matches.y[0] + 0.5 - height / 2, width, height
