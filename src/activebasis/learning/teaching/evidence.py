"""What the marks of an image say about its candidates, and so about those of other images."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from activebasis.arrays import Array
from activebasis.learning.teaching.lessons import TaughtImage
from activebasis.scoring.correction import blank_evidence, rows_of, terms_of, with_image
from activebasis.scoring.pairing import UNPAIRED, pair
from activebasis.search.candidates import Candidates
from activebasis.search.marked import is_checked, is_refused, marked_objects
from activebasis.templates.template import Dictionary, Template

CLICKED, LABELLED, UNMARKED = 3.0, 1.0, 0.1
"""The weight of a candidate. Clicks are all on mistakes, so the rest must speak for the prior."""


def with_evidence(dictionary: Dictionary, image: TaughtImage) -> Dictionary:
    """Return the dictionary with each template's correction fitted to one more image."""
    marks, templates = dictionary.marks_on(image.key), list(dictionary.templates)
    objects = marked_objects(marks)
    kinds = np.array([t.kind for t in templates])[objects.template]
    reach = np.array([t.equivalent_size / 2 for t in templates])[objects.template] * objects.scale
    for index, table in enumerate(image.candidates(dictionary)):
        if not len(table):
            continue
        centres = table.matches.centres
        nearness = -KDTree(objects.centres).query(centres)[0]
        taken = pair(centres, nearness, objects.centres, reach)
        right = np.r_[kinds == templates[index].kind, False][taken]
        checked = is_checked(centres, marks, image.pixels.shape)
        said = (taken != UNPAIRED) | is_refused(table.matches, marks, dictionary)
        targets = np.where(checked | said, right, expit(table.cues["prior"]))
        weights = np.select([checked, said], [LABELLED, CLICKED], UNMARKED)
        templates[index] = with_answers(templates[index], table, image.key, targets, weights)
    return replace(dictionary, templates=tuple(templates))


def with_answers(
    template: Template, table: Candidates, image: str, targets: Array, weights: Array
) -> Template:
    """Return a template whose evidence holds these answers in place of earlier ones on an image."""
    terms, prior = terms_of(table.descriptors, table.cues), table.cues["prior"]
    evidence = template.evidence or blank_evidence(terms, prior)
    rows = rows_of(evidence, terms, prior, image)
    return replace(template, evidence=with_image(evidence, rows, targets, weights))
