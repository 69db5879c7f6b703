"""A part's defects as patches of unusual tone, and the limit that good parts set on them."""

from dataclasses import replace

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.exact.blend import NEAR, unexplained
from activebasis.exact.inspection import Fit, Inspection
from activebasis.exact.light import evenly_lit, lit_as_at_edges, unshaded
from activebasis.exact.pattern import GROWTH, Pattern
from activebasis.exact.variation import unlike_example, variation_of

SPECK = 12.0
"""The least limit, in a pattern's square pixels. With no limit, smaller patches are not listed."""
SHADED = 0.25
"""With one example, a broad change over this share of the tones' range is a shadow or a cover."""
BURR = np.ones((11, 11), np.uint8)
"""The ground counts only so near a missing edge, where the part may have grown into it."""
GROUND = 0.65
"""The weight of that ground and of the box's rim, which also differ if a good part is wider."""
WHOLE = 0.4
"""From this resemblance, edges that differ are texture or glints unless the tones differ too."""


def with_defects(fit: Fit, pattern: Pattern, limit: float | None) -> Inspection:
    """Return a fit's inspection with the tones compared, listing only defects over the limit."""
    pose, inspection = fit.pose, fit.inspection
    picture = fit.fitter.view.in_frame(pattern, pose)[0]
    weights, shaded = _unusual(picture, pattern)
    # What the image's border cuts off is a defect, but for the rim, which any tight crop cuts.
    inner = cv2.erode(pattern.body.astype(np.uint8), NEAR, iterations=2) > 0
    weights = np.maximum(weights, np.isnan(picture) & inner)
    sizes, matrix = _patch_sizes(weights), pose.matrices[0] / pattern.zoom

    def pixels(edges: Array) -> Array:
        return pattern.pixels_at(np.linalg.solve(matrix, (edges[:, :2] - pose.centres).T).T)

    missing, extra = inspection.missing, inspection.extra
    allowed = SPECK if limit is None else limit * pattern.zoom**2
    if fit.resemblance >= WHOLE:
        differs = cv2.dilate(
            (_patch_sizes(np.maximum(weights, shaded)) > allowed).view(np.uint8), NEAR
        )
        missing, extra = (own[differs[*pixels(own)] > 0] for own in (missing, extra))
    edged = np.zeros(picture.shape, np.uint8)
    edged[*pixels(np.r_[missing, extra])] = 1
    shown = (sizes > allowed).view(np.uint8)
    rims, _ = cv2.findContours(shown, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    loops = [rim[:, 0].T[::-1] for rim in rims]
    soft = cv2.dilate(edged, NEAR) == 0
    return replace(
        inspection,
        missing=missing,
        extra=extra,
        patches=tuple(pose.centres + pattern.grid[*loop] @ matrix.T for loop in loops),
        soft=sum(int(soft[*loop].sum()) for loop in loops),
        largest_defect=float(sizes.max()) / pattern.zoom**2,
    )


def limit_of(pattern: Pattern) -> float | None:
    """Return the largest defect that passes, in the example's square pixels; None for one part."""
    if not pattern.varies:
        return None
    variation, sides = variation_of(pattern), []
    for index, (plane, left) in enumerate(zip(variation.good, variation.left, strict=True)):
        weights = variation.without(index).unusual(left) * _inspected(pattern, plane)
        sides.append(np.sqrt(_patch_sizes(weights).max()))
    # Sides are steadier than areas. The worst is left out, as one good part may have a real flaw.
    side = np.sqrt(SPECK) + np.mean(sorted(sides)[:-1])
    return round(float(side / pattern.zoom) ** 2, 1)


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
    lacking[*pattern.pixels_at(edges.points[missing])] = 1
    inner = cv2.erode(pattern.mask.astype(np.uint8), np.ones((2 * GROWTH + 1,) * 2, np.uint8))
    ground = (pattern.filled | cv2.dilate(lacking, BURR)) * pattern.mask
    return np.asarray(np.maximum(pattern.filled & inner, GROUND * ground))


def _patch_sizes(weights: Array) -> Array:
    """Return (row, column): the summed weight of the connected patch that each pixel is in."""
    on = weights > 0
    labels: Array = cv2.connectedComponents(on.astype(np.uint8))[1]
    return np.asarray(np.bincount(labels[on], weights[on], 1)[labels])
