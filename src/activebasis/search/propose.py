"""From the scan's peaks to one described candidate for each place that may hold an object."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import expit

from activebasis.arrays import Array
from activebasis.maps.layer import pose_matrices
from activebasis.scoring.cues import (
    correlations,
    log_misfit,
    patch_cues,
    pose_cues,
    stroke_cues,
    template_cues,
    view_cues,
)
from activebasis.scoring.descriptor import describe, ring_numbers, view_points
from activebasis.scoring.prior import Cues, current_prior
from activebasis.scoring.probability import against_negatives, fit_log_odds
from activebasis.search.align import NEAR_COPY, align, allowed, sharpened, stretched
from activebasis.search.candidates import Candidates
from activebasis.search.correlation import compare, correlation_with, warp, warp_as
from activebasis.search.deformation import best_pixel, deformed
from activebasis.search.encode import join
from activebasis.search.explain import explain_away
from activebasis.search.matches import Matches
from activebasis.search.scan import scan_candidates
from activebasis.search.spacing import space_out
from activebasis.strokes.scene import Scene
from activebasis.templates.profile import VIEW_SIDE
from activebasis.templates.template import Dictionary, Template

LEAST_STRENGTH, LEAST_PROMISE, LEAST_FIT = 0.28, 0.2, 0.005
"""What a candidate needs to go on: in its strokes, in those and its patch, and from the prior."""
ALIGNING_STEPS, ALIGNING_TRUST = 2, 0.5
"""With less trust than this, a patch would pull matches away from their strokes."""
STRONG, PULLED = 0.6, 0.04
"""A peak with this share of the typical strokes competes unaligned too, if aligning loses this."""
LONG, LENGTHS = 1.5, (0.65, 1.5, 2.2, 3.2)
"""An object this many times as long as wide is also tried at these multiples of its length."""
BATCH = 2048
"""Matches looked at together, which bounds the memory for their patches."""


def propose(scene: Scene, dictionary: Dictionary, limit: int | None = None) -> list[Candidates]:
    """Return each template's candidates, from at most so many of the scan's peaks.

    This is all the work that needs the pixels.
    """
    proposers = (Proposer(scene, dictionary, i) for i in range(len(dictionary.templates)))
    peaks = scan_peaks(scene, dictionary)
    if limit:
        peaks = peaks[np.argsort(-peaks.score, kind="stable")[:limit]]
    return [one.described(pursued(one.measured_from(peaks), dictionary)) for one in proposers]


def scan_peaks(scene: Scene, dictionary: Dictionary) -> Matches:
    """Return the coarse poses of all templates that are worth a closer look."""
    typical = np.array([t.profile.typical.strokes for t in dictionary.templates if t.profile])
    return scan_candidates(scene, dictionary, LEAST_STRENGTH * typical.clip(0.3))


def pursued(candidates: Candidates, dictionary: Dictionary) -> Candidates:
    """Return what is left after explaining away, best first, with the share that each has left."""
    matches, floors = candidates.matches, np.full(len(dictionary.templates), LEAST_FIT)
    rows = space_out(matches, dictionary)
    if dictionary.settings.search.explain_away:
        picked, left = explain_away(matches[rows], candidates.strokes[rows], dictionary, floors)
    else:
        picked = np.argsort(-matches.score[rows], kind="stable")
        left = matches.score[rows[picked]]
    picks = candidates[rows[picked]]
    return replace(picks, cues={**picks.cues, "left": left / picks.matches.score})


def views_of(scene: Scene, template: Template, matches: Matches, channels: int) -> Array:
    """Return (match, channel, row, column): each object and its surroundings, upright."""
    values, _ = warp(scene, matches, *view_points(template), channels)
    values[matches.inverted, 0] += 1  # Light and dark swap within the image's range.
    return values.reshape(*values.shape[:2], VIEW_SIDE, VIEW_SIDE)


class Proposer:
    """The steps of `propose`, for one template on one scene."""

    def __init__(self, scene: Scene, dictionary: Dictionary, index: int = 0) -> None:
        template = dictionary.templates[index]
        assert template.appearance is not None
        assert template.profile is not None
        self.scene, self.dictionary, self.template = scene, dictionary, template
        self.appearance, self.profile = template.appearance, template.profile
        self.index, self.tones = index, dictionary.settings.search.appearance
        self.aligns = self.tones and self.appearance.trust >= ALIGNING_TRUST

    def measured_from(self, peaks: Matches) -> Candidates:
        """Return all the poses that compete for the scene's objects, from all templates' peaks."""
        candidates, template = self.refined(peaks[peaks.template == self.index]), self.template
        if not self.aligns or template.size**2 < LONG * template.equivalent_size**2:
            return candidates
        likely = pursued(candidates[candidates.matches.score > 0.1], self.dictionary)
        return Candidates.join([candidates, self.refined(self._other_lengths(likely.matches))])

    def refined(self, peaks: Matches) -> Candidates:
        """Return the promising peaks, aligned and measured."""
        if self.aligns:
            peaks = Matches.join([self._promising(peaks[rows]) for rows in _batches(peaks)])
        return Candidates.join([self._refined(peaks[rows]) for rows in _batches(peaks)])

    def _promising(self, peaks: Matches) -> Matches:
        alike = correlation_with(self.scene, peaks, self.appearance.patch)
        return peaks[alike * np.sqrt(self._strength(peaks)) > LEAST_PROMISE]

    def _strength(self, peaks: Matches) -> Array:
        return peaks.score / max(self.profile.typical.strokes, 0.3)

    def _refined(self, peaks: Matches) -> Candidates:
        scene, dictionary, patch = self.scene, self.dictionary, self.appearance.patch
        if not self.aligns:
            return self.measured(best_pixel(scene, dictionary, peaks))
        aligned = align(scene, peaks, patch, ALIGNING_STEPS, self.template.scale_range, True)
        aligned, strokes = deformed(scene, dictionary, allowed(scene, dictionary, aligned))
        # A touching neighbour pulls a patch towards it, and away from the object's own edges.
        pulled = (self._strength(peaks) > STRONG) & (aligned.score < peaks.score - PULLED)
        both = (aligned, strokes), deformed(scene, dictionary, peaks[pulled])
        return self._measured(*join(list(both), dictionary))

    def _other_lengths(self, matches: Matches) -> Matches:
        """Return matches of a long object made shorter and longer, from either end."""
        template, tried = self.template, []
        axis = template.tilt + 90 * (template.height > template.width)
        tip = pose_matrices(axis)[0] @ (template.size / 2, 0)
        for factor, end in product(LENGTHS, (1, -1)):
            moved = matches.moved(end * (factor - 1) * tip)
            moved = replace(moved, scale=moved.scale * factor**0.5, score=np.ones(len(moved)))
            tried.append(stretched(moved, np.log(factor) * np.exp(2j * np.radians(axis))))
        return Matches.join(tried)

    def measured(self, matches: Matches) -> Candidates:
        """Return matches with their own cues. Their score is how well the prior says they fit."""
        return self._measured(*deformed(self.scene, self.dictionary, matches))

    def _measured(self, matches: Matches, strokes: Array) -> Candidates:
        scene, template = self.scene, self.template
        own = strokes[:, : len(template.strokes)]
        x, y = own[..., 0] - scene.origin[0] + 0.5, own[..., 1] - scene.origin[1] + 0.5
        within = (x > 0) & (y > 0) & (x < scene.pixels.shape[1]) & (y < scene.pixels.shape[0])
        cues = stroke_cues(template, own[..., 4], within)
        cues |= pose_cues(template, self.profile, matches.scale, matches.aspect)
        cues |= template_cues(template, self.appearance, self.profile)
        patch = self.appearance.patch
        values, inside = warp_as(scene, matches, patch)
        cues["patch copy"] = log_misfit(
            correlations(values, self.profile.patches, patch.shares).max(1)
        )
        if self.tones:
            seen = compare(values, inside, patch)
            cues |= patch_cues(self.appearance, values, inside, matches.inverted) | {
                "tones": np.ones(1),
                "patch to example": cues["patch copy"],
                "correlation": seen.correlation,
                "misfit": log_misfit(seen.correlation),
                "contrast": np.log(seen.gain),
                "visible": seen.visible,
                "above noise": np.log(seen.gain * patch.contrast / (scene.tones.noise + 0.01)),
            }
        cues["fit"] = fit_log_odds(cues, current_prior())
        cues = _columns(cues, len(matches))
        matches = replace(matches, score=expit(cues["fit"].astype(float)))
        return Candidates(matches, strokes, cues, np.zeros((len(matches), 0), np.float32))

    def described(self, picks: Candidates) -> Candidates:
        """Return picks with their descriptors and the cues from those."""
        return Candidates.join([self._described(picks[rows]) for rows in _batches(picks.matches)])

    def _described(self, picks: Candidates) -> Candidates:
        profile, rings = self.profile, ring_numbers(self.template)
        matches, detail = self._sharpened(picks)
        views = views_of(self.scene, self.template, matches, len(profile.mean))
        descriptors = describe(views, profile.window, rings)
        cues = picks.cues | view_cues(profile, rings, views, descriptors, self.tones)
        if self.tones:
            cues["detail"] = detail
        if profile.negatives:
            cues["against negatives"] = against_negatives(profile, views)
        cues = _columns(cues, len(matches))
        return Candidates(matches, picks.strokes, cues, descriptors)

    def _sharpened(self, picks: Candidates) -> tuple[Matches, Array]:
        """Fix the poses of near copies of the example. Also return how far each is beyond near."""
        matches, detail, beyond = picks.matches, self.appearance.detail, np.zeros(len(picks))
        if detail is None:
            return matches, beyond
        rows = np.flatnonzero(picks.likeness > 0.75)
        rigid = matches[rows]
        if self.dictionary.settings.search.aspects == (1.0,):
            rigid = replace(rigid, aspect=np.ones(len(rows)), axis=np.zeros(len(rows)))
        near = correlation_with(self.scene, rigid, detail) > NEAR_COPY - 0.1
        sharp, alike = sharpened(self.scene, self.dictionary, self.template, detail, rigid[near])
        rows, copies = rows[near], alike > NEAR_COPY
        beyond[rows[copies]] = log_misfit(NEAR_COPY) - log_misfit(alike[copies])
        return matches.with_rows(rows[copies], sharp[copies]), beyond


def _columns(cues: Cues, count: int) -> Cues:
    """Return cues as float32, with those of the whole template repeated for each match."""
    return {
        n: cue.astype("f", copy=False) if len(cue) == count else cue.astype("f").repeat(count)
        for n, cue in cues.items()
    }


def _batches(matches: Matches) -> list[slice]:
    return [slice(start, start + BATCH) for start in range(0, max(len(matches), 1), BATCH)]
