"""Teaching: each lesson becomes a mark on its own image, and evidence for all others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from activebasis.errors import require
from activebasis.learning.labels import Labels, Lesson
from activebasis.progress import steps
from activebasis.search.found import lie_on, upright_boxes
from activebasis.search.matches import Matches
from activebasis.teaching.evidence import with_evidence
from activebasis.teaching.lessons import Pointed, TaughtImage, by_image
from activebasis.teaching.marking import clicked, with_labels, with_object, with_refusal
from activebasis.teaching.outlining import with_drawn, with_shown
from activebasis.teaching.placing import labelled_objects, meant_objects

if TYPE_CHECKING:
    from activebasis.teaching.teachable import Teachable

Model = TypeVar("Model", bound="Teachable")
TOGETHER = 4
"""Images held in memory at a time. A template is learned from their labels together."""


def teach(model: Model, lessons: Sequence[Lesson]) -> Model:
    """Return a model that obeys the lessons on their images, and has learned from them."""
    size = max((template.size for template in model.templates), default=0)
    for images in by_image(lessons, TOGETHER, size):
        model = model.covering(images)
        # These lessons all correct one model's results, so mark them all before fitting.
        for image in steps("Teaching", images):
            for lesson in image.lessons:
                model = _marked(model, image, lesson)
            model = with_shown(model, image)
        for image in images:
            model = replace(model, templates=with_evidence(model, image))
    return model


def _marked(model: Model, image: TaughtImage, lesson: Lesson) -> Model:
    """Return the model with a lesson among its marks, and any template that this needs."""
    pointed, marks, counted = image.pointed(lesson), model.marks_on(image.key), image.counted(model)
    if isinstance(lesson, Labels):
        objects = labelled_objects(model, image.candidates(model), counted, pointed)
        model = model.with_marks(with_labels(marks, lesson, objects, image.page.shape))
        return with_drawn(model, image, lesson, objects)
    if lesson.negative:
        known = f"{image.page}: the model has no kind {lesson.kind!r} to refuse"
        require(lesson.kind in (None, *model.kinds), known)
        return model.with_marks(
            with_refusal(marks, model, counted, pointed) if model.kinds else marks
        )
    under = _of_another_kind(model, counted, pointed)
    if len(under) and pointed.sizes is None:  # The object changes its kind, and keeps its place.
        pointed = replace(pointed, centres=under.centres, sizes=upright_boxes(under, model))
    model = model.knowing(image, lesson, pointed, under)
    objects, parted = meant_objects(model, image.candidates(model), counted, pointed, marks)
    marks = with_object(marks, model, objects, pointed, parted)
    if len(under) and not lie_on(under.centres, objects, model).all():
        earlier = Pointed(under.centres, None, np.array([model.templates[under.template[0]].kind]))
        marks = with_refusal(marks, model, under, earlier)
    return model.with_marks(marks)


def _of_another_kind(model: "Teachable", counted: Matches, one: Pointed) -> Matches:
    """Return the counted object that a lesson points at, if it names another kind for that."""
    under, [kind] = clicked(counted, model, one.centres[0], 1.0), one.kinds
    return (
        under
        if kind and any(kind != model.templates[i].kind for i in under.template)
        else under[:0]
    )
