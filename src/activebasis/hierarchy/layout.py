"""How a flat dictionary's templates lie together, which Hong et al. leave open (§5.1).

The templates become the first layer of a hierarchy, and Algorithm 3 composes the second.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.bottom_up import LayerLearner
from activebasis.hierarchy.learn import hierarchy_of
from activebasis.hierarchy.model import Hierarchy
from activebasis.hierarchy.objects import aligned_by
from activebasis.hierarchy.part import Part, stroke
from activebasis.hierarchy.sample import sample_images
from activebasis.hierarchy.top_down import ObjectLearner
from activebasis.presets import layout_over
from activebasis.reading.pages import Page
from activebasis.settings import Settings
from activebasis.templates.sketch import Sketch
from activebasis.templates.template import Dictionary

NEIGHBOURHOOD = 2.0
"""Sides of a template within which its neighbours are sought: a grid's eight, with some room."""
MOST_CHILDREN = 9


def learn_layout(pages: Sequence[Page], flat: Dictionary, seed: int) -> Hierarchy:
    """Return the largest groups of templates that recur. The templates must be of one size."""
    settings, rng = layout_over(flat.settings), np.random.default_rng(seed)
    leaf, hierarchy = stroke(2 * settings.strokes.orientations), settings.hierarchy
    if not flat.templates:
        return Hierarchy.of((), ((leaf,),), settings)
    first = flat.templates[0]
    parts = tuple(_as_part(template.strokes, leaf, settings) for template in flat.templates)
    sample = sample_images(pages, hierarchy.diagonal / first.zoom / 2, settings, rng)
    radius = math.ceil(NEIGHBOURHOOD * first.size * first.zoom / hierarchy.cell)
    for children in range(MOST_CHILDREN, 1, -1):
        own = replace(settings, hierarchy=replace(hierarchy, children=children))
        if groups := _GroupLearner(sample.images, parts, own, rng, radius).learn():
            layers = (leaf,), parts, groups
            learner = ObjectLearner.of(sample.images, layers, own)
            objects = (aligned_by(learner, group) for group in groups)
            return hierarchy_of(sample, layers, objects, own.search.scales, own)
    return Hierarchy.of((), ((leaf,), parts), settings)


class _GroupLearner(LayerLearner):
    def spacing(self, part: Part) -> float:
        """Return a group's own reach. A small group may recur within one window."""
        return part.reach

    def claimed(self, frozen: Sequence[Part]) -> list[Array]:
        """Let a group claim its whole window, or the next would be the same one, off its centre."""
        window = (self.window > 0).astype(np.uint8)
        return [cv2.dilate(own, window) for own in super().claimed(frozen)]


def _as_part(strokes: Sketch, leaf: Part, settings: Settings) -> Part:
    hierarchy = settings.hierarchy
    in_cells = replace(strokes, dy=strokes.dy / hierarchy.cell, dx=strokes.dx / hierarchy.cell)
    return Part((leaf,), in_cells, leaf.turns, hierarchy.shift)
