"""Refining poses by their correlation with a patch."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from activebasis.arrays import Array
from activebasis.search.correlation import compare, correlation_with, warp_as
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.patch import Patch
from activebasis.templates.template import Dictionary, Template

DAMPING = 0.03
"""Levenberg damping, which holds still what a patch does not constrain, such as a disc's angle."""
LONGEST_STEP = 1.5
"""The longest step, in the patch's pixels. Its gradients predict nothing farther away."""
STRETCH_DAMPING = 0.4
"""Stronger damping for the aspect ratio, which would otherwise stretch towards any neighbour."""
NEAR_COPY = 0.9
"""The correlation above which two objects are taken to be one rigid shape."""
SHARPENING_STEPS = 6


def align(
    scene: Scene,
    matches: Matches,
    patch: Patch,
    steps: int,
    scales: tuple[float, float],
    stretch: bool = False,
) -> Matches:
    """Refine position, angle and scale by Gauss-Newton steps on the correlation.

    The steps are inverse compositional (Baker and Matthews), so one solver serves them all.
    With `stretch`, the proportions are refined too.
    """
    solver, radius = _solver(patch, min(len(patch.values), scene.channels), stretch)
    for _ in range(steps):
        errors = compare(*warp_as(scene, matches, patch), patch, solver).probed
        dx, dy, turn, growth = _steps(
            errors, matches.matrices, radius, LONGEST_STEP * patch.spacing
        )
        scale = (matches.scale * growth).clip(*scales)
        matches = replace(
            matches, x=matches.x + dx, y=matches.y + dy, angle=matches.angle + turn, scale=scale
        )
        if stretch:
            matches = stretched(matches, -2 * errors[:, 4:].clip(-0.12, 0.12) @ (1, 1j))
    return matches


def stretched(matches: Matches, by: Array) -> Matches:
    """Return matches stretched further, by the log of a factor times exp(2i * its axis)."""
    total = np.log(matches.aspect) * np.exp(2j * np.radians(matches.axis)) + by
    return replace(matches, aspect=np.exp(np.abs(total)), axis=np.angle(total, deg=True) / 2)


def _steps(errors: Array, matrices: Array, radius: float, longest: float) -> Array:
    """Return (4, match): the x, y, degrees and factor that undo errors in the patch's own frame."""
    (x, y, turn, growth), (a, b, c, d) = errors[:, :4].T, matrices.reshape(-1, 4).T
    travel = np.sqrt(x * x + y * y + radius**2 * (turn * turn + growth * growth))
    share = -np.minimum(1.0, longest / (travel + 1e-9))
    degrees = np.degrees(share * turn) * np.sign(a * d - b * c)
    return np.array(
        [share * (a * x + b * y), share * (c * x + d * y), degrees, np.exp(share * growth)]
    )


@lru_cache(maxsize=64)
def _solver(patch: Patch, channels: int, stretch: bool) -> tuple[Array, float]:
    """Return probes for the errors in x, y, angle, log scale and two stretches; and the radius."""
    values, shares, (x, y) = patch.values[:channels], patch.shares, patch.points.T
    dy, dx = (slope[:, patch.used] / patch.spacing for slope in np.gradient(values, axis=(1, 2)))
    slopes = np.stack([dx, dy, dx * y - dy * x, dx * x + dy * y, dx * x - dy * y, -dx * y - dy * x])
    slopes = slopes[: 6 if stretch else 4]
    samples = values[:, patch.used] - (values[:, patch.used] @ shares)[:, None]
    contrast = np.sqrt((samples**2 @ shares).sum()) + 1e-12
    # Correlation is blind to brightness and contrast, so the slopes must be too.
    slopes = (slopes - (slopes @ shares)[..., None]) / contrast
    slopes -= (
        np.einsum("kcp,cp->k", slopes, samples * shares)[:, None, None] * samples / contrast**2
    )
    hessian = np.einsum("acp,bcp->ab", slopes * shares, slopes)
    radius = float(np.sqrt((x**2 + y**2) @ shares))
    damping = np.repeat([DAMPING, DAMPING * radius**2, STRETCH_DAMPING * radius**2], 2)
    damping = np.diag(damping[: len(slopes)]) * (hessian[:2, :2].trace() / 2 + 1e-10)
    solver = np.einsum("ab,bcp->acp", np.linalg.inv(hessian + damping), slopes * shares)
    return np.ascontiguousarray(solver, np.float32), radius


def sharpened(
    scene: Scene, dictionary: Dictionary, template: Template, detail: Patch, matches: Matches
) -> tuple[Matches, Array]:
    """Return the matches aligned to a finer patch, and their correlation with it."""
    sharp = align(scene, matches, detail, SHARPENING_STEPS, template.scale_range)
    sharp = allowed(scene, dictionary, sharp)
    return sharp, correlation_with(scene, sharp, detail)


def allowed(scene: Scene, dictionary: Dictionary, matches: Matches) -> Matches:
    """Bring refined poses back within the image and the range of angles."""
    (left, top), (rows, columns) = scene.origin, scene.pixels.shape[:2]
    low, high = dictionary.settings.search.angles
    return replace(
        matches,
        x=np.clip(matches.x, left, left + columns - 1),
        y=np.clip(matches.y, top, top + rows - 1),
        angle=matches.angle if high - low >= 360 else np.clip(matches.angle, low, high),
    )
