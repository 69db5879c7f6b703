"""Aligned crops: an object and its surroundings in the template's pose, and how two compare."""

import numpy as np

from activebasis.arrays import Array
from activebasis.maps.layer import pose_matrices
from activebasis.search.correlation import log_misfit, warp
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.patch import grid_points
from activebasis.templates.profile import SIDE, Profile
from activebasis.templates.template import Template

MARGIN = 0.25
"""How far an aligned crop reaches beyond the object's box, in equivalent sizes."""
CELLS = 8
"""Cells along each side of an edge map."""


def _blurring(places: Array, count: int, sigma: float) -> Array:
    weights = np.exp(-(((places[:, None] - np.arange(count)) / sigma) ** 2) / 2)
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


POOLING = _blurring((np.arange(CELLS) + 0.5) * SIDE / CELLS - 0.5, SIDE, 1.3)
NEARBY = _blurring(np.arange(CELLS), CELLS, 1.0)


def aligned_points(template: Template) -> tuple[Array, float]:
    """Return an aligned crop's points (point, 2), which follow the box; and their mean spacing."""
    sides = np.array([template.width, template.height]) + 2 * MARGIN * template.equivalent_size
    steps = sides / SIDE
    points = grid_points((SIDE, SIDE), 1.0) * steps @ pose_matrices(template.tilt)[0].T
    return points, float(np.sqrt(steps.prod()))


def aligned_crops(scene: Scene, template: Template, matches: Matches, channels: int) -> Array:
    """Return (match, channel, row, column)."""
    values, _ = warp(scene, matches, *aligned_points(template), channels)
    values[matches.inverted, 0] += 1  # Light and dark swap within the range of tones.
    return values.reshape(*values.shape[:2], SIDE, SIDE)


def unit_crops(crops: Array, window: Array) -> tuple[Array, Array, Array]:
    """Return crops as unit vectors whose dot products are correlations; means; contrasts."""
    shares = (window / window.sum()).ravel().astype(np.float32)
    flat = crops.reshape(*crops.shape[:2], len(shares)).astype(np.float32)
    means = flat @ shares
    flat -= means[..., None]
    flat *= np.sqrt(shares)
    flat = flat.reshape(len(crops), crops.shape[1] * len(shares))
    contrasts = np.sqrt(np.vecdot(flat, flat) + 1e-9)
    return flat / contrasts[:, None], means, contrasts


def edge_maps(crops: Array, window: Array) -> Array:
    """Return crops as unit vectors of where their edges lie and which way they run, whitened.

    These ignore which side is lighter, so their mean is sharp even for a class of many tones.
    """
    dy, dx = np.gradient(crops.astype(np.float32), axis=(2, 3))
    cosine, sine = (dx * dx - dy * dy).sum(1), 2 * (dx * dy).sum(1)
    slope = np.sqrt(np.sqrt(cosine * cosine + sine * sine + 1e-20))
    turned = np.stack([cosine / slope, sine / slope], 1)
    signed, whole = (POOLING @ own @ POOLING.T for own in (turned, np.abs(turned)))
    maps = np.sqrt(np.maximum(np.hstack([whole + signed, whole - signed]), 0) / 2)
    # Nearby edges are correlated, so subtract the means over orientations and neighbouring cells.
    maps -= 0.5 * maps.mean(1, keepdims=True)
    maps -= 0.8 * (NEARBY @ maps @ NEARBY.T)
    maps -= maps.mean((1, 2, 3), keepdims=True)
    flat = (maps * (POOLING @ window @ POOLING.T)).reshape(len(crops), 4 * CELLS**2)
    return np.asarray(flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-9))


def against_negatives(profile: Profile, crops: Array) -> Array:
    """Return the log of how much farther crops are from any negative than from the object."""
    own, mean, contrast = unit_crops(crops, profile.window)

    def misfit(others: Array) -> Array:
        """Return the least misfit, to which another contrast or colour adds a little."""
        unit, other_mean, other_contrast = unit_crops(others[:, : crops.shape[1]], profile.window)
        shift = ((mean[:, None] - other_mean) ** 2).sum(2) / other_contrast**2
        gain = np.log(contrast[:, None] / other_contrast) ** 2
        return log_misfit((own @ unit.T - 0.02 * (shift + gain)).max(1))

    objects = np.concatenate([profile.examples, profile.mean[None]])
    return np.asarray(misfit(np.array(profile.negatives)) - misfit(objects))
