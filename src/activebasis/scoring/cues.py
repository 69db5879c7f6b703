"""The cues of a match on its own: how its strokes, its patch and its view fit the template."""

import numpy as np

from activebasis.arrays import Array
from activebasis.scoring.descriptor import (
    EDGES,
    HUE,
    INNER_RINGS,
    RING_HUE,
    RING_TEXTURE,
    RING_TONE,
    RINGS,
    TONE,
    describe,
)
from activebasis.scoring.prior import Cues
from activebasis.templates.appearance import Appearance
from activebasis.templates.profile import Profile
from activebasis.templates.template import ROUND, Template

LEAST_MISFIT = 0.002
"""What sampling alone leaves between copies, as 1 less their correlation."""


def log_misfit(correlation: Array | float) -> Array:
    """Return a correlation on a scale that tells 0.99 from 0.999."""
    misfit: Array = np.log(np.maximum(1 - correlation, 0) + LEAST_MISFIT)
    return misfit


def template_cues(template: Template, appearance: Appearance, profile: Profile) -> Cues:
    """Return what is the same for all of a template's matches."""
    typical, view = profile.typical, profile.descriptor
    rings = np.vstack([view[RING_TONE], view[RING_HUE].reshape(-1, RINGS)])
    outward, sideways = view[RING_TEXTURE].reshape(3, RINGS)[1:, INNER_RINGS - 1 : -1].mean(1)
    cues = {
        "figure": np.log(np.sqrt(rings.var(1).sum()) / appearance.patch.contrast + 0.1),
        "outlined": outward - sideways,
        "example smallness": 10 / template.equivalent_size,
        "support": np.log1p(profile.support),
        "generalised": profile.support > 0,
        "examples": np.log(min(len(profile.examples), 16)),
        "has ground": profile.has_ground,
        "trust": appearance.trust,
        "round": template.symmetry == ROUND,
        "elongation": abs(np.log(template.width / template.height)),
        "typical misfit": log_misfit(typical.correlation),
        "examples' misfit": log_misfit(typical.example_correlation),
        "typical strokes": typical.strokes,
        "typical stretch": typical.stretch,
        "typical size spread": typical.size_spread,
    }
    return {name: np.array([value], np.float32) for name, value in cues.items()}


def stroke_cues(template: Template, strength: Array, within: Array) -> Cues:
    """Return cues from (match, stroke): each one's strength, and whether it is in the image."""
    strokes = template.strokes
    weights = within * (strokes.weight / strokes.weight.sum())
    visible = weights.sum(1)
    weights /= visible[:, None] + 1e-9
    mean = (weights * strength).sum(1)
    deviation = strength - mean[:, None]
    around = np.exp(1j * np.arctan2(strokes.dy, strokes.dx))
    return {
        "strokes": mean,
        "strokes visible": visible,
        "strokes missing": (weights * np.maximum(1 - 4 * strength, 0)).sum(1),
        "strokes uneven": np.sqrt((weights * deviation**2).sum(1)),
        "strokes one-sided": np.abs((weights * deviation) @ around),
        "strokes two-sided": np.abs((weights * deviation) @ around**2),
    }


def pose_cues(template: Template, profile: Profile, scale: Array, aspect: Array) -> Cues:
    """Return cues from the size and the proportions of some matches."""
    return {
        "size": np.log(scale),
        "size from typical": np.log(scale) - profile.typical.size,
        "stretch": np.abs(np.log(aspect)),
        "smallness": 10 / (scale * template.equivalent_size),
    }


def patch_cues(appearance: Appearance, values: Array, inside: Array, inverted: Array) -> Cues:
    """Return how far the core and the surroundings of patches lie from the template's in colour.

    The unit is the template's contrast, and lightness rises from its surroundings to its core.
    """
    patch = appearance.patch
    known = patch.samples[: values.shape[1]]
    regions = np.array([appearance.core, ~appearance.core], np.float32) * patch.shares
    usual = known @ regions.T / (regions.sum(1) + 1e-9)
    change = values - known
    change *= inside[:, None]
    seen = (change.reshape(-1, known.shape[1]) @ regions.T).reshape(*values.shape[:2], 2)
    seen /= (inside @ regions.T + 1e-9)[:, None]
    seen *= ~inverted[:, None, None] / patch.contrast
    lighter = np.copysign(1, usual[0, 0] - usual[0, 1])
    return {
        "core tone": np.arcsinh(lighter * seen[:, 0, 0]),
        "ground tone": np.arcsinh(lighter * seen[:, 0, 1]),
        "core hue": np.arcsinh(3 * np.linalg.norm(seen[:, 1:, 0], axis=1)),
        "ground hue": np.arcsinh(3 * np.linalg.norm(seen[:, 1:, 1], axis=1)),
    }


