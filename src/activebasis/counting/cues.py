"""Cues: the head's inputs. Each depends only on the model and on the pixels near a match."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit

from activebasis.appearance.crops import Crop
from activebasis.appearance.head import Cues
from activebasis.appearance.inputs import CROP, SIZE
from activebasis.arrays import Array
from activebasis.counting.aligned import against_negatives, aligned_points, edge_maps, unit_crops
from activebasis.search.correlation import compare, log_misfit
from activebasis.search.matches import Matches
from activebasis.templates.patch import Appearance
from activebasis.templates.profile import Profile
from activebasis.templates.template import Template

CORE = -0.25
"""An object's core ends at this signed distance from its edge, in mean radii."""
RINGS, RING_GAIN = (-0.7, -0.4, -0.12, 0.15), 2.5
"""The rings' boundaries, in mean radii from the edge; and the weight of their features relative to
the network's."""
CELL, CELLS = 2, 9
"""For `outshone`: a grid cell's side in equivalent sizes, and the neighbourhood's side in cells."""


def template_cues(template: Template, appearance: Appearance, profile: Profile) -> Cues:
    """Return what is the same for all of a template's matches."""
    typical, example = profile.typical, profile.examples[0, 0]
    roughness = np.percentile(np.abs(np.diff(example, 2)), 35) / (example.std() + 1e-6)
    cues = {
        "support": -1 if profile.support is None else np.log1p(profile.support),
        "has ground": profile.has_ground,
        "roughness": np.log(roughness + 0.003),
        "trust": appearance.trust,
        "typical misfit": log_misfit(typical.correlation),
        "typical strokes": typical.strokes,
    }
    return {name: np.array([value], np.float32) for name, value in cues.items()}


def plainness_cues(crop: Crop) -> dict[str, float]:
    """Return how much an example differs from a two-tone symbol: its middle tones and texture.

    Symbols differ in their shape alone, so the template must agree. The members of a natural
    class differ in every detail, and there the network is the better judge.
    """
    y, x = (np.mgrid[:CROP, :CROP] - (CROP - 1) / 2) * crop.size / SIZE
    near = np.hypot(x / crop.width, y / crop.height) < 0.8
    sharp, soft = (np.atleast_3d(cv2.GaussianBlur(crop.pixels, (0, 0), s)) for s in (0.7, 1.3))
    colours = soft[near] - soft[near].mean(0)
    tones = colours @ np.linalg.svd(colours, full_matrices=False)[2][0]
    low, high = np.percentile(tones, [5, 95])
    slopes = np.linalg.norm(np.dstack(np.gradient(soft, axis=(0, 1))), axis=2)[near]
    gentle, steep = np.percentile(slopes, [25, 95])
    noise, floor = np.median(np.abs(crop.pixels - sharp)), 0.003 * steep + 1e-9
    return {
        "middle tones": float(np.mean(np.abs(tones - (low + high) / 2) < 0.35 * (high - low))),
        "texture": float(np.log((gentle + floor) / (noise + floor))),
    }


def stroke_cues(template: Template, strength: Array, within: Array) -> Cues:
    """Return cues from (match, stroke): each one's strength, and whether it is in the image."""
    weights = within * (template.strokes.weight / template.strokes.weight.sum())
    visible = weights.sum(1)
    weights /= visible[:, None] + 1e-9
    return {"strokes": (weights * strength).sum(1), "visible": visible}


def pose_cues(template: Template, matches: Matches) -> Cues:
    """Return cues from the scale and the aspect ratio of some matches."""
    size = np.log(matches.scale / template.usual_scale)
    return {"size": size, "stretch": np.abs(np.log(matches.aspect))}


