"""Fitting poses to the edges that are there, by iteratively reweighted least squares."""

from dataclasses import dataclass, replace

import numpy as np

from activebasis.arrays import Array
from activebasis.exact.edges import Edges
from activebasis.exact.planes import View
from activebasis.exact.scan import Limits
from activebasis.maps.edges import edges_along
from activebasis.maps.steps import bounded_steps
from activebasis.search.matches import Matches

TOLERANCE = 1.0
"""Pixels that an edge may lie from its place, and still be found."""
TURN = np.tan(np.radians(25))
"""How far its normal may turn. Noise turns that of a faint edge by about 10°."""
NOISES = 0.4
"""Its least gradient over the pixels' noise: twice what noise leaves after smoothing."""
DEEPEST_SHADOW = 0.12
"""Its least contrast, as a share of what the better lit edges of the match keep of theirs."""
CAPTURE = (2.0, 0.8)
"""Pixels within which an edge pulls, in the first round and in the last."""
BIWEIGHT = 4.685
"""Tukey's constant: standard deviations beyond which a residual has no weight."""
SAMPLING = 0.04
"""Pixels by which even a sharp edge is off. It keeps a few strong ones from taking all weight."""
DAMPING = 1e-3
"""Keeps still what the edges do not fix, such as a circle's angle."""


@dataclass(frozen=True, eq=False)
class Seen:
    """What lies at a pattern's edges; each field is (pose, point), in the edges' pixels."""

    offset: Array
    """Along the normal, to the nearest edge of the image."""
    gradient: Array
    curvature: Array
    alike: Array
    """Whether that edge is above the noise and faces the same way."""

    @property
    def close(self) -> Array:
        """Whether there is such an edge within the tolerance."""
        return np.asarray(self.alike & (np.abs(self.offset) <= TOLERANCE))


@dataclass(frozen=True, eq=False)
class Fitter:
    """A pattern's edges at one resolution, against a view of an image."""

    view: View
    edges: Edges
    spacing: float
    """The example's pixels to one of the edges'."""
    limits: Limits
    signed: bool = True
    """Whether it matters which side of an edge is the lighter."""

    def seen(self, poses: Matches, matrices: Array | None = None) -> Seen:
        """Return what lies at the edges in some poses."""
        view, edges = self.view, self.edges
        matrices = poses.matrices if matrices is None else matrices
        offset, along, across, curvature = edges_along(
            view.plane,
            poses.centres * view.zoom - view.corner,
            matrices * (self.spacing * view.zoom),
            edges.points,
            edges.normals,
            (1.0 - 2 * poses.inverted) * self.signed,
        )
        alike = (np.abs(across) < TURN * along) & (along > NOISES * view.noise)
        gain = np.sum(along * alike, 1) / (alike @ edges.gradient + 1e-9)
        alike &= along > DEEPEST_SHADOW * gain[:, None] * edges.gradient
        return Seen(offset, along, curvature, alike)

    def closeness(self, poses: Matches) -> Array:
        """Return a quick score for each pose: the share of edges found, less for those far off."""
        seen = self.seen(poses)
        return np.asarray((seen.alike * _biweight(seen.offset / TOLERANCE)) @ self.edges.leverage)

    def drawn_in(self, poses: Matches, rounds: int) -> Matches:
        """Return poses that start a pixel or two off, moved onto the edges."""
        for reach in np.linspace(*CAPTURE, rounds):
            matrices = poses.matrices
            seen = self.seen(poses, matrices)
            weights = seen.alike * _biweight(seen.offset / np.float32(reach))
            poses = self._stepped(poses, matrices, seen.offset, weights)
        return poses

    def polished(self, pose: Matches, rounds: int) -> Matches:
        """Return one pose fitted to the found edges, each weighted by how exactly it is placed."""
        for _ in range(rounds):
            matrices = pose.matrices
            seen = self.seen(pose, matrices)
            used = seen.close & self.edges.majority(seen.close)
            if not used.any():
                break
            gain = seen.gradient[used].sum() / self.edges.gradient[used[0]].sum()
            sharpness = np.minimum(seen.curvature, gain * self.edges.curvature) + 1e-9
            error = np.hypot(NOISES * self.view.noise / sharpness, SAMPLING)
            spread = max(1.48 * np.median(np.abs(seen.offset / error)[used]), 0.3)
            weights = used * _biweight(seen.offset / (BIWEIGHT * spread * error)) / error**2
            pose = self._stepped(pose, matrices, seen.offset, weights)
        return pose

    def _stepped(self, poses: Matches, matrices: Array, offsets: Array, weights: Array) -> Matches:
        """Take one step of Gauss and Newton, within the limits."""
        edges, limits, sense = self.edges, self.limits, 1 - 2 * poses.mirrored
        bounds = np.full((len(poses), 4, 2), (-np.inf, np.inf))
        bounds[:, 2] = np.sort(np.radians(limits.stops - poses.angle[:, None]) * sense[:, None])
        bounds[:, 3] = np.log(limits.scales / poses.scale[:, None])
        damping = DAMPING * np.array([1, 1, edges.reach**2, edges.reach**2])
        step = bounded_steps(edges.motions, offsets, weights.astype(float), damping, bounds)
        dx, dy = (matrices @ step[:, :2, None])[..., 0].T * self.spacing
        angle = (poses.angle + np.degrees(step[:, 2]) * sense).clip(*limits.stops)
        scale = (poses.scale * np.exp(step[:, 3])).clip(*limits.scales)
        return replace(poses, x=poses.x + dx, y=poses.y + dy, angle=angle, scale=scale)


def _biweight(residuals: Array) -> Array:
    return np.asarray(np.square(np.maximum(1 - np.square(residuals), 0)))
