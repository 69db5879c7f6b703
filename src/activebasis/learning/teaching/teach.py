"""Teaching: lessons become marks on their own images, and evidence for all others."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from activebasis.errors import InputError, require
from activebasis.learning.examples.example import UNNAMED, Example
from activebasis.learning.examples.labels import Labels
from activebasis.learning.examples.points import Box, box_around
from activebasis.learning.profiles import profile_of
from activebasis.learning.teaching.additions import template_of_example, template_of_labels
from activebasis.learning.teaching.conversion import converted
from activebasis.learning.teaching.evidence import with_evidence
from activebasis.learning.teaching.lessons import Lesson, Pointed, TaughtImage, by_image
from activebasis.learning.teaching.marking import clicked, with_labels, with_object, with_refusal
from activebasis.learning.teaching.placing import labelled_objects, meant_object, paired
from activebasis.progress import steps
from activebasis.search.detect import ImageProposer, propose_in_image
from activebasis.search.found import object_axes
from activebasis.search.marked import SAME_OBJECT, lie_on
from activebasis.search.matches import Matches
from activebasis.templates.template import Dictionary, Template

TOGETHER = 4
"""Images held at a time, from whose labels a template is learned."""
MOST_OF_A_KIND = 4
"""Templates. Each costs a search, so lessons add no more."""
UNLIKE = -4.5
"""Below these log-odds, a candidate is too unlike its template to be taught to it."""
ODD_THRESHOLD = 0.85
"""For the template of a missed object. It is an odd one, and the prior expects a typical one."""
MISSED, LEAST_MISSED = 0.1, 3
"""The share and the number of labels without a candidate that are worth another template."""


def teach(
    dictionary: Dictionary, lessons: Sequence[Lesson], proposer: ImageProposer = propose_in_image
) -> Dictionary:
    """Return a dictionary that obeys the lessons on their images, and has learned from them.

    Only flat templates can be added, so with another `proposer` none is.
    """
    grows = proposer is propose_in_image
    size = max((template.size for template in dictionary.templates), default=0)
    for images in by_image(lessons, TOGETHER, size, proposer):
        if dictionary.templates and not dictionary.fitted:
            dictionary = converted(dictionary, images)
        dictionary = _covering_labels(dictionary, images) if grows else dictionary
        for image in steps("Teaching", images):
            for lesson in image.lessons:
                dictionary = _marked(dictionary, image, lesson, grows)
            dictionary = with_evidence(dictionary, image)
    return dictionary


def _marked(dictionary: Dictionary, image: TaughtImage, lesson: Lesson, grows: bool) -> Dictionary:
    """Return the dictionary with a lesson among its marks, and any template that this needs."""
    pointed, marks = image.pointed(lesson), dictionary.marks_on(image.key)
    tables = image.candidates(dictionary)
    if isinstance(lesson, Labels):
        objects = labelled_objects(dictionary, tables, pointed)
        return dictionary.with_marks(with_labels(marks, lesson, objects, image.page.shape))
    counted, [point] = image.counted(dictionary, tables), pointed.centres
    if lesson.negative:
        known = f"{image.page}: the model has no kind {lesson.kind!r} to refuse"
        require(lesson.kind in (None, *dictionary.kinds), known)
        marks = with_refusal(marks, dictionary, counted, pointed) if tables else marks
        return dictionary.with_marks(marks)
    under = clicked(counted, dictionary, point, 1.0)
    if len(under) and lesson.kind not in (None, dictionary.templates[under.template[0]].kind):
        # The object changes its kind, and keeps its place.
        pointed = replace(pointed, centres=under.centres) if pointed.sizes is None else pointed
    else:
        under = under[:0]
    if grows and (template := _template_for(dictionary, image, lesson, pointed, under)):
        dictionary = replace(dictionary, templates=(*dictionary.templates, template))
        tables = image.candidates(dictionary)
    pose = meant_object(image, dictionary, tables, counted, pointed).pose
    marks = with_object(marks, dictionary, pose, point)
    if len(under) and not lie_on(under.centres, pose, dictionary, SAME_OBJECT).all():
        earlier = Pointed(
            under.centres, None, np.array([dictionary.templates[under.template[0]].kind])
        )
        marks = with_refusal(marks, dictionary, under, earlier)
    return dictionary.with_marks(marks)


def _template_for(
    dictionary: Dictionary, image: TaughtImage, example: Example, one: Pointed, under: Matches
) -> Template | None:
    """Return a new template for an example, if its kind is new or proposes nothing like it."""
    tables, kind = image.candidates(dictionary), example.kind
    counted, outlined = image.counted(dictionary, tables), _box_of(under, dictionary)
    if is_new := kind not in dictionary.kinds and (kind is not None or not tables):
        kind, usual = kind or UNNAMED, None
    else:
        meant = meant_object(image, dictionary, tables, counted, one)
        kind = dictionary.templates[meant.pose.template[0]].kind
        own = [template for template in dictionary.templates if template.kind == kind]
        lone = not any(profile_of(template).support for template in own)
        # Beside a counted object, it was more likely explained away than not proposed.
        crowded = not len(under) and lie_on(meant.pose.centres, counted, dictionary, 1.6 - lone)[0]
        if len(own) >= MOST_OF_A_KIND or crowded or (meant.log_odds > UNLIKE and not lone):
            return None
        usual = own[0].equivalent_size * np.exp(profile_of(own[0]).typical.size)
        outlined = outlined or (
            _box_of(meant.pose, dictionary) if meant.log_odds > UNLIKE else None
        )
    if example.point is not None:
        box = outlined or box_around(image.pixels, one.centres[0], usual=usual)
        if box is None:
            advice = f"no outline goes round the point, so draw a box to start {kind}"
            require(not is_new, f"{image.page}: {advice}")
            return None
        example = replace(example, box=box, point=None)
    rivals = [table[lie_on(table.matches.centres, counted, dictionary)] for table in tables]
    matches, fit = (
        Matches.join([t.matches for t in rivals]),
        np.r_[*(t.likeness for t in rivals), []],
    )
    with suppress(*() if is_new else (InputError,)):  # It has no shape, so it can only be marked.
        template = template_of_example(dictionary, replace(example, kind=kind), matches, fit)
        return template if is_new else replace(template, threshold=ODD_THRESHOLD)
    return None


def _box_of(matches: Matches, dictionary: Dictionary) -> Box | None:
    if not len(matches):
        return None
    width, height = 2 * np.linalg.norm(object_axes(matches, dictionary)[0], axis=1)
    return matches.x[0] + 0.5 - width / 2, matches.y[0] + 0.5 - height / 2, width, height


def _covering_labels(dictionary: Dictionary, images: Sequence[TaughtImage]) -> Dictionary:
    """Add templates for each labelled kind, while many of its objects have no candidate."""
    sets = [(i, i.pointed(one)) for i in images for one in i.lessons if isinstance(one, Labels)]
    for name in dict.fromkeys(str(name) for _, labels in sets for name in labels.kinds):
        own = [(image, labels[labels.kinds == name]) for image, labels in sets]
        kind, total = name or (*dictionary.kinds, UNNAMED)[0], sum(len(labels) for _, labels in own)
        missed = [_missed(dictionary, *pair) for pair in own]
        while (count := sum(t.kind == kind for t in dictionary.templates)) < MOST_OF_A_KIND:
            before = sum(map(len, missed))
            if count and before < max(MISSED * total, LEAST_MISSED):
                break
            template = template_of_labels(dictionary, [image for image, _ in own], missed, kind)
            require(template or count, f"{own[0][0].page}: the labels of {kind} show no shape")
            wider = replace(
                dictionary, templates=(*dictionary.templates, *filter(None, [template]))
            )
            missed = [_missed(wider, *pair) for pair in own]
            if count and before - sum(map(len, missed)) < max(MISSED * total, LEAST_MISSED) / 2:
                break
            dictionary = wider
    return dictionary


def _missed(dictionary: Dictionary, image: TaughtImage, labels: Pointed) -> Pointed:
    """Return the labels on which no template of their kind has a candidate worth teaching."""
    tables = [table[table.cues["prior"] > UNLIKE] for table in image.candidates(dictionary)]
    return labels[~np.isin(np.arange(len(labels)), paired(dictionary, tables, labels)[1])]