def patch_cues(appearance: Appearance, values: Array, inside: Array, inverted: Array) -> Cues:
    """Return how patches correlate with the mean one, and how their cores differ from it in colour.

    Differences are in units of the template's contrast. Tone is positive in the direction in
    which the template's core differs from its surroundings.
    """
    patch = appearance.patch
    seen, known = compare(values, inside, patch), patch.samples[: values.shape[1]]
    core = inside * (appearance.core * patch.shares)
    change = np.einsum("mcp,mp->mc", values, core) - core @ known.T
    change *= (~inverted / (patch.contrast * core.sum(1) + 1e-9))[:, None]
    lighter = np.sign(known[0, appearance.core].mean() - known[0] @ patch.shares)
    red, yellow = 3 * change[:, 1:].T if len(known) == 3 else np.zeros((2, len(values)))
    return {
        "correlation": seen.correlation,
        "misfit": log_misfit(seen.correlation),
        "contrast": np.log(seen.gain),
        "core tone": np.arcsinh(lighter * change[:, 0]),
        "core hue": np.arcsinh(np.hypot(red, yellow)),
        "red": np.arcsinh(red),
        "yellow": np.arcsinh(yellow),
    }


def crop_cues(template: Template, profile: Profile, crops: Array) -> Cues:
    """Return how aligned crops differ from the examples', and in their core from the mean."""
    channels, window = crops.shape[1], profile.window
    own, examples, [mean] = (
        unit_crops(some[:, :channels], window)[0]
        for some in (crops, profile.examples, profile.mean[None])
    )
    core = np.tile(template.beyond(aligned_points(template)[0]) < CORE, channels)
    errors = own[:, core] - mean[core]
    usual = edge_maps(profile.examples[:, :channels], window).sum(0)
    cues = {
        "edges": log_misfit(edge_maps(crops, window) @ usual / (np.linalg.norm(usual) + 1e-9)),
        "copy": log_misfit((own @ examples.T).max(1)),
        "core misfit": log_misfit(1 - np.vecdot(errors, errors)),
    }
    return (
        cues | {"against negatives": against_negatives(profile, crops)}
        if profile.negatives
        else cues
    )


def ring_features(template: Template, appearance: Appearance, crops: Array) -> Array:
    """Return (match, feature): the colour and the texture of rings, from the centre out."""
    depth = template.beyond(aligned_points(template)[0])
    rings = np.digitize(depth, RINGS)[:, None] == np.arange(len(RINGS) + 1)
    shares = (rings / rings.sum(0).clip(1)).astype(np.float32)
    flat = crops.reshape(*crops.shape[:2], len(depth)) / np.float32(appearance.patch.contrast)
    means = flat @ shares
    texture = np.log(np.sqrt(np.maximum(flat[:, 0] ** 2 @ shares - means[:, 0] ** 2, 0)) + 0.1)
    means = np.pad(
        np.arcsinh(means - means.mean(2, keepdims=True)), ((0, 0), (0, 3 - crops.shape[1]), (0, 0))
    )
    return np.asarray(RING_GAIN * np.hstack([*means.transpose(1, 0, 2), texture]), np.float32)


def outshone(template: Template, centres: Array, contrast: Array, likely: Array) -> Array:
    """Return how far each match's log contrast lies below a third of a likely neighbour's.

    A faint match among high-contrast objects is probably a stain, but not if all are faint. A
    neighbour's contrast is capped at the examples'.
    """
    cells = tuple((centres.clip(0) / (CELL * template.equivalent_size)).astype(int).T)
    strongest = np.full([axis.max(initial=0) + 1 for axis in cells], -np.inf)
    np.maximum.at(strongest, cells, np.where(likely, contrast.clip(max=0), -np.inf))
    return np.asarray((ndimage.maximum_filter(strongest, CELLS)[cells] - contrast - 1).clip(0))


def crowding(centres: Array, sizes: Array, verdicts: Array) -> Array:
    """Return how closely the network's other objects press on each match, which then fits worse."""
    likely = np.flatnonzero(verdicts > -1)
    if not len(likely):
        return np.zeros(len(centres), np.float32)
    gaps, nearest = KDTree(centres[likely]).query(centres, range(1, min(len(likely), 12) + 1))
    others = likely[nearest]
    gaps /= (sizes[:, None] + sizes[others]) / 2
    pressing = expit(verdicts[others]) * (gaps > 0.5) * (1.5 - gaps).clip(0, 0.7)
    return np.asarray(pressing.sum(1), np.float32)
