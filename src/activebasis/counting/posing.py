"""A template's poses: refined from the scan's peaks, and at the centres that the network finds."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.counting.profiles import profile_of
from activebasis.learning.fitting import appearance_of
from activebasis.search.align import NEAR_COPY, align, allowed, sharpened, stretched
from activebasis.search.controls import scales_asked, scales_between
from activebasis.search.correlation import correlation_with
from activebasis.search.deformation import best_pixel, deformed
from activebasis.search.found import radii_to, upright_boxes
from activebasis.search.matches import Matches
from activebasis.search.poses import scanned_poses
from activebasis.search.spacing import pick_apart
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary

SCALES = scales_between(1 / 3, 4)
"""The scales that are searched unless others are asked for."""
LEAST_SCANNED = 2**-0.5
"""Beside the network, strokes then scan only from this scale up."""
LEAST_PROMISE = 0.2
"""A scan's peak is refined if its promise, correlation * sqrt(relative stroke score), exceeds
this."""
ALIGNING_STEPS, ALIGNING_TRUST = 2, 0.5
"""Gauss-Newton steps; and the trust below which aligning would pull matches off their strokes."""
STRONG, PULLED = 0.6, 0.04
"""A peak with over STRONG of the typical stroke score is also kept unaligned, if aligning lowers
that score by over PULLED."""
RIGID = 0.72
"""From this correlation, an aligned pose is more accurate than the network's box."""
NEAR, NEAR_SIZE = 0.6, 1.55
"""A pose belongs to a network's centre within this many of its radii, and this factor in size."""
PART = 0.75
"""Unless it is a copy, a pose under this share of the network's box lies on a part, as on one end
of a long rod."""
BOX_COST, BARRED = 0.3, 0.15
"""BOX_COST is subtracted from a pose's correlation for each unit of log error in its box's aspect.
An object is dropped if a forbidden angle beats all allowed ones by BARRED."""
SLACK, COPY = 1.15, 0.95
"""The network's size may lie outside the range of scales by this factor. A scanned match that
correlates above COPY is kept whatever the network's size."""


@lru_cache(maxsize=16)
def as_scanned(dictionary: Dictionary) -> Dictionary:
    """Return the dictionary without the scales left to the network. Cached, so `plan` is too."""
    seen = dictionary.settings.search.appearance and not scales_asked(dictionary.settings)
    narrowed = (
        replace(t, scales=scales_between(*np.maximum(t.scale_range, LEAST_SCANNED)))
        if seen and t.crops
        else t
        for t in dictionary.templates
    )
    return Dictionary(tuple(narrowed), dictionary.settings)


