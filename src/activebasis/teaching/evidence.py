"""What the marks of an image say about its candidates, and so about those of other images."""

from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from activebasis.analysis.pairing import UNPAIRED, pair
from activebasis.appearance.crops import crop_at
from activebasis.appearance.inputs import CROP, SIZE
from activebasis.appearance.residual import MOST_CROPS, Answer, Lessons
from activebasis.arrays import Array
from activebasis.search.candidates import Candidates
from activebasis.search.found import lie_on, upright_boxes
from activebasis.strokes.tones import Tones
from activebasis.teaching.lessons import TaughtImage
from activebasis.teaching.marked import is_checked, is_refused, marked_objects
from activebasis.templates.template import Template

if TYPE_CHECKING:
    from activebasis.teaching.teachable import Teachable

CLICKED, LABELLED, UNMARKED = 2.5, 1.0, 0.07
"""The weight of a candidate. Clicks are all on mistakes, so the rest must speak for the head."""
CAUTION = 6
"""The first clicks may be on oddities, so a click has its full weight only from so many on."""


def with_evidence(model: "Teachable", image: TaughtImage) -> tuple[Template, ...]:
    """Return the templates, with each one's residual head fitted to one more image."""
    pairs = zip(model.templates, image.candidates(model), strict=True)
    return tuple(_taught(model, template, table, image) for template, table in pairs)


def _taught(
    model: "Teachable", template: Template, table: Candidates, image: TaughtImage
) -> Template:
    table, targets, weights = _answered(model, template.kind, table, image)
    if not len(table):
        return template
    lessons = template.lessons or Lessons.blank(model.score_name, table.cues, table.features)
    clicks = np.sum(weights == CLICKED) + sum(one.image != image.key for one in lessons.answers)
    weights = np.where(weights == CLICKED, CLICKED * min(clicks / CAUTION, 1), weights)
    lessons = _with_rows(lessons, table, np.full(len(table), _number(image.key)), targets, weights)
    surprise = np.abs(targets - expit(table.cues["logit"])) * (weights > UNMARKED)
    rows = np.argsort(-surprise, kind="stable")[: min(np.count_nonzero(surprise), MOST_CROPS)]
    scene, said = model.scene(image.pixels), table.matches[rows]
    boxes = np.c_[said.centres, upright_boxes(said, model)].tolist()
    answers = [
        Answer(crop_at(scene, *box), bool(targets[row]), image.key, round(float(surprise[row]), 3))
        for box, row in zip(boxes, rows, strict=True)
    ]
    return replace(template, lessons=lessons.with_answers(image.key, answers))


def _answered(
    model: "Teachable", kind: str, table: Candidates, image: TaughtImage
) -> tuple[Candidates, Array, Array]:
    """Return the candidates that marks bear on, with a target and a weight for each.

    They are those that a search keeps, and for a marked object that has none, the nearest other.
    """
    marks = model.marks_on(image.key)
    objects = marked_objects(marks)
    kept = model.suppressed(table, objects[:0])
    spare = table[lie_on(table.matches.centres, objects, model, 1.0)]
    both = Candidates.join(
        [replace(own, cues={n: own.cues[n] for n in table.cues}) for own in (kept, spare)]
    )
    centres, is_kept = both.matches.centres, np.arange(len(both)) < len(kept)
    reach = np.sqrt(upright_boxes(objects, model).prod(1)) / 2
    nearness = -KDTree(objects.centres).query(centres)[0].clip(max=1e6) - 1e7 * ~is_kept
    taken = pair(centres, nearness, objects.centres, reach)
    both, taken = both[is_kept | (taken != UNPAIRED)], taken[is_kept | (taken != UNPAIRED)]
    right = np.array([model.templates[index].kind == kind for index in objects.template] + [False])
    checked = is_checked(both.matches.centres, marks, image.pixels.shape)
    said = (taken != UNPAIRED) | is_refused(both.matches, marks, model)
    targets = np.where(checked | said, right[taken], expit(both.cues["logit"]))
    return both, targets, np.select([checked, said], [LABELLED, CLICKED], UNMARKED)


def taught_again(model: "Teachable", index: int) -> Template:
    """Return a template whose lessons are fitted to today's network, from their crops."""
    template = model.templates[index]
    if template.lessons is None or template.lessons.score == model.score_name:
        return template
    tones = model.tones and Tones(0.0, 1.0, model.tones.noise, "float32")
    alone, tables, answers = replace(model.with_templates([index]), tones=tones), [], []
    for answer in template.lessons.answers:
        side = round(CROP * answer.crop.size / SIZE)
        [table] = alone.propose(
            cv2.resize(answer.crop.pixels, (side, side), interpolation=cv2.INTER_CUBIC)
        )
        gaps = np.hypot(*(table.matches.centres - (side - 1) / 2).T)
        if gaps.min(initial=np.inf) < answer.crop.size / 3:
            tables.append(table[np.argsort(gaps)[:1]])
            answers.append((_number(answer.image), answer.is_object))
    if not tables:
        return replace(template, lessons=None)
    table, (images, targets) = Candidates.join(tables), np.transpose(answers)
    blank = replace(
        Lessons.blank(model.score_name, table.cues, table.features),
        answers=template.lessons.answers,
    )
    return replace(
        template, lessons=_with_rows(blank, table, images, targets, np.full(len(table), LABELLED))
    )


def _with_rows(
    lessons: Lessons, table: Candidates, images: Array, targets: Array, weights: Array
) -> Lessons:
    facts = np.c_[images, table.cues["logit"], targets, weights]
    return lessons.with_image(lessons.inputs_of(table.cues, table.features), facts)


def _number(image: str) -> int:
    """Return a number for an image's fingerprint."""
    return 1 + int(image[:6], 16)
