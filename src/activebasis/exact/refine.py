"""From the scan's candidates to exact poses, through finer and finer views."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from activebasis.exact.fit import Fitter
from activebasis.exact.pattern import Pattern
from activebasis.exact.planes import GrayScene
from activebasis.exact.scan import Limits, level_of, scan_zoom
from activebasis.search.matches import Matches

POINTS = 80
"""Edges that are fitted in the coarsest view. Each finer view has as many more."""
LEEWAY = 0.8
"""A candidate goes on with this share of the least score, as coarse edges merge with a cover's."""
ROUNDS = (3, 5)
"""Rounds of fitting in the scan's view, and in each finer one, where a cover's edges slow it."""
MARGIN = 10
"""Pixels of a close-up around the picture, for the fit to move in and for the smoothing."""


def refined(
    scene: GrayScene, pattern: Pattern, limits: Limits, poses: Matches, least: float
) -> Matches:
    """Return the distinct poses that hold up in the reduced views, scored there, best first."""
    tables = []
    for scale, own in scale_groups(poses, limits):
        for depth, zoom in enumerate(_zooms(pattern, scale)):
            level = level_of(pattern, zoom, scale)
            edges = pattern.reduced_edges(level, POINTS * (1 + depth))
            fitter = Fitter(scene.view(zoom), edges, 1 / (level * pattern.zoom), limits)
            own = fitter.drawn_in(own, ROUNDS[min(depth, 1)])
            own = replace(own, score=fitter.closeness(own))
            own = distinct(own[own.score >= LEEWAY * least], pattern, 1 / zoom)
            if not len(own):
                break
        tables.append(own)
    return distinct(Matches.join(tables), pattern, 1 / pattern.zoom)


def scale_groups(poses: Matches, limits: Limits) -> Iterator[tuple[float, Matches]]:
    """Yield scales with the poses that share their views: those within half an octave."""
    groups = np.rint(2 * np.log2(poses.scale))
    for group in np.unique(groups):
        yield float(np.clip(2 ** (group / 2), *limits.scales)), poses[groups == group]


def _zooms(pattern: Pattern, scale: float) -> Iterator[float]:
    """Yield the scan's zoom, then each octave that is coarser than the close-up."""
    zoom = scan_zoom(pattern, scale)
    yield zoom
    zoom = 2.0 ** math.floor(math.log2(zoom) + 1.3)
    while zoom < min(0.75 * pattern.zoom / scale, 1):
        yield zoom
        zoom *= 2


def distinct(poses: Matches, pattern: Pattern, pixels: float) -> Matches:
    """Return poses best first, less those that lie within some pixels of a better one."""
    if len(poses) < 2:
        return poses
    poses = poses[np.argsort(-poses.score, kind="stable")]
    tips = poses.matrices[:, :, 0] * (pattern.edges.reach / pattern.zoom)
    places = np.c_[poses.centres, tips, 2 * pixels * np.c_[poses.mirrored, poses.inverted]]
    kept = np.ones(len(poses), bool)
    kept[KDTree(places).query_pairs(pixels, output_type="ndarray")[:, 1]] = False
    return poses[kept]


def close_fitter(scene: GrayScene, pattern: Pattern, limits: Limits, pose: Matches) -> Fitter:
    """Return the finest edges against a close-up of one pose."""
    step = float(pose.scale[0]) / pattern.zoom
    corners = pattern.grid[[0, 0, -1, -1], [0, -1, 0, -1]]
    reach = np.abs(corners @ pose.matrices[0].T).max(0) / pattern.zoom
    view = scene.close_up(pose.centres[0], reach + MARGIN * max(step, 1), step)
    return Fitter(view, pattern.edges, 1 / pattern.zoom, limits, not pattern.drawn)