class Poser:
    """Places one template in one scene. The scores of its matches are their similarities."""

    def __init__(self, scene: Scene, dictionary: Dictionary, index: int = 0) -> None:
        template = dictionary.templates[index]
        self.scene, self.dictionary, self.template, self.index = scene, dictionary, template, index
        self.appearance, self.typical = appearance_of(template), profile_of(template).typical
        self.patch = self.appearance.patch
        self.trust = self.appearance.trust * dictionary.settings.search.appearance
        self.usual_strokes = max(self.typical.strokes, 0.3)

    def refined(self, peaks: Matches, least: float = LEAST_PROMISE) -> Matches:
        """Return the scan's promising peaks, each in its best pose nearby."""
        scene, dictionary = self.scene, as_scanned(self.dictionary)
        if self.trust < ALIGNING_TRUST:
            return self._scored(
                deformed(scene, dictionary, best_pixel(scene, dictionary, peaks))[0]
            )
        strength = peaks.score / self.usual_strokes
        promise = correlation_with(scene, peaks, self.patch) * np.sqrt(strength)
        peaks = peaks[promise > least]
        aligned, _ = deformed(scene, dictionary, self._aligned(peaks))
        # A touching neighbour pulls a patch towards it, and away from the object's own edges.
        pulled = (peaks.score > STRONG * self.usual_strokes) & (
            aligned.score < peaks.score - PULLED
        )
        return self._scored(Matches.join([aligned, peaks[pulled]]))

    def distinct(self, matches: Matches) -> Matches:
        """Return the best of the matches at each place and size."""
        if not len(matches):
            return matches
        narrow = min(self.template.width, self.template.height) * matches.scale
        apart = matches.x + np.rint(1.5 * np.log2(matches.scale)) * (
            np.ptp(matches.x) + narrow.max()
        )
        return matches[pick_apart(apart, matches.y, narrow / 8, matches.score)]

    def at_centres(
        self, centres: Array, inverted: bool, scanned: Matches
    ) -> tuple[Matches, Array, Array]:
        """Return a pose for the network's centres, their rows, and which scanned poses are free.

        Centres are rows of x, y, width and height. A centre gets the most similar pose on it, if
        that correlates above `RIGID`, and else the pose that fills its box. A free pose lies on no
        centre.
        """
        fitted, permitted = self._filling(centres, inverted)
        inside = np.clip(fitted.scale, *self.template.scale_range)
        # With the default scales, an object above their range is kept.
        open_above = (fitted.scale > inside) & (not scales_asked(self.dictionary.settings))
        permitted &= open_above | (np.abs(np.log(inside / fitted.scale)) < np.log(SLACK))
        fitted = allowed(self.scene, self.dictionary, replace(fitted, scale=inside))
        aligned = self._aligned(fitted) if self.trust >= ALIGNING_TRUST else fitted[:0]
        options = Matches.join([scanned, self._correlated(aligned), self._correlated(fitted)])
        if not len(centres):
            return fitted, np.arange(0), np.ones(len(scanned), bool)
        owner = KDTree(centres[:, :2]).query(scanned.centres)[1]
        owner = np.r_[owner, np.arange(len(aligned)), np.arange(len(fitted))]
        boxes, gaps = centres[owner, 2:], np.hypot(*(options.centres - centres[owner, :2]).T)
        ratio = np.hypot(*upright_boxes(options, self.dictionary).T) / np.hypot(*boxes.T)
        alike = (np.abs(np.log(ratio)) < np.log(NEAR_SIZE)) & (options.inverted == inverted)
        on = alike & (radii_to(options, self.dictionary, centres[owner, :2]) < NEAR)
        # The middle of a thin object's box may lie beside the object.
        near = on | (alike & (gaps < NEAR * np.sqrt(boxes.prod(1)) / 3))
        from_scan = np.arange(len(options)) < len(scanned)
        fills = np.arange(len(options)) >= len(options) - len(fitted)
        rigid = near & (options.score > RIGID * max(self.trust, 0.7))
        rigid &= (ratio > PART) | (options.score > COPY)
        usable = np.flatnonzero(
            (rigid | fills) & (permitted[owner] | (from_scan & (options.score > COPY)))
        )
        usable = usable[np.lexsort((-options.score[usable], owner[usable]))]
        rows, best = np.unique(owner[usable], return_index=True)
        on[usable[best]] = True
        return options[usable[best]], rows, ~on[from_scan]

    def by_strokes(self, posed: Matches, peaks: Matches) -> Matches:
        """Replace each pose that correlates poorly by a scan's peak on it with stronger strokes.

        A neighbour that touches an object spoils its correlation, but leaves most of its edges.
        """
        poor = np.flatnonzero(posed.score <= RIGID)
        if not len(poor) or not len(peaks):
            return posed
        own, _ = deformed(self.scene, as_scanned(self.dictionary), posed[poor])
        gaps, owner = KDTree(own.centres).query(peaks.centres)
        near = gaps < NEAR * self.template.equivalent_size * own.scale[owner] / 2
        alike = np.abs(np.log(peaks.scale / own.scale[owner])) < np.log(NEAR_SIZE)
        rows = np.flatnonzero(near & alike & (peaks.score > own.score[owner]))
        rows = rows[np.argsort(-peaks.score[rows], kind="stable")]
        replaced, best = np.unique(owner[rows], return_index=True)
        better = best_pixel(self.scene, as_scanned(self.dictionary), peaks[rows[best]])
        better = self._correlated(better)
        same_sign = better.score > 0  # The edges of an inverted copy fit too.
        return posed.with_rows(poor[replaced[same_sign]], better[same_sign])

    def sharpened(self, matches: Matches) -> Matches:
        """Refine the poses of near copies of the example, by aligning to its detail patch."""
        detail = self.appearance.detail
        if detail is None:
            return matches
        rows = np.flatnonzero(matches.score > 0.75)
        rigid = matches[rows]
        if self.dictionary.settings.search.aspects == (1.0,):
            rigid = replace(rigid, aspect=np.ones(len(rows)), axis=np.zeros(len(rows)))
        near = correlation_with(self.scene, rigid, detail) > NEAR_COPY - 0.1
        sharp, alike = sharpened(self.scene, self.dictionary, self.template, detail, rigid[near])
        # An oval correlates well with a disc too, but better once it is stretched.
        copies = alike > np.maximum(
            NEAR_COPY, correlation_with(self.scene, matches[rows[near]], detail) - 0.01
        )
        # The top of a blurred blob is like the blob at any smaller scale.
        copies &= np.abs(np.log(sharp.scale / rigid.scale[near])) < np.log(SLACK)
        return matches.with_rows(rows[near][copies], sharp[copies])

    def _filling(self, centres: Array, inverted: bool) -> tuple[Matches, Array]:
        """Return the poses that fill some boxes at their best angles, and which are permitted."""
        asked = self.dictionary.settings.search
        low, high = asked.angles
        search = replace(asked, aspects=(1.0,), inverted=False)
        template = replace(self.template, scales=(1.0,))
        turns = scanned_poses(template, self.index, search)
        count = len(turns)
        if high - low < 360 and self.trust >= ALIGNING_TRUST:
            others = scanned_poses(template, self.index, replace(search, angles=(-180.0, 180.0)))
            turns = Matches.join([turns, others])
        boxes, own = centres[:, None, 2:], upright_boxes(turns, self.dictionary)
        scale = np.linalg.norm(boxes, axis=2) / np.linalg.norm(own, axis=1)
        misfit = np.log(boxes / own) @ (1, -1)
        x, y = np.repeat(centres[:, :2], len(turns), axis=0).T
        tried = turns[np.tile(np.arange(len(turns)), len(centres))]
        tried = replace(tried, x=x, y=y, scale=scale.ravel(), inverted=np.full(len(x), inverted))
        merit = -BOX_COST * np.abs(misfit)
        if len(turns) > 1:
            merit += correlation_with(self.scene, tried, self.patch.sparse).reshape(merit.shape)
        best = merit[:, :count].argmax(1) + len(turns) * np.arange(len(centres))
        poses = tried[best]
        upright = np.exp(2j * np.radians(np.where(poses.mirrored, poses.angle, -poses.angle)))
        poses = stretched(poses, misfit.ravel()[best].clip(-1, 1) * upright)
        area = centres[:, 2:].prod(1) / upright_boxes(poses, self.dictionary).prod(1)
        permitted = merit.ravel()[best] > merit.max(1) - BARRED
        return replace(poses, scale=poses.scale * np.sqrt(area)), permitted

    def _aligned(self, matches: Matches) -> Matches:
        moved = align(
            self.scene, matches, self.patch, ALIGNING_STEPS, self.template.scale_range, True
        )
        return allowed(self.scene, self.dictionary, moved)

    def _correlated(self, matches: Matches) -> Matches:
        return replace(
            matches, score=correlation_with(self.scene, matches, self.patch) * self.trust
        )

    def _scored(self, matches: Matches) -> Matches:
        """Score matches by their correlation and their stroke score, mixed by the trust."""
        return replace(
            matches, score=self._correlated(matches).score + (1 - self.trust) * matches.score
        )
