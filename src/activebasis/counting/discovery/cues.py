"""What tells a kind of object from a part, a pair, a gap or a texture."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from activebasis.appearance.head import Cues
from activebasis.appearance.network import on_crops
from activebasis.arrays import Array
from activebasis.counting.discovery.framing import Outline
from activebasis.learning.fitting import PageMatches, alone, appearance_of, compared
from activebasis.learning.patches import best_of_each, upright_crops
from activebasis.learning.training_set import TrainingSet
from activebasis.maps.layer import pose_matrices
from activebasis.search.candidates import Candidates
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.patch import Patch
from activebasis.templates.template import ROUND, Template

OF_MATCHES = (
    *("support", "elongation", "roughness", "typical misfit", "typical strokes", "misfit"),
    *("strokes", "strokes missing", "left", "stretch", "visible", "core misfit"),
    *("edges", "core hue"),
)
"""Cues whose means over the sure matches are taken."""
SLIDE = 0.6
"""A match is slid by this share of its length, to see whether it is a stretch of a line."""


def kind_cues(
    training: TrainingSet,
    template: Template,
    found: Sequence[Candidates],
    outline: Outline,
    outlines: PageMatches,
) -> Cues:
    """Return one row of cues for a template, its matches, and the closed outlines of the pages."""
    shown = [(own, lines) for own, lines in zip(found, outlines, strict=True) if len(own)]
    if not shown:
        return {}
    matches = Matches.join([own.matches for own, _ in shown])
    sure, patch = matches.score**2 + 1e-9, appearance_of(template).patch

    def mean(columns: Sequence[Array]) -> float:
        return float(np.average(np.concatenate(columns), weights=sure))

    row = {n: mean([own.cues.get(n, np.zeros(len(own))) for own, _ in shown]) for n in OF_MATCHES}
    around = [_outlines_around(own.matches, template, lines) for own, lines in shown]
    for column, name in enumerate(("own outline", "outlines within", "outline without")):
        row[name] = mean([table[column] for table in around])
    area = matches.score @ (matches.scale * template.equivalent_size) ** 2
    best = best_of_each([own.matches for own in found], 8)
    along = pose_matrices(template.tilt)[0] @ (SLIDE * template.width, 0)
    slid = [compared(training, patch, [own.moved(way * along) for own in best]) for way in (1, -1)]
    tones = np.median(
        training.map(partial(_tones, patch=patch, core=appearance_of(template).core)), 0
    )
    row |= dict(zip(("core from page", "rim from page", "contrast to page"), tones, strict=True))
    row |= _network_cues(training, template, best)
    row |= {
        "round": template.symmetry == ROUND,
        "smallness": 10 / template.equivalent_size,
        "above noise": math.log(patch.contrast / (training.noise + 0.01) + 0.01),
        "crowding": mean([_crowding(own.matches, template) for own, _ in shown]),
        "expected": math.log(matches.score.sum() + 0.1),
        "certainty": sure.sum() / (matches.score.sum() + 0.1),
        "coverage": math.log(area / sum(map(math.prod, training.shapes)) + 1e-4),
        "size spread": math.sqrt(
            np.cov(np.log(np.r_[matches.scale, 1]), aweights=np.r_[sure, 1], bias=True)
        ),
        "contrast": math.log(patch.contrast + 0.003),
        "edge contrast": math.log(outline.line.slope),
        "edge sharpness": math.log(outline.line.slope / (patch.contrast + 0.003)),
        "fill": outline.line.fill,
        "parts": outline.parts,
        "aperture": np.median(np.maximum(slid[0].correlation, slid[1].correlation)),
    }
    return {name: np.array([value], np.float32) for name, value in row.items()}


def _network_cues(training: TrainingSet, template: Template, best: PageMatches) -> dict[str, float]:
    """Return what the network, shown some of the best matches, makes of each one's own crop."""
    crops = upright_crops(training, alone(training, template), best)
    crops = tuple(crop for crop in crops if crop.codes.shape == crops[0].codes.shape)
    heat, misfit, offset = np.median(on_crops(crops[::2], crops[-1::-2]), axis=0)
    return {"heat": heat, "box misfit": misfit, "off centre": offset}


def _crowding(matches: Matches, template: Template) -> Array:
    """Return the probability of each match's nearest neighbour, the less the farther off it is."""
    gaps, nearest = KDTree(matches.centres).query(matches.centres, [2])
    near = np.exp(-((gaps[:, 0] / (1.2 * template.equivalent_size * matches.scale)) ** 2))
    return np.asarray(near * np.r_[matches.score, 0][nearest[:, 0]])


def _outlines_around(matches: Matches, template: Template, lines: Matches) -> Array:
    """Return (3, match): if an outline fits it, the share smaller ones fill, if one holds it."""
    if not len(lines):
        return np.zeros((3, len(matches)))
    gaps, near = KDTree(lines.centres).query(matches.centres, np.arange(1, min(len(lines), 8) + 1))
    size = matches.scale[:, None] * template.equivalent_size
    ratio = lines.scale[near] / size
    own = (gaps < 0.3 * size) & (np.abs(np.log(ratio)) < 0.35)
    # Only an outline that is about as clear as the match's own makes it a group or a part.
    clear = lines.score[near] > 0.7 * (own * lines.score[near]).max(1, keepdims=True)
    within = (
        clear
        & (ratio < 0.8)
        & (gaps > 0.15 * size)
        & (gaps < 0.4 * size * template.size / template.equivalent_size)
    )
    without = clear & (ratio > 1.3) & (gaps < 0.4 * lines.scale[near])
    return np.array([own.any(1), np.minimum((within * ratio**2).sum(1), 1), without.any(1)], float)


def _tones(scene: Scene, patch: Patch, core: Array) -> Array:
    """Return how rare a patch's core and rim colours are on a page, and its relative contrast."""
    octave = scene.octave(0)[..., : len(patch.values)]
    step = 1 + min(octave.shape[:2]) // 60
    colours = octave[::step, ::step].reshape(-1, octave.shape[2])
    samples = patch.samples[: colours.shape[1]]
    gaps = [
        np.linalg.norm(colours - samples[:, own].mean(1), axis=1)
        for own in (core, ~core | core.all())
    ]
    rarity = [-np.log(np.mean(own < patch.contrast / 2) + 0.003) for own in gaps]
    return np.array([*rarity, np.log(patch.contrast / (np.sqrt(colours.var(0).sum()) + 0.003))])
