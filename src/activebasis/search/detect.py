"""Searching with the fitted score: templates propose, and one verifier decides."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit

from activebasis.arrays import Array
from activebasis.reading.fingerprint import fingerprint
from activebasis.scoring.correction import CUES, rows_of, shifts, terms_of
from activebasis.scoring.page import PageContext
from activebasis.scoring.prior import current_prior
from activebasis.scoring.probability import log_odds
from activebasis.search.candidates import Candidates
from activebasis.search.deformation import deformed
from activebasis.search.encode import join, score_floors
from activebasis.search.explain import explain_away
from activebasis.search.marked import left_open, marked_objects
from activebasis.search.matches import Matches
from activebasis.search.propose import propose, pursued
from activebasis.search.tiles import InCore, by_tile
from activebasis.strokes.scene import Scene
from activebasis.templates.template import CONVINCING, Dictionary, Template

ImageProposer = Callable[[Array, Dictionary], list[Candidates]]
"""Returns each template's candidates in an image. A cue "belief" stands in for the prior."""


def detect(scene: Scene, dictionary: Dictionary, limit: int | None = None) -> list[Candidates]:
    """Return each template's candidates in a scene, with their probabilities as scores."""
    return verified_on("", propose(scene, dictionary, limit), dictionary)


def propose_in_image(pixels: Array, dictionary: Dictionary) -> list[Candidates]:
    """Return each template's candidates in an image of any size."""

    def work(tile: Scene, in_core: InCore) -> list[Candidates]:
        return [own[in_core(own.matches)] for own in propose(tile, dictionary)]

    return [
        pursued(Candidates.join(parts), dictionary) if len(parts) > 1 else parts[0]
        for parts in zip(*by_tile(pixels, dictionary, work), strict=True)
    ]


def detect_in_image(
    pixels: Array, dictionary: Dictionary, floors: Array, proposer: ImageProposer = propose_in_image
) -> tuple[Matches, Array]:
    """Return the objects in an image of any size that reach their floors, and their strokes."""
    image = fingerprint(pixels) if dictionary.marks else ""
    tables = verified_on(image, proposer(pixels, dictionary), dictionary)
    matches, strokes = one_for_each(tables, dictionary)
    marks = dictionary.marks_on(image)
    kept = matches.score >= floors[matches.template]
    kept &= left_open(matches, marks, dictionary, pixels.shape)
    objects = marked_objects(marks)

    def placed(tile: Scene, in_core: InCore) -> tuple[Matches, Array]:
        own, bars = deformed(tile, dictionary, objects[in_core(objects)])
        return replace(own, score=np.ones(len(own))), bars

    marked = by_tile(pixels, dictionary, placed) if len(objects) else []
    return join([*marked, (matches[kept], strokes[kept])], dictionary)


def page_context(candidates: Candidates, template: Template) -> PageContext:
    """Return what the prior is told of one template's candidates on a page."""
    assert template.profile is not None
    matches = candidates.matches
    poses = np.c_[matches.centres, matches.scale * template.equivalent_size, matches.angle]
    return PageContext(candidates.cues, candidates.descriptors, template.profile.descriptor, poses)


def verified_on(image: str, tables: list[Candidates], dictionary: Dictionary) -> list[Candidates]:
    """Return each template's candidates on an image with their probabilities as scores.

    `image` is its fingerprint, or empty if it has no marks. The cue "prior" is added too.
    """
    templates = dictionary.templates
    shown = {templates[marked[0]].kind for marked in dictionary.marks_on(image).objects}
    return [
        _verified(table, template, image, template.kind in shown)
        for table, template in zip(tables, templates, strict=True)
    ]


def _verified(table: Candidates, template: Template, image: str, shown: bool) -> Candidates:
    if not len(table):
        return replace(table, cues=table.cues | dict.fromkeys(("prior", "belief"), np.zeros(0)))
    assert template.profile is not None
    beliefs, cues = table.cues.get("belief"), table.cues
    if beliefs is None:
        page = page_context(table, template)
        beliefs, cues = log_odds(page, current_prior(), shown and template.profile.support > 0)
    table = replace(
        table,
        cues=table.cues
        | {n: cues[n] for n in (*CUES, "class here") if n in cues}
        | {"prior": beliefs},
    )
    if evidence := template.evidence:
        rows = rows_of(evidence, terms_of(table.descriptors, table.cues), beliefs, image)
        beliefs = beliefs + shifts(evidence, rows)
    return table.scored(expit(beliefs))


def accepted_matches(tables: list[Candidates], dictionary: Dictionary) -> Matches:
    """Return the matches that reach their templates' thresholds, one for each object."""
    matches = one_for_each(tables, dictionary)[0] if tables else Matches.join([])
    return matches[matches.score >= score_floors(dictionary, None)[matches.template]]


def one_for_each(tables: list[Candidates], dictionary: Dictionary) -> tuple[Matches, Array]:
    """Give each object to one template: of those that accept it, the one that fits it best.

    Return the matches, best first, and their strokes.
    """
    matches = Matches.join([own.matches for own in tables])
    strokes = np.concatenate([own.strokes for own in tables])
    if len(tables) > 1:
        fit = np.concatenate([own.likeness for own in tables])
        thresholds = np.array([t.threshold for t in dictionary.templates])[matches.template]
        # A doubtful kind takes no object from a better one.
        confidence = np.array([t.confidence for t in dictionary.templates])[matches.template]
        precedence = np.where(confidence >= CONVINCING, 2 + fit.clip(0), 1 + confidence)
        claim = np.where(matches.score >= thresholds, precedence, matches.score)
        rivals, floors = replace(matches, score=claim), np.full(len(tables), 1e-5)
        rows, left = explain_away(rivals, strokes, dictionary, floors, matches.template)
        # The prior has not seen these overlaps, so they cost more than within one template.
        matches = replace(matches[rows], score=matches.score[rows] * (left / claim[rows]) ** 2)
        strokes = strokes[rows]
    order = np.argsort(-matches.score, kind="stable")
    return matches[order], strokes[order]
