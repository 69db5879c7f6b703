"""How a whole part resembles its example, with both so blurred that texture and glints are gone.

Real parts differ by more than an edge's tolerance. Their gradients still correlate with the
example's, in which each edge has the weight of the contrast that it keeps under the blur.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.exact.fit import Fitter
from activebasis.exact.pattern import SMOOTHING, Pattern, smoothed
from activebasis.exact.planes import GrayScene, View
from activebasis.exact.refine import distinct, scale_groups
from activebasis.exact.scan import Limits, level_of, scan_zoom
from activebasis.search.matches import Matches

SIDE = 22.0
"""A pattern's size in the pixels in which it is compared, so shapes may differ by 5% of that."""
CHANCE = 0.74
"""The correlation that scores 0. Clutter reaches it, and so does a part that is half covered."""
AGREEMENT = 0.55
"""The least score of a candidate in the scan. Real parts have over 0.75, and most clutter less."""
PROMISING = ((0, 0.5), (1, 0.65), (1, 0.7))
"""Rounds of fitting in the scan's view, and the least correlation after them."""
ONE_WAY = 0.005
"""Added to each direction's share of the gradients, so that noise along a line is not amplified."""
PROBE = 0.3
"""Blurred pixels by which a pose is moved to see how the gradients change."""
DAMPING = 1e-3
"""Keeps still what the gradients do not fix, such as a circle's angle."""


@dataclass(frozen=True, eq=False)
class Blurred:
    """A pattern's gradients at a reduced zoom."""

    pattern: Pattern
    level: float
    """Its pixels to one of the pattern's."""
    grid: Array
    """(row, column, 2): x and y from the centre, in the example's pixels."""
    inside: Array
    """(row, column): which of those are compared."""
    whitening: Array
    """(2, 2). It gives both directions equal weight, so that one straight side is not enough."""
    plane: Array

    @cached_property
    def vector(self) -> Array:
        """The pattern's own whitened gradients."""
        return np.asarray(self.vectors(self.plane[None])[0])

    def vectors(self, planes: Array) -> Array:
        """Return the whitened gradients of some planes, as rows of unit length."""
        slopes = _slopes(planes, self.inside)
        slopes[np.isnan(slopes)] = 0
        rows = (self.whitening.T @ slopes).reshape(len(planes), -1)
        return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9))

    def in_reduced(self, view: View, poses: Matches) -> Array:
        """Return a plane for each pose, from a view that is as blurred."""
        return view.sampled(poses.centres, poses.matrices, self.grid)

    def in_close_up(self, view: View, poses: Matches) -> Array:
        """Return the same from a sharp view, cut before the blur as the example was."""
        return np.array([_reduced(one, self.level) for one in view.in_frame(self.pattern, poses)])

    def fitted(
        self, planes: Callable[[Matches], Array], poses: Matches, limits: Limits, rounds: int
    ) -> Matches:
        """Return poses after some of Gauss and Newton's steps, with their correlations."""
        wanted = self.vector * (1 - 2 * poses.inverted[:, None])
        pixel, turn = 1 / (self.level * self.pattern.zoom), 2 / (self.level * self.pattern.size)
        probes = PROBE * np.array([pixel, pixel, turn, turn])
        free = probes * (1, 1, np.ptp(limits.angles) > 0, np.ptp(limits.scales) > 0)
        seen = self.vectors(planes(poses))
        for _ in range(rounds):
            count = len(poses)
            probed = _moved(poses[np.arange(count).repeat(4)], np.tile(np.diag(free), count))
            rows = self.vectors(planes(probed)).reshape(count, 4, -1) - seen[:, None]
            normal = rows @ rows.transpose(0, 2, 1) + DAMPING * np.eye(4)
            steps = np.linalg.solve(normal, rows @ (wanted - seen)[..., None])[..., 0]
            poses = _moved(poses, (steps * free).T)
            angle, scale = poses.angle.clip(*limits.stops), poses.scale.clip(*limits.scales)
            poses = replace(poses, angle=angle, scale=scale)
            seen = self.vectors(planes(poses))
        return replace(poses, score=np.sum(seen * wanted, 1, dtype=float))


def resembling(scene: GrayScene, pattern: Pattern, limits: Limits, poses: Matches) -> Matches:
    """Return those of the scan's candidates that correlate with the pattern there, best first."""
    tables = []
    for scale, own in scale_groups(poses[poses.score >= AGREEMENT], limits):
        zoom = scan_zoom(pattern, scale)
        example = blurred(pattern, level_of(pattern, zoom, scale))
        planes = partial(example.in_reduced, scene.view(zoom))
        for rounds, least in PROMISING:
            if len(own):
                own = example.fitted(planes, own, limits, rounds)
                own = own[own.score >= least]
        tables.append(own)
    return distinct(Matches.join(tables), pattern, 2 * pattern.size / pattern.zoom / SIDE)


def resemblance(close: Fitter, pattern: Pattern, pose: Matches, rounds: int = 0) -> Matches:
    """Return one pose in a close-up after some rounds of fitting, with a score from 0 to 1."""
    example = blurred(pattern, min(SIDE / pattern.size, 1.0))
    pose = example.fitted(partial(example.in_close_up, close.view), pose, close.limits, rounds)
    return replace(pose, score=np.clip((pose.score - CHANCE) / (1 - CHANCE), 0, 1))


@lru_cache(maxsize=256)
def blurred(pattern: Pattern, level: float) -> Blurred:
    """Return a pattern at a zoom."""
    plane, grid = _reduced(pattern.plane, level), _reduced(pattern.grid, level, 0) / pattern.zoom
    inside = (_reduced(pattern.body, level) > 0.05) & (_reduced(pattern.mask, level, 0) > 0.5)
    slopes = _slopes(plane[None], inside)[0]
    spread, axes = np.linalg.eigh(slopes @ slopes.T)
    whitening = axes / np.sqrt(spread + ONE_WAY * spread.sum() + 1e-12)
    return Blurred(pattern, level, grid, inside, whitening, plane)


def _moved(poses: Matches, steps: Array) -> Matches:
    """Return poses moved in x, y, radians and the log of the scale."""
    x, y = poses.x + steps[0] * poses.scale, poses.y + steps[1] * poses.scale
    angle, scale = poses.angle + np.degrees(steps[2]), poses.scale * np.exp(steps[3])
    return replace(poses, x=x, y=y, angle=angle, scale=scale)


def _reduced(plane: Array, level: float, sigma: float = SMOOTHING) -> Array:
    size = np.maximum(np.rint(np.multiply(plane.shape[1::-1], level)), 2).astype(int).tolist()
    small = cv2.resize(np.asarray(plane, np.float32), size, interpolation=cv2.INTER_AREA)
    return smoothed(small, sigma) if sigma else small


def _slopes(planes: Array, inside: Array) -> Array:
    """Return (plane, 2, pixel): the derivatives by x and by y at some pixels."""
    flat = (slope.reshape(len(planes), -1) for slope in np.gradient(planes, axis=(2, 1)))
    return np.stack([slope.compress(inside.ravel(), 1) for slope in flat], 1)
