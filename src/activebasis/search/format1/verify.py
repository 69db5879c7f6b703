"""From the scan's coarse candidates to refined poses and final scores."""

from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.search.align import NEAR_COPY, align, allowed, sharpened
from activebasis.search.correlation import correlation_with
from activebasis.search.deformation import best_pixel, deformed
from activebasis.search.format1.appearance_score import appearance_score
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary, Template

ALIGNING_STEPS = 2
ALIGNING_TRUST = 0.5
"""With less trust than this, a patch would pull matches away from their strokes."""
LEAST_PROMISE, PROMISE_SHARE = 0.12, 0.5
"""A coarse match is dropped below this, or below this share of the score that it must reach."""
STROKE_POWERS = (2.5, 0.5)
"""How much the strokes count alone, and beside appearance, so that both score alike."""
VISIBLE_POWER = 0.3
"""A match cut by the border is judged on what shows, and the less shows the more it is doubted."""
SMALL_COST, LARGE_COST = 1.0, 0.15
"""For the squared log of the scale. An image has more small places that match by chance."""


def trust_in(template: Template, dictionary: Dictionary) -> float:
    """Return how much a template's appearance counts in this dictionary's searches."""
    appearance = template.appearance
    return appearance.trust if appearance and dictionary.settings.search.appearance else 0.0


def verify(
    scene: Scene, dictionary: Dictionary, candidates: Matches, floor: float, limit: int | None
) -> tuple[Matches, Array]:
    """Refine and score one template's candidates; only the likeliest, if there is a `limit`."""
    template = dictionary.templates[candidates.template[0]]
    appearance, trust = template.appearance, trust_in(template, dictionary)
    if appearance is None or trust < ALIGNING_TRUST:
        likeliest = candidates[np.argsort(-candidates.score, kind="stable")[:limit]]
        return scored(scene, dictionary, best_pixel(scene, dictionary, likeliest))
    promise = correlation_with(scene, candidates, appearance.patch) * np.sqrt(candidates.score)
    order = np.argsort(-promise, kind="stable")[:limit]
    promising = candidates[order[promise[order] > max(LEAST_PROMISE, PROMISE_SHARE * floor)]]
    aligned = align(scene, promising, appearance.patch, ALIGNING_STEPS, template.scale_range)
    return scored(scene, dictionary, allowed(scene, dictionary, aligned))


def scored(scene: Scene, dictionary: Dictionary, matches: Matches) -> tuple[Matches, Array]:
    """Return one template's matches with their scores, from 0 to 1, and their strokes."""
    matches, strokes = deformed(scene, dictionary, matches)
    if not len(matches):
        return matches, strokes
    template = dictionary.templates[matches.template[0]]
    appearance, trust = template.appearance, trust_in(template, dictionary)
    if appearance is None:
        return matches, strokes
    own = strokes[:, : len(template.strokes)]
    places = own[..., :2] - scene.origin + 0.5
    within = ((places > 0) & (places < scene.pixels.shape[1::-1])).all(2)
    visible = np.maximum(within @ template.strokes.weight / template.strokes.weight.sum(), 0.25)
    power = np.interp(trust, (0, 1), STROKE_POWERS)
    score = np.minimum(matches.score / visible, 1) ** power * visible**VISIBLE_POWER
    if trust:
        score *= appearance_score(scene, matches, appearance) ** trust
    size = np.log(matches.scale)
    score /= 1 + np.where(size < 0, SMALL_COST, LARGE_COST) * size**2
    return replace(matches, score=score), strokes


def sharpen(scene: Scene, dictionary: Dictionary, matches: Matches) -> Matches:
    """Fix the poses of near copies of the example on its finer picture."""
    for index, template in enumerate(dictionary.templates):
        detail = template.appearance.detail if template.appearance else None
        rows = np.flatnonzero(matches.template == index)
        if detail is None or not len(rows):
            continue
        rows = rows[correlation_with(scene, matches[rows], detail) > NEAR_COPY - 0.2]
        sharp, alike = sharpened(scene, dictionary, template, detail, matches[rows])
        matches = matches.with_rows(rows[alike > NEAR_COPY], sharp[alike > NEAR_COPY])
    return matches
