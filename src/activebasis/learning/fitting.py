"""A template's strokes and appearance, from the patches that it covers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.patches import crops_by_template
from activebasis.learning.symmetry import symmetry_of
from activebasis.learning.training_set import TrainingSet
from activebasis.search.correlation import Comparison, compare, warp
from activebasis.search.matches import Matches
from activebasis.templates.patch import (
    Appearance,
    Patch,
    grid_points,
    ring_points,
    standardised,
)
from activebasis.templates.sketch import Sketch
from activebasis.templates.strokes import sketch_strokes
from activebasis.templates.template import Dictionary, Template

PageMatches = Sequence[Matches]
"""Matches for each page of a training set."""
Mask = Callable[[Array], Array]
"""Returns how much some points (x, y) of a template matter, from 0 to 1."""

WORKING_SIZE, SIZE_GROWTH = 26.0, 0.4
"""Objects are resized towards WORKING_SIZE pixels: their working size grows only as their own size
to the power SIZE_GROWTH."""
NOISY = 0.05
"""Pages with more noise than this share of their range are shrunk further, to average it out."""
RESOLUTION = 12
"""A patch's pixels across the object's size: enough for its layout, too few for its texture."""
DETAIL = 56
"""The most pixels across the object in the detail patch, which refines a rigid part's pose."""
STROKE_MARGIN, PATCH_MARGIN = 0.25, 0.5
"""How far beyond the object's ellipse strokes may lie, and a patch reaches, in mean radii."""
LEAST_STROKES = 12
"""Strokes kept whatever their gain, since fewer cannot surround an object."""
OUTLYING = 30.0
"""The cap on standardised values. A match on flat background has almost no contrast to divide
by."""


def blank_template(
    training: TrainingSet, width: float, height: float, tilt: float = 0.0
) -> Template:
    """Return a template that has an extent, but no shape yet."""
    size, window = math.sqrt(width * height), training.settings.learning.window
    zoom = window / max(width, height) if window else (WORKING_SIZE / size) ** (1 - SIZE_GROWTH)
    if not window and training.noise > NOISY:
        zoom /= min(training.noise / NOISY, 2)
    rung = 2 ** (round(2 * math.log2(zoom)) / 2)
    return Template(Sketch.blank(), rung, width, height, training.settings.search.scales, tilt=tilt)


def alone(training: TrainingSet, template: Template) -> Dictionary:
    """Return the dictionary of one template."""
    return Dictionary((template,), training.settings, training.colour, tones=training.tones)


def fit_template(
    training: TrainingSet, template: Template, placed: PageMatches, mask: Mask | None = None
) -> Template:
    """Return the template with the strokes that some matches share, and their mean patch."""
    side = int(template.size * template.zoom * 1.4) | 1
    points = grid_points((side, side), 1 / template.zoom)
    allowed = (template.beyond(points) < STROKE_MARGIN) * (mask(points) if mask else 1)
    [crops] = crops_by_template(training, alone(training, template), placed, side).values()
    strokes = sketch_strokes(
        crops, training.settings, allowed.reshape(side, side), least=LEAST_STROKES
    )
    appearance = mean_appearance(training, template, placed, mask)
    return replace(template, strokes=strokes or template.strokes, appearance=appearance)


def mean_appearance(
    training: TrainingSet, template: Template, placed: PageMatches, mask: Mask | None = None
) -> Appearance:
    """Return a template's appearance with the mean patch of some matches."""
    patch = mean_patch(training, template, placed, RESOLUTION, mask)
    depth = -template.beyond(patch.points)
    core = depth >= 0.15 * depth.max()
    return Appearance(patch, core, template.appearance.trust if template.appearance else 1.0)


def mean_patch(
    training: TrainingSet,
    template: Template,
    placed: PageMatches,
    resolution: float,
    mask: Mask | None = None,
) -> Patch:
    """Return the mean of some matches' patches, each scaled to the same contrast."""
    spacing = max(template.equivalent_size / resolution, template.size / 200)
    side = int((template.size + PATCH_MARGIN * template.equivalent_size) / spacing + 3) | 1
    points = grid_points((side, side), spacing)
    values, inside = patches_of(training, placed, points, spacing)
    weights = window_of(template, points, inside, mask)
    unit, means, contrasts = standardised(values, inside * weights)
    unit = unit.clip(-OUTLYING, OUTLYING)
    mean = np.average(unit, 0, np.broadcast_to(inside[:, None] + 1e-6, unit.shape))
    mean = (mean * contrasts.mean() + means.mean(0)).reshape(-1, side, side)
    return Patch(mean.round(5), weights.reshape(side, side).round(2), spacing)


def window_of(template: Template, points: Array, inside: Array, mask: Mask | None) -> Array:
    """Return the weight of each point. `inside` is (match, point): which lie in their images."""
    weights = np.clip(1.5 * (1 - template.beyond(points) / PATCH_MARGIN), 0, 1)
    window: Array = weights * inside.max(0)
    if mask is None:
        return window
    # A sample near the mask's edge is blurred with what lies beyond it.
    offsets = ring_points(np.array([template.equivalent_size / RESOLUTION]), 8)
    kept = window * mask(points)
    clear = kept * np.min([mask(points + offset) for offset in offsets], axis=0)
    return np.asarray(clear if clear.sum() > kept.sum() / 4 else kept)


def detail_of(
    training: TrainingSet, template: Template, placed: PageMatches, mask: Mask | None
) -> Patch:
    """Return the examples' detail patch: finer and gray, for refining the poses of copies."""
    detail = mean_patch(training, template, placed, min(DETAIL, template.equivalent_size), mask)
    return replace(detail, values=detail.values[:1])


def symmetry_among(
    training: TrainingSet, template: Template, placed: PageMatches, mask: Mask | None
) -> int:
    """Return the rotational symmetry of some matches' mean patch."""
    scatter = 1 - compared(training, appearance_of(template).patch, placed).correlation.mean()
    resolution = min(2 * RESOLUTION, template.equivalent_size)
    return symmetry_of(mean_patch(training, template, placed, resolution, mask), scatter)


def patches_of(
    training: TrainingSet, placed: PageMatches, points: Array, spacing: float
) -> tuple[Array, Array]:
    """Return `warp` for the matches of all pages."""
    seen = training.gather(
        partial(warp, points=points, spacing=spacing, channels=training.channels), placed
    )
    return np.concatenate([values for values, _ in seen]), np.concatenate([i for _, i in seen])


def compared(training: TrainingSet, patch: Patch, placed: PageMatches) -> Comparison:
    """Compare the matches of all pages with a patch."""
    return compare(*patches_of(training, placed, patch.points, patch.spacing), patch)


def appearance_of(template: Template) -> Appearance:
    """Return the appearance of a template that has been fitted."""
    assert template.appearance is not None
    return template.appearance
