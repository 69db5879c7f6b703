"""A part's defects as patches of unusual tone, and the limit that good parts set on them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.exact.inspection import Fit, Inspection
from activebasis.exact.light import evenly_lit, lit_as_at_edges
from activebasis.exact.pattern import Pattern
from activebasis.exact.variation import NEAR, Sample, Variation, good_samples, variation_of

SPECK = 12.0
"""Square pixels of a pattern. Every limit allows as much, and without one no less is listed."""
MARGIN = 1.2
"""The limit is that, and this many times the defect of a good part that is left out."""
DIRTY = (2, 4)
"""That part is the worst after this many, or after one in so many: some good parts have dust."""
BURR = np.ones((11, 11), np.uint8)
"""The ground counts only so near a missing edge, where the part may have grown into it."""
WHOLE = 0.4
"""From this resemblance, edges that differ are texture or glints unless the tones differ too."""


@dataclass(frozen=True, eq=False)
class Patches:
    """The connected patches of some weights."""

    labels: Array
    sizes: Array
    """For each label, the sum of its weights. The first is the ground, with 0."""

    @classmethod
    def of(cls, weights: Array) -> "Patches":
        """Label the pixels that have any weight."""
        on = weights > 0
        labels = cv2.connectedComponents(on.astype(np.uint8))[1]
        return cls(labels, np.bincount(labels[on], weights[on], 1))

    def over(self, size: float) -> Array:
        """Return (row, column) bytes: 1 on the larger patches."""
        return np.asarray((self.sizes > size).astype(np.uint8)[self.labels])


def limit_of(pattern: Pattern) -> float | None:
    """Return the largest defect that passes, in the example's square pixels; None for one part."""
    good, defects = good_samples(pattern), []
    if len(good) < 2:
        return None
    for index, one in enumerate(good):
        others = Variation.of(good[:index] + good[index + 1 :])
        weights = others.unusual(one, pattern.body)[0] * _inspected(pattern, one)
        defects.append(Patches.of(weights).sizes.max())
    worst = sorted(defects)[-1 - min(DIRTY[0], len(good) // DIRTY[1])]
    return round(float(SPECK + MARGIN * worst) / pattern.zoom**2, 1)


def with_defects(fit: Fit, pattern: Pattern, limit: float | None) -> Inspection:
    """Return a fit's inspection with the tones compared, listing only defects over the limit."""
    pose, inspection = fit.pose, fit.inspection
    picture = fit.fitter.view.in_frame(pattern, pose)[0]
    if pattern.good is None:
        picture, black = lit_as_at_edges(picture, pattern)
    else:
        picture, black = evenly_lit(picture, pattern.plane, pattern.body)
    unknown = np.isnan(picture)
    sample = Sample.of(np.where(unknown, pattern.plane, picture), pattern, black)
    weights, or_shadow = variation_of(pattern).unusual(sample, pattern.body)
    # A part that the border cuts cannot be seen to be good. A tight crop cuts only its blur.
    unseen = unknown & (cv2.erode(pattern.body.astype(np.uint8), NEAR, iterations=2) > 0)
    patches = Patches.of(np.maximum(weights * _inspected(pattern, sample), unseen))
    matrix = pose.matrices[0] / pattern.zoom

    def pixels(edges: Array) -> Array:
        own = np.linalg.solve(matrix, (edges[:, :2] - pose.centres).T).T
        return pattern.pixels_of(own + pattern.centre)[::-1]

    missing, extra = inspection.missing, inspection.extra
    allowed = SPECK if limit is None else limit * pattern.zoom**2
    if fit.resemblance >= WHOLE:
        differs = cv2.dilate(Patches.of(np.maximum(or_shadow, unseen)).over(allowed), NEAR)
        missing, extra = (own[differs[*pixels(own)] > 0] for own in (missing, extra))
    edged = np.zeros(picture.shape, np.uint8)
    edged[*pixels(np.r_[missing, extra])] = 1
    shown = patches.over(allowed)
    loops = [
        c[:, 0].T[::-1] for c in cv2.findContours(shown, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    ]
    soft = cv2.dilate(edged, NEAR) == 0
    return replace(
        inspection,
        missing=missing,
        extra=extra,
        patches=tuple(
            pose.centres + (sample.places[*o] - pattern.centre) @ matrix.T for o in loops
        ),
        soft=sum(int(soft[*loop].sum()) for loop in loops),
        largest_defect=float(patches.sizes.max()) / pattern.zoom**2,
    )


def _inspected(pattern: Pattern, sample: Sample) -> Array:
    """Return (row, column): the body, and the ground beside the edges that a part lacks."""
    edges, lacking = pattern.edges, np.zeros(pattern.mask.shape, np.uint8)
    missing = edges.majority(~pattern.shown(edges, sample.detail)[None])[0]
    lacking[*pattern.pixels_of(edges.points[missing] + pattern.centre)[::-1]] = 1
    return np.asarray(pattern.body | (cv2.dilate(lacking, BURR) & pattern.mask > 0))
