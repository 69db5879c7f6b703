"""Poses in which a pattern nearly covers itself. Only fine detail tells them apart."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from activebasis.exact.fit import Fitter
from activebasis.exact.pattern import Pattern
from activebasis.exact.planes import GrayScene
from activebasis.exact.refine import close_fitter, distinct, refined
from activebasis.exact.scan import Limits, direction_maps, passes, peaks
from activebasis.maps.layer import pose_matrices, wrapped
from activebasis.search.matches import Matches
from activebasis.search.poses import Pass

ALIKE = 0.6
"""The share of its edges that a pattern must find on itself."""
ROUND = 0.7
"""A pattern that does so at this share of all angles is round, but for some detail."""
ROUND_STEP = 1.5
"""Pixels that its farthest edge moves between the angles tried: within the tolerance either way."""
TIE = 2.5
"""Poses that find as many edges to within this are equal, and the least turned is reported."""


def best_turn(fitter: Fitter, pattern: Pattern, pose: Matches) -> Matches:
    """Return the pose, or whichever symmetric one finds more edges."""
    others = self_matches(pattern, fitter.limits.mirror)
    if not len(others):
        return pose
    others, middle = _composed(pose, others), np.mean(fitter.limits.angles)
    off = wrapped(others.angle - middle)
    allowed = np.abs(off) <= np.ptp(fitter.limits.angles) / 2 + 1e-6
    poses = Matches.join([pose, replace(others, angle=middle + off)[allowed]])
    found = fitter.edges.majority(fitter.seen(poses).close).sum(1)
    turn = np.abs(wrapped(poses.angle)) + 360 * poses.mirrored
    best = int(np.argmin(np.where(found >= found.max() - TIE, turn, np.inf)))
    return poses[best : best + 1] if best else pose


@lru_cache(maxsize=256)
def self_matches(pattern: Pattern, mirror: bool) -> Matches:
    """Return the other poses in which a pattern covers itself, in the example's pixels."""
    own = replace(pattern, zoom=1.0, drawn=False)
    scene, limits = GrayScene.mixed(own.scene), Limits(mirror=mirror)
    [whole] = passes(own, limits)
    view = scene.view(whole.zoom)
    maps, tables = direction_maps(view, whole.reach), []
    for row in (slice(i, i + 1) for i in range(len(whole.poses))):
        one = whole.poses[row], whole.elements[row], whole.weights[row], whole.bias[row]
        found = peaks(maps, view, Pass(view.zoom, *one), 1)
        tables.append(found[found.score >= ALIKE / 2])
    poses = refined(scene, own, limits, Matches.join(tables), ALIKE)
    fitter = close_fitter(scene, own, limits, Matches.at([own.centre[0]], [own.centre[1]]))
    poses = fitter.drawn_in(poses, 4)
    poses = replace(poses, score=own.edges.majority(fitter.seen(poses).close).mean(1))
    poses = distinct(poses[poses.score >= ALIKE], own, 2.0)
    poses = replace(poses, x=poses.x - own.centre[0], y=poses.y - own.centre[1])
    turned = poses[~poses.mirrored & (np.abs(wrapped(poses.angle)) > 30)]
    if len(turned):
        around = _turns_about_axis(turned[:1], own.edges.reach)
        placed = replace(around, x=around.x + own.centre[0], y=around.y + own.centre[1])
        if np.mean(own.edges.majority(fitter.seen(placed).close).mean(1) >= ALIKE) >= ROUND:
            flipped = poses[poses.mirrored][:1]
            poses = Matches.join([around, *([_composed(flipped, around)] if len(flipped) else [])])
    moved = np.hypot(poses.x, poses.y) + np.radians(np.abs(wrapped(poses.angle))) * own.edges.reach
    poses = poses[poses.mirrored | (moved > 1)]
    return replace(poses, x=poses.x / pattern.zoom, y=poses.y / pattern.zoom)


def _turns_about_axis(pose: Matches, reach: float) -> Matches:
    """Return fine turns about the point that a pose leaves in place."""
    axis = np.linalg.solve(np.eye(2) - pose.matrices[0], pose.centres[0])
    angles = np.linspace(0, 360, round(2 * np.pi * reach / ROUND_STEP), endpoint=False)
    x, y = (axis - pose_matrices(angles) @ axis).T
    return Matches.at(x, y, angle=angles)


def _composed(pose: Matches, relative: Matches) -> Matches:
    """Return the poses that are relative to one."""
    x, y = (pose.centres + relative.centres @ pose.matrices[0].T).T
    angle = pose.angle + np.where(pose.mirrored, -relative.angle, relative.angle)
    mirrored = pose.mirrored ^ relative.mirrored
    return replace(pose[np.zeros(len(x), int)], x=x, y=y, angle=angle, mirrored=mirrored)
