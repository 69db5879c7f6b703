"""Normalised correlation with a patch at given poses, and the poses that raise it."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.maps.sample import sample
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.appearance import Patch

DAMPING = 0.03
"""Holds still what a patch cannot tell, such as the angle of a disc."""
LONGEST_STEP = 1.5
"""In the patch's pixels; its slopes say nothing about what lies farther."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """How each of some matches compares with a patch, over the points within the image."""

    correlation: Array
    gain: Array
    """The match's contrast over the patch's."""
    visible: Array
    """Share of the patch's weight that lies within the image."""
    probed: Array
    """(match, probe): inner products of probes (probe, channel, point) with standardised looks."""


def warp(
    scene: Scene, matches: Matches, points: Array, spacing: float, channels: int = 3
) -> tuple[Array, Array]:
    """Return `sample` of the scene under each match, from an octave blurred for the spacing."""
    depths = np.maximum(np.floor(np.log2(spacing * matches.scale) + 0.4), 0).astype(int)
    values = np.empty((len(matches), min(channels, scene.channels), len(points)), np.float32)
    inside = np.empty((len(matches), len(points)), np.float32)
    centres, matrices = matches.centres - scene.origin, matches.matrices
    for depth in set(depths.tolist()):
        rows, shrink = (depths == depth).nonzero()[0], 0.5**depth
        octave = scene.octave(depth)
        sample(octave, centres * shrink, matrices * shrink, points, rows, values, inside)
    if matches.inverted.any():
        values[matches.inverted] *= -1
    return values, inside


def warp_as(scene: Scene, matches: Matches, patch: Patch) -> tuple[Array, Array]:
    """Return `warp` at a patch's points, in the channels that both have."""
    return warp(scene, matches, patch.points, patch.spacing, len(patch.values))


def compare(values: Array, inside: Array, patch: Patch, probes: Array | None = None) -> Comparison:
    """Compare looks with a patch, in the channels that both have."""
    looks = patch.samples[: values.shape[1]]
    values = np.ascontiguousarray(values[:, : len(looks)])
    probes = np.zeros((0, *looks.shape), np.float32) if probes is None else probes
    table = _compare(values, inside, looks, patch.shares, probes)
    return Comparison(table[:, 0], table[:, 1], table[:, 2], table[:, 3:])


def align(
    scene: Scene, matches: Matches, patch: Patch, steps: int, scales: tuple[float, float]
) -> Matches:
    """Refine position, angle and scale by Gauss-Newton steps on the correlation.

    The steps are inverse compositional (Baker and Matthews), so one solver serves them all.
    """
    solver, radius = _solver(patch, min(len(patch.values), scene.channels))
    for _ in range(steps):
        errors = compare(*warp_as(scene, matches, patch), patch, solver).probed
        dx, dy, turn, growth = _steps(
            errors, matches.matrices, radius, LONGEST_STEP * patch.spacing
        )
        scale = (matches.scale * growth).clip(*scales)
        matches = replace(
            matches, x=matches.x + dx, y=matches.y + dy, angle=matches.angle + turn, scale=scale
        )
    return matches


@kernel
def _steps(errors: Array, matrices: Array, radius: float, longest: float) -> Array:
    """Return (4, match): the x, y, degrees and factor that undo errors in the patch's own frame."""
    steps = np.empty((4, len(errors)))
    for m in range(len(errors)):
        (x, y, turn, growth), (a, b), (c, d) = errors[m], matrices[m, 0], matrices[m, 1]
        travel = np.sqrt(x * x + y * y + radius**2 * (turn * turn + growth * growth))
        share = -min(1.0, longest / (travel + 1e-9))
        steps[0, m], steps[1, m] = share * (a * x + b * y), share * (c * x + d * y)
        steps[2, m] = np.degrees(share * turn) * np.sign(a * d - b * c)
        steps[3, m] = np.exp(share * growth)
    return steps


@lru_cache(maxsize=64)
def _solver(patch: Patch, channels: int) -> tuple[Array, float]:
    """Return probes that give the error in x, y, angle and log scale; and the patch's radius."""
    values, shares, (x, y) = patch.values[:channels], patch.shares, patch.points.T
    dy, dx = (slope[:, patch.used] / patch.spacing for slope in np.gradient(values, axis=(1, 2)))
    slopes = np.stack([dx, dy, dx * y - dy * x, dx * x + dy * y])
    looks = values[:, patch.used] - (values[:, patch.used] @ shares)[:, None]
    contrast = np.sqrt((looks**2 @ shares).sum()) + 1e-12
    # Correlation is blind to brightness and contrast, so the slopes must be too.
    slopes = (slopes - (slopes @ shares)[..., None]) / contrast
    slopes -= np.einsum("kcp,cp->k", slopes, looks * shares)[:, None, None] * looks / contrast**2
    hessian = np.einsum("acp,bcp->ab", slopes * shares, slopes)
    radius = float(np.sqrt((x**2 + y**2) @ shares))
    damping = np.diag([1, 1, radius**2, radius**2]) * (
        DAMPING * hessian[:2, :2].trace() / 2 + 1e-12
    )
    solver = np.einsum("ab,bcp->acp", np.linalg.inv(hessian + damping), slopes * shares)
    return np.ascontiguousarray(solver, np.float32), radius


@kernel
def _compare(values: Array, inside: Array, looks: Array, shares: Array, probes: Array) -> Array:
    count, channels, points = values.shape
    table = np.zeros((count, 3 + len(probes)))
    weights, zero = np.empty(points, np.float32), np.float32(0)
    seen, known = np.empty_like(looks), np.empty_like(looks)
    for m in range(count):
        visible, seen_power, known_power, product = np.float32(1e-9), zero, zero, zero
        for i in range(points):
            weights[i] = shares[i] * inside[m, i]
            visible += weights[i]
        for c in range(channels):
            seen_mean, known_mean = zero, zero
            for i in range(points):
                seen_mean += weights[i] * values[m, c, i] / visible
                known_mean += weights[i] * looks[c, i] / visible
            for i in range(points):
                a, b = values[m, c, i] - seen_mean, looks[c, i] - known_mean
                seen[c, i], known[c, i] = a, b
                seen_power += weights[i] * a * a
                known_power += weights[i] * b * b
                product += weights[i] * a * b
        # The floor keeps rounding errors on flat ground from correlating.
        spread, own = np.sqrt(seen_power / visible + 1e-9), np.sqrt(known_power / visible + 1e-9)
        correlation = product / (visible * spread * own)
        table[m, 0], table[m, 1], table[m, 2] = correlation, spread / own, visible
        # Beyond the border stands the patch itself, as far as the rest agrees with it.
        unit, guess = np.float32(1 / spread), np.float32(correlation / own)
        for c in range(channels if len(probes) else 0):
            for i in range(points):
                fill = guess * known[c, i]
                seen[c, i] = fill + inside[m, i] * (unit * seen[c, i] - fill)
            for k in range(len(probes)):
                total = zero
                for i in range(points):
                    total += probes[k, c, i] * seen[c, i]
                table[m, 3 + k] += total
    return table
