"""Learning a template again from its own best matches, and settling what it accepts."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.album import Album
from activebasis.learning.fitting import (
    Care,
    Placed,
    alone,
    appearance_of,
    compared,
    fit_template,
    mean_patch,
)
from activebasis.learning.patches import best_of_each, by_page
from activebasis.learning.symmetry import symmetry_of
from activebasis.search.encode import encode
from activebasis.search.matches import Matches
from activebasis.templates.template import Template

NEAR_SCALE = 1.45
"""Matches to learn from are sought within this factor of the template's size."""
SHORTLIST = (400, 3000)
"""Least and most candidates looked at closely on a page, when only the best are wanted."""
FIRST_CROPS = 8
"""One example finds only its closest relatives surely. Their mean finds more."""
PEER = 0.7
"""A match is learned from if it scores this share of the best three others."""
KIN = 0.25
"""And this share of the examples: what is less alike is another thing."""
OUTLIER = 4.0
"""Nor may it miss a perfect correlation by this many times as much as the best three do."""
ACCEPTED, RIGID_ACCEPTED = 0.5, 0.6
"""The threshold, as a share of the best matches' score; for things that vary, and for copies."""
RIGID = (0.93, 0.98)
"""Over this range of their detail's correlation, objects go from varying to being copies."""
DETAIL = 56
"""Most pixels across the object in the picture that fixes a rigid part's pose."""


@dataclass(frozen=True, eq=False)
class Draft:
    """A template being learned, with the matches that it was fitted to and those that it finds."""

    template: Template
    anchors: Placed
    """The examples, or the seed. They stay among the patches, and hold the centre in place."""
    learned: Placed
    found: Placed
    care: Care | None = None
    clarity: float = 1.0
    """How well marked the outline is that its matches share."""

    @cached_property
    def others(self) -> list[Matches]:
        """What it finds besides the anchors."""
        return [m[~self._on_anchor(m, a)] for m, a in zip(self.found, self.anchors, strict=True)]

    @property
    def anchor_score(self) -> float:
        """The mean score with which it finds the anchors; one that is missed counts 0."""
        scores = [
            m.score[self._on_anchor(m, a)][: len(a)]
            for m, a in zip(self.found, self.anchors, strict=True)
        ]
        return float(np.concatenate(scores).sum() / sum(map(len, self.anchors)))

    def _on_anchor(self, matches: Matches, anchors: Matches) -> Array:
        gaps = np.hypot(matches.x[:, None] - anchors.x, matches.y[:, None] - anchors.y)
        near: Array = gaps < 0.4 * min(self.template.width, self.template.height) * anchors.scale
        return np.asarray(near.any(axis=1))


def survey(album: Album, template: Template, *, whole: bool = False) -> list[Matches]:
    """Return a template's matches on each page; unless `whole`, the best near its own size."""
    near = tuple(scale for scale in template.scales if 1 / NEAR_SCALE < scale < NEAR_SCALE)
    template = replace(template, scales=near) if near and not whole else template
    room = max(map(math.prod, album.shapes)) / template.girth**2
    limit = None if whole else int(np.clip(room, *SHORTLIST))
    return album.map(partial(encode, dictionary=alone(album, template), min_score=0, limit=limit))


def surest(album: Album, draft: Draft, matches: Placed, count: int) -> list[Matches]:
    """Return those of some matches that are safe to learn from."""
    scores = np.sort(Matches.join(matches).score)[-3:]
    least = max(PEER * scores.sum() / max(len(scores), 1), KIN * draft.anchor_score)
    best = best_of_each([own[own.score > least] for own in matches], count)
    if not any(map(len, best)):
        return best
    seen = compared(album, appearance_of(draft.template).patch, best)
    misfit = 1 - seen.correlation
    # Anything resembles an object of which half is guessed.
    close = (seen.visible > 0.9) & (misfit < OUTLIER * (np.sort(misfit)[:3].mean() + 0.005))
    return [own[kept] for own, kept in zip(best, by_page(close, best), strict=True)]


def relearn(album: Album, draft: Draft, matches: Placed) -> Draft:
    """Return the draft fitted to its anchors and some more matches (Hong et al., step II)."""
    learned = [Matches.join(pair) for pair in zip(draft.anchors, matches, strict=True)]
    template = fit_template(album, draft.template, learned, draft.care)

    return replace(draft, template=template, learned=learned, found=survey(album, template))


def refine(album: Album, draft: Draft) -> Draft:
    """Relearn from ever more matches, for as long as the examples are still found well."""
    settings = album.settings
    for done in range(settings.learning.iterations):
        matches = surest(
            album, draft, draft.others, min(FIRST_CROPS * 2**done, settings.sketch.crops)
        )
        if not any(map(len, matches)):
            break
        better = relearn(album, draft, matches)
        if better.anchor_score < ACCEPTED * best_score(better.found):
            break
        draft = better
    return draft


def best_score(found: Placed, count: int = 8) -> float:
    """Return the mean of the best few scores, leaving out any under half of the very best."""
    scores = np.sort(Matches.join(found).score)[-count:]
    return float(scores[scores >= scores[-1] / 2].mean()) if len(scores) else 1.0


def finish(album: Album, draft: Draft) -> Template:
    """Return a draft's template with its symmetry, its threshold and the scales that it needs."""
    template, care = draft.template, draft.care
    appearance = appearance_of(template)
    scatter = 1 - compared(album, appearance.patch, draft.learned).correlation.mean()
    symmetry = symmetry_of(
        mean_patch(album, template, draft.learned, min(24, template.girth), care), scatter
    )
    detail = mean_patch(album, template, draft.anchors, min(DETAIL, template.girth), care)
    detail = replace(detail, values=detail.values[:1])
    template = replace(template, symmetry=symmetry, appearance=replace(appearance, detail=detail))
    found = survey(album, template, whole=True)
    best = best_score(found)
    sure = [own[own.score >= RIGID_ACCEPTED * best] for own in found]
    alike = np.median(compared(album, detail, sure).correlation) if any(map(len, sure)) else 0.0
    threshold = round(best * float(np.interp(alike, RIGID, (ACCEPTED, RIGID_ACCEPTED))), 3)
    every = Matches.join(found)
    return replace(
        template,
        threshold=threshold,
        scales=needed_scales(template.scales, every.scale[every.score >= threshold]),
    )


def needed_scales(scales: tuple[float, ...], seen: Array) -> tuple[float, ...]:
    """Return the scales that cover those seen, with a margin that is wider the fewer they are."""
    if not len(seen):
        return scales
    margin = math.exp(0.15 + 0.6 / math.sqrt(len(seen)))
    low, high = np.percentile(seen, [3, 97]) * (1 / margin, margin)
    return tuple(scale for scale in scales if low <= scale <= high) or scales
