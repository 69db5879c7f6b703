"""A part's defects as patches of unusual tone, and the limit that good parts set on them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.exact.blend import NEAR, unexplained
from activebasis.exact.inspection import Fit, Inspection
from activebasis.exact.light import evenly_lit, lit_as_at_edges, unshaded
from activebasis.exact.pattern import GROWTH, Pattern
from activebasis.exact.variation import unlike_example, variation_of

SPECK = 12.0
"""Square pixels of a pattern. Every limit allows as much, and without one no less is listed."""
SHADED = 0.25
"""Of the tones' range. With one example, a broad change over this is a shadow or a cover."""
BURR = np.ones((11, 11), np.uint8)
"""The ground counts only so near a missing edge, where the part may have grown into it."""
GROUND = 0.65
"""Its weight there, and that of the box's rim. Both also differ where a good part is wider."""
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
    if not pattern.varies:
        return None
    variation, sides = variation_of(pattern), []
    for index, (plane, left) in enumerate(zip(variation.good, variation.left, strict=True)):
        weights = variation.without(index).unusual(left) * _inspected(pattern, plane)
        sides.append(np.sqrt(Patches.of(weights).sizes.max()))
    # Sides are steadier than areas. The worst is left out, as one good part may have a real flaw.
    side = np.sqrt(SPECK) + np.mean(sorted(sides)[:-1])
    return round(float(side / pattern.zoom) ** 2, 1)


def with_defects(fit: Fit, pattern: Pattern, limit: float | None) -> Inspection:
    """Return a fit's inspection with the tones compared, listing only defects over the limit."""
    pose, inspection = fit.pose, fit.inspection
    picture = fit.fitter.view.in_frame(pattern, pose)[0]
    weights, shaded = _unusual(picture, pattern)
    # A part that the border cuts cannot be seen to be good. A tight crop cuts only its blur.
    inner = cv2.erode(pattern.body.astype(np.uint8), NEAR, iterations=2) > 0
    weights = np.maximum(weights, np.isnan(picture) & inner)
    patches = Patches.of(weights)
    matrix = pose.matrices[0] / pattern.zoom

    def pixels(edges: Array) -> Array:
        own = np.linalg.solve(matrix, (edges[:, :2] - pose.centres).T).T
        return pattern.pixels_of(own + pattern.centre)[::-1]

    missing, extra = inspection.missing, inspection.extra
    allowed = SPECK if limit is None else limit * pattern.zoom**2
    if fit.resemblance >= WHOLE:
        differs = cv2.dilate(Patches.of(np.maximum(weights, shaded)).over(allowed), NEAR)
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
        patches=tuple(pose.centres + pattern.grid[*loop] @ matrix.T for loop in loops),
        soft=sum(int(soft[*loop].sum()) for loop in loops),
        largest_defect=float(patches.sizes.max()) / pattern.zoom**2,
    )


def _unusual(picture: Array, pattern: Pattern) -> tuple[Array, Array]:
    """Return how much each pixel counts as a defect; and where it may lie in a shadow instead.

    One example does not tell a shadow from a broad stain. Good parts show the usual light.
    """
    example = pattern.plane
    if pattern.varies:
        lit = evenly_lit(picture, example, pattern.body)
        detail = lit = np.where(np.isnan(lit), example, lit)
        variation = variation_of(pattern)
        weights = variation.unusual(unexplained(lit, variation.good, variation.middle))
    else:
        lit, black = lit_as_at_edges(picture, pattern)
        lit = np.where(np.isnan(lit), example, lit)
        detail = unshaded(lit, example, black)
        weights = unlike_example(detail, lit - detail, example, pattern.body)
    return weights * _inspected(pattern, detail), np.abs(lit - detail) > SHADED


def _inspected(pattern: Pattern, plane: Array) -> Array:
    """Return each pixel's weight: the body, its slots, and the ground beside missing edges."""
    edges, lacking = pattern.edges, np.zeros(pattern.mask.shape, np.uint8)
    missing = edges.majority(~pattern.shown(edges, plane)[None])[0]
    lacking[*pattern.pixels_of(edges.points[missing] + pattern.centre)[::-1]] = 1
    inner = cv2.erode(pattern.mask.astype(np.uint8), np.ones((2 * GROWTH + 1,) * 2, np.uint8))
    ground = (pattern.filled | cv2.dilate(lacking, BURR)) * pattern.mask
    return np.asarray(np.maximum(pattern.filled & inner, GROUND * ground))
