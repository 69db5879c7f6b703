"""The coarse scan: where, and in which pose, a template might be."""

from dataclasses import replace

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.maps.scan import BLANK, scan
from activebasis.search.matches import Matches
from activebasis.search.poses import Pass, plan
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary


def is_peak(scores: Array) -> Array:
    """Return where no neighbour in a map scores more."""
    return np.asarray(scores == cv2.dilate(scores, np.ones((3, 3), np.uint8)))


def scan_candidates(scene: Scene, dictionary: Dictionary, floors: Array) -> Matches:
    """Return the positions whose strokes score above their template's floor, each in its best pose.

    The score here is the strokes' weighted mean strength. An infinite floor saves the scan.
    """
    settings, strokes = dictionary.settings, [t.strokes for t in dictionary.templates]
    full = np.array([s.weight.sum() * settings.strokes.saturation for s in strokes])
    log_z = np.array([s.log_z.sum() for s in strokes])
    least = np.maximum(floors, BLANK) * full

    def candidates(one: Pass) -> Matches:
        level, stride = scene.level(one.zoom), settings.search.stride
        scores, winner = scan(level.pooled(one.reach, stride), one.elements, one.weights, one.bias)
        floor = (least[one.poses.template] + one.bias).astype(np.float32)
        kept = scores > floor.min()
        if settings.search.explain_away:
            # The pursuit would reduce the rest to nothing: they share their peak's strokes.
            kept &= is_peak(scores)
        row, column = np.divmod(np.flatnonzero(kept), kept.shape[1])
        pose, best = winner[row, column].astype(np.intp), scores[row, column]
        above = best > floor[pose]
        row, column, pose, best = (own[above] for own in (row, column, pose, best))
        poses, total = one.poses[pose], best - one.bias[pose]
        x, y = level.locate(column * stride, row * stride)
        score, ratio = total / full[poses.template], total - log_z[poses.template]
        return replace(poses, x=x, y=y, score=score, log_likelihood=ratio)

    wanted = (one for one in plan(dictionary) if np.isfinite(least[one.poses.template]).any())
    return Matches.join([candidates(one) for one in wanted])
