"""From the scan's coarse candidates to refined poses and final scores."""

from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.search.correlation import align, compare, warp_as
from activebasis.search.deformation import best_pixel, deformed
from activebasis.search.format1.appearance_score import appearance_score
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.appearance import Patch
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
NEAR_COPY = 0.9
"""The correlation above which two objects are taken to be one rigid shape."""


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
    promise = _correlation(scene, candidates, appearance.patch) * np.sqrt(candidates.score)
    order = np.argsort(-promise, kind="stable")[:limit]
    promising = candidates[order[promise[order] > max(LEAST_PROMISE, PROMISE_SHARE * floor)]]
    aligned = align(scene, promising, appearance.patch, ALIGNING_STEPS, _scale_range(template))
    return scored(scene, dictionary, _allowed(scene, dictionary, aligned))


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
    columns = {name: getattr(matches, name).copy() for name in ("x", "y", "angle", "scale")}
    for index, template in enumerate(dictionary.templates):
        detail = template.appearance.detail if template.appearance else None
        rows = np.flatnonzero(matches.template == index)
        if detail is None or not len(rows):
            continue
        rows = rows[_correlation(scene, matches[rows], detail) > NEAR_COPY - 0.2]
        sharp = align(scene, matches[rows], detail, 3 * ALIGNING_STEPS, _scale_range(template))
        sharp = _allowed(scene, dictionary, sharp)
        copies = _correlation(scene, sharp, detail) > NEAR_COPY
        for name, column in columns.items():
            column[rows[copies]] = getattr(sharp, name)[copies]
    return replace(matches, **columns)


def _correlation(scene: Scene, matches: Matches, patch: Patch) -> Array:
    return compare(*warp_as(scene, matches, patch), patch).correlation


def _scale_range(template: Template) -> tuple[float, float]:
    return min(template.scales), max(template.scales)


def _allowed(scene: Scene, dictionary: Dictionary, matches: Matches) -> Matches:
    """Bring refined poses back within the image and the range of angles."""
    (left, top), (rows, columns) = scene.origin, scene.pixels.shape[:2]
    low, high = dictionary.settings.search.angles
    return replace(
        matches,
        x=np.clip(matches.x, left, left + columns - 1),
        y=np.clip(matches.y, top, top + rows - 1),
        angle=matches.angle if high - low >= 360 else np.clip(matches.angle, low, high),
    )
