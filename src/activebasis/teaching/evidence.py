"""Turning an image's marks into training rows for each template's residual head."""

from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from activebasis.analysis.pairing import UNPAIRED, pair
from activebasis.appearance.head import THRESHOLD
from activebasis.appearance.inputs import CROP, SIZE
from activebasis.appearance.residual import ANSWERED, MOST_CROPS, Answer, Lessons
from activebasis.arrays import Array
from activebasis.learning.patches import crops_at
from activebasis.search.candidates import Candidates
from activebasis.search.found import lie_on, upright_boxes
from activebasis.strokes.tones import Tones
from activebasis.teaching.lessons import TaughtImage
from activebasis.teaching.marked import is_checked, is_refused, marked_objects
from activebasis.templates.template import Template

if TYPE_CHECKING:
    from activebasis.teaching.teachable import Teachable

UNSEEN = (2.0, 0.12)
"""Mistakes assumed beyond those that the scores predict: for each image, and for each counted
object."""
EVEN = 0.7
"""For clicks, even odds lie this share of the way from a logit of 0 to the threshold's. A threshold
under a half misses few objects, so clicks on those would pull in more false matches than true."""
SHIFTS, BLUR, INERTIA = np.linspace(-2, 2, 41), 0.4, 12.0
"""The logits by which labels may move the threshold; the blur of a verdict, so that no one match
decides; and the mistakes that a move of one logit must save."""


def with_evidence(model: "Teachable", image: TaughtImage) -> tuple[Template, ...]:
    """Return the templates, with each one's residual head fitted to one more image."""
    pairs = zip(model.templates, image.candidates(model), strict=True)
    return tuple(_taught(model, template, table, image) for template, table in pairs)


def _taught(
    model: "Teachable", template: Template, table: Candidates, image: TaughtImage
) -> Template:
    table, logits, leans = _leaning(model, template, table, image)
    if not len(table):
        return template
    lessons = template.lessons or Lessons.blank(model.score_name, table.cues, table.features)
    images = np.full(len(table), _number(image.key))
    lessons = _with_rows(lessons, table, images, logits, leans)
    surprise = np.abs((leans > 0) - expit(table.cues["logit"])) * (np.abs(leans) == ANSWERED)
    rows = np.argsort(-surprise, kind="stable")[: min(np.count_nonzero(surprise), MOST_CROPS)]
    crops = crops_at(model.scene(image.pixels), model, table.matches[rows])
    answers = [
        Answer(crop, bool(leans[row] > 0), image.key, round(float(surprise[row]), 3))
        for crop, row in zip(crops, rows, strict=True)
    ]
    return replace(template, lessons=lessons.with_answers(image.key, answers))


def _leaning(
    model: "Teachable", template: Template, table: Candidates, image: TaughtImage
) -> tuple[Candidates, Array, Array]:
    """Return the candidates to train on, their logits, and their leans (`appearance/residual.py`).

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
    right = np.array([model.templates[i].kind == template.kind for i in objects.template] + [False])
    checked = is_checked(both.matches.centres, marks, image.pixels.shape)
    said = (taken != UNPAIRED) | is_refused(both.matches, marks, model)
    scores, answers = expit(both.logits), np.where(right[taken], ANSWERED, -ANSWERED)
    shown, unsaid = both.matches.score >= template.threshold, ~(checked | said)
    # Clicks fall on mistakes, so they are a biased sample. The more of the expected mistakes were
    # corrected, the likelier it is that an uncorrected candidate is right.
    mistakes = np.abs(shown - scores)[unsaid].sum() + np.dot(UNSEEN, (1, np.sum(shown | said)))
    mended = np.where(checked, right[taken] != (both.cues["logit"] > 0), said)
    left = np.log1p(mended.sum() / mistakes)
    # A verdict that the lessons turned was left alone both ways, or they would confirm themselves.
    logits, least = both.cues["logit"], model.least_logit(template)
    leans = np.where(unsaid, left * (shown - 1.0 + (logits >= least)), answers)
    return both, logits - EVEN * min(least, 0) * ~checked, leans


def with_threshold(model: "Teachable", template: Template) -> Template:
    """Return the template with the threshold of fewest mistakes on labelled images left out."""
    images = np.array([_number(marks.image) for marks in model.marks if marks.checked])
    if template.lessons is None or len(images) < 2:
        return template
    right, weights, logits = template.lessons.left_out(images)
    if not len(right):
        return template
    tried = logit(THRESHOLD) + SHIFTS
    accepted = expit((logits - tried[:, None]) / BLUR)
    mistakes = np.abs(accepted - right) @ weights + INERTIA * SHIFTS**2
    return replace(template, threshold=round(float(expit(tried[mistakes.argmin()])), 2))


def taught_again(model: "Teachable", index: int) -> Template:
    """Return a template whose lessons are refitted to the current network, from their crops."""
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
            answers.append((_number(answer.image), ANSWERED if answer.is_object else -ANSWERED))
    if not tables:
        return replace(template, lessons=None)
    table, (images, leans) = Candidates.join(tables), np.transpose(answers)
    blank = replace(
        Lessons.blank(model.score_name, table.cues, table.features),
        answers=template.lessons.answers,
    )
    return replace(template, lessons=_with_rows(blank, table, images, table.cues["logit"], leans))


def _with_rows(
    lessons: Lessons, table: Candidates, images: Array, logits: Array, leans: Array
) -> Lessons:
    facts = np.c_[images, logits, leans, np.ones(len(table))]
    return lessons.with_image(lessons.inputs_of(table.cues, table.features), facts)


def _number(image: str) -> int:
    """Return a number for an image's fingerprint."""
    return 1 + int(image[:6], 16)
