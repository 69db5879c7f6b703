"""Searching an image with exact templates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.search.exact.fit import TOLERANCE
from activebasis.search.exact.inspection import Fit, Inspected, inspect
from activebasis.search.exact.planes import GrayScene
from activebasis.search.exact.refine import LEEWAY, close_fitter, refined
from activebasis.search.exact.scan import Limits, candidates
from activebasis.search.exact.symmetry import best_turn
from activebasis.search.found import measure
from activebasis.search.matches import Matches
from activebasis.search.tiles import InCore, by_tile
from activebasis.strokes.gabor import stroke_bars
from activebasis.strokes.scene import Scene
from activebasis.templates.pattern import Pattern
from activebasis.templates.template import Dictionary, Template

BATCH = 150
"""Candidates that are refined together. The search ends with the first batch that holds no part."""
PATIENCE = 4
"""Close-ups in a row that may fail before the rest of a batch, which scored less, is given up."""
LEAST_SCORE = 0.1
"""Chance gives as much."""
SCORE_PER_VISIBLE = 0.7
"""About the least score of a part, over the share of it that is visible."""
SHARED = 0.5
"""A match is a second view of a part if better ones have this share of its found edges."""


def locate(
    dictionary: Dictionary, pixels: Array, floors: Array, min_visible: float = 0.0
) -> Inspected:
    """Return one match for each part that reaches its template's floor, best first."""
    search, floors = dictionary.settings.search, np.maximum(floors, LEAST_SCORE)

    def work(tile: Scene, in_core: InCore) -> list[Fit]:
        scene, fits = GrayScene.mixed(tile), []
        for index, template in enumerate(dictionary.templates):
            assert template.pattern is not None
            limits = Limits(search.angles, template.scale_range, search.mirror, search.inverted)
            # A match under the threshold can still take a part from a template that fits it worse.
            least = min(floors[index], max(template.threshold, LEAST_SCORE))
            for pattern in (template.pattern, *template.negatives):
                for fit in _fits(scene, pattern, limits, least, in_core):
                    pose = replace(fit.pose, template=np.array([index]))
                    fits.append(replace(fit, pose=pose, negative=pattern is not template.pattern))
        return fits

    fits = _one_for_each([fit for own in by_tile(pixels, dictionary, work) for fit in own])
    fits = [
        fit
        for fit in sorted(fits, key=lambda fit: -fit.pose.score[0])
        if fit.pose.score[0] >= floors[fit.pose.template[0]]
        and fit.inspection.visible >= min_visible
    ]
    strokes = np.zeros((len(fits), dictionary.most_strokes, 5), np.float32)
    for row, fit in zip(strokes, fits, strict=True):
        bars = _bars(dictionary, dictionary.templates[fit.pose.template[0]], fit)
        row[: len(bars)] = bars
    found = measure(Matches.join([fit.pose for fit in fits]), strokes, dictionary, pixels.shape[:2])
    return Inspected(**vars(found), inspections=tuple(fit.inspection for fit in fits))


def least_score(dictionary: Dictionary, min_visible: float) -> float:
    """Return a threshold that admits parts of which only some share is visible."""
    return min([SCORE_PER_VISIBLE * min_visible, *(t.threshold for t in dictionary.templates)])


def _fits(
    scene: GrayScene, pattern: Pattern, limits: Limits, least: float, in_core: InCore
) -> Iterator[Fit]:
    """Yield the fits of one pattern in a tile. Several may be of one part."""
    waiting = candidates(scene, pattern, limits)
    waiting = waiting[in_core(waiting)]
    for start in range(0, len(waiting), BATCH):
        poses = refined(scene, pattern, limits, waiting[start : start + BATCH], least)
        last = -1
        for row in range(len(poses)):
            if row - last > PATIENCE:
                break
            if fit := _fitted(scene, pattern, limits, poses[row : row + 1], least):
                last = row
                yield fit
        if last < 0:
            return


def _fitted(
    scene: GrayScene, pattern: Pattern, limits: Limits, pose: Matches, least: float
) -> Fit | None:
    fitter = close_fitter(scene, pattern, limits, pose)
    pose = fitter.drawn_in(pose, 3)
    if fitter.shares(pose)[0] < LEEWAY * least:
        return None
    pose = fitter.polished(pose, 2)
    if (turned := best_turn(fitter, pattern, pose)) is not pose:
        fitter = close_fitter(scene, pattern, limits, turned)
        pose = fitter.drawn_in(turned, 3)
    return inspect(fitter, pattern, fitter.polished(pose, 2), least)


def _one_for_each(fits: Sequence[Fit]) -> list[Fit]:
    """Give each edge of the image to the fit that agrees best, and keep those with enough left."""
    taken: list[tuple[Fit, KDTree]] = []
    boxes = np.empty((len(fits), 2, 2))
    for fit in sorted(fits, key=lambda fit: -fit.agreement):
        # Points also differ by their normals, so that an edge that only crosses takes nothing.
        near = 1.5 * TOLERANCE * fit.inspection.spacing
        low, high = fit.found[:, :2].min(0) - near, fit.found[:, :2].max(0) + near
        others, lost = boxes[: len(taken)], np.zeros(len(fit.found), bool)
        for index in np.flatnonzero(((others[:, 0] <= high) & (low <= others[:, 1])).all(1)):
            other, tree = taken[index]
            distance, nearest = tree.query(fit.found[:, :2], 3, distance_upper_bound=near)
            normals = other.found[np.minimum(nearest, tree.n - 1), 2:]
            parallel = np.abs(np.sum(normals * fit.found[:, None, 2:], 2)) > 0.8
            lost |= (np.isfinite(distance) & parallel).any(1)
        if lost.mean() < SHARED:
            left = 1 - fit.leverage[lost].sum() / fit.leverage.sum()
            boxes[len(taken)] = low, high
            pose = replace(fit.pose, score=fit.pose.score * left)
            taken.append((replace(fit, pose=pose), KDTree(fit.found[:, :2])))
    return [fit for fit, _ in taken if not fit.negative]


def _bars(dictionary: Dictionary, template: Template, fit: Fit) -> Array:
    """Return a template's strokes as `Found` holds them. Those on missing edges have no strength."""
    strokes, matrix = template.strokes, fit.pose.matrices[0]
    points = fit.pose.centres + np.c_[strokes.dx, strokes.dy] @ matrix.T / template.zoom
    angle, length = stroke_bars(strokes.channel, dictionary.settings.strokes)
    angle = fit.pose.angle + np.where(fit.pose.mirrored, -angle, angle)
    found = KDTree(fit.found[:, :2]).query(points)[0] < fit.inspection.spacing
    return np.c_[points, angle, length * fit.pose.scale / template.zoom, found]