def view_cues(
    profile: Profile, rings: Array, views: Array, descriptors: Array, tones: bool
) -> Cues:
    """Return how views compare with the examples' and the mean. Without `tones`, only in edges."""
    examples = describe(profile.examples[:, : views.shape[1]], profile.window, rings)
    mean, edges = profile.descriptor[: descriptors.shape[1]], descriptors[:, EDGES]
    cues = {
        "edges to mean": log_misfit(edges @ _unit(mean[EDGES])),
        "edges to example": log_misfit((edges @ examples[:, EDGES].T).max(1)),
        "straightness": _straightness(edges),
        "examples' straightness": _straightness(examples[:, EDGES]).mean(keepdims=True),
    }
    to_example = log_misfit(correlations(views, profile.examples, profile.window).max(1))
    cues["copy"] = to_example
    if not tones:
        return cues
    cells = np.r_[TONE, HUE][: 144 if views.shape[1] == 1 else None]
    change = descriptors - mean
    texture = change[:, RING_TEXTURE].reshape(len(views), 3, RINGS)
    edge = texture[:, 1, INNER_RINGS - 1 : -1].max(1)
    hue = change[:, RING_HUE].reshape(len(views), 2, views.shape[1] // 3 * RINGS)
    return (
        cues
        | _ink_cues(profile, rings, views)
        | {
            "view to mean": log_misfit(descriptors[:, cells] @ _unit(mean[cells])),
            "view to example": to_example,
            "discriminant": profile.discriminant[0]
            + change @ profile.discriminant[1:][: len(mean)],
            "edge slope": edge,
            "inner texture": texture[:, 0, : INNER_RINGS - 1].mean(1) - edge,
            "outer texture": texture[:, 0, -1] - edge,
            "sideways slope": texture[:, 2, INNER_RINGS - 1 : -1].mean(1) - edge,
            "ring tones": np.log(
                change[:, RING_TONE].std(1) / (mean[RING_TONE].std() + 0.01) + 0.05
            ),
            "ring hues": np.log(np.sqrt((hue[..., :INNER_RINGS] ** 2).sum((1, 2))) + 0.02),
        }
    )


def _ink_cues(profile: Profile, rings: Array, views: Array) -> Cues:
    """Return how much of the object's tone views lack, and how much they have besides.

    A neighbour or a line that touches an object only adds to it. Another shape also lacks some.
    """
    used, ring = profile.window.ravel() > 0, rings.ravel()
    inner, outer = (
        used & own if (used & own).any() else used
        for own in (ring < INNER_RINGS, ring > INNER_RINGS)
    )
    every = np.concatenate([profile.mean[None, : views.shape[1]], views], dtype=np.float32)
    every = every.reshape(*every.shape[:2], -1)
    ink = _unit(every[0][:, inner].mean(1) - every[0][:, outer].mean(1)) @ every
    core, ground = np.sort(ink[:, inner]), np.sort(ink[:, outer])[:, outer.sum() // 4]
    step = np.maximum(core[:, 3 * inner.sum() // 4] - ground, 0) + 0.25 * ink[0, used].std() + 1e-4
    ink = (ink - ground[:, None]) / step[:, None]
    lacking, added = np.maximum(ink[0] - ink[1:], 0), np.maximum(ink[1:] - ink[0], 0)
    low = (core[:, inner.sum() // 6] - ground) / step

    def level(values: Array, region: Array) -> Array:
        return np.asarray(np.log(values**2 @ (region / region.sum()).astype("f") + 4e-4) / 2)

    return {
        "ink lacking": level(lacking, inner | used & (ring == INNER_RINGS)),
        "ink added within": level(added, inner),
        "ink added around": level(added, outer | used & (ring == INNER_RINGS)),
        "ink step": np.log(step[1:] / step[0]),
        "ink in the gaps": np.arcsinh(low[1:] - low[0]),
    }


def correlations(patches: Array, others: Array, weights: Array) -> Array:
    """Return (patch, other): weighted correlations, in the channels that the patches have."""
    shares = (weights / weights.sum()).ravel().astype(np.float32)
    channels = patches.shape[1]

    def centred(some: Array) -> tuple[Array, Array]:
        flat = some[:, :channels].reshape(-1, len(shares)).astype(np.float32, copy=False)
        flat = flat - (flat @ shares)[:, None]
        flat *= np.sqrt(shares)
        flat = flat.reshape(len(some), channels * len(shares))
        return flat, np.sqrt(np.vecdot(flat, flat) + 1e-9)

    (a, a_norm), (b, b_norm) = centred(patches), centred(others)
    result: Array = a @ b.T / np.outer(a_norm, b_norm)
    return result


def _straightness(edges: Array) -> Array:
    """Return 1 where all edges are parallel, so that a match could slide; 0 where none prevails."""
    shares = (edges**2).reshape(len(edges), 4, 36).sum(2)
    straightness: Array = np.hypot(*(shares[:, :2] - shares[:, 2:]).T)
    return straightness


def _unit(vector: Array) -> Array:
    unit: Array = (vector / (np.linalg.norm(vector) + 1e-9)).astype(np.float32)
    return unit
