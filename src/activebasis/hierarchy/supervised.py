"""From a user's examples to a hierarchy of movable parts, with one object for each kind."""

import math
from collections.abc import Sequence

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.hierarchy.model import MOST_ZOOM, Composite, Hierarchy, check_settings, colour_of
from activebasis.hierarchy.movable import movable_parts
from activebasis.hierarchy.part import stroke
from activebasis.hierarchy.top_down import PEERS
from activebasis.hierarchy.view import Scanner, View, poses_of
from activebasis.learning.examples.example import Example, shown_in
from activebasis.parallel import each
from activebasis.reading.pages import one_page
from activebasis.search.controls import scales_between
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.strokes.scene import Scene

LONGEST = 0.65
"""An example's longest side, as a share of the diagonal: a box is looser than a `size`."""
ROOM = 10
"""Cells kept around a box, for the parts at its edge to move in."""


def learn_from_examples(examples: Sequence[Example], settings: Settings) -> Hierarchy:
    """Return a model of each kind's examples, whose boxes are taken to align them roughly."""
    check_settings(settings)
    plain = all(example.mask is None and not example.negative for example in examples)
    require(plain, "a hierarchy takes no masks and no negative examples")
    kinds: dict[str, list[Example]] = {}
    for example in examples:
        kinds.setdefault(example.kind or "shape-0", []).append(example)
    templates = tuple(_template(kind, own, settings) for kind, own in kinds.items())
    parts = tuple(part for template in templates for part in template.root.children)
    layers = ((stroke(2 * settings.strokes.orientations),), parts)
    return Hierarchy.of(templates, layers, settings)


def _template(kind: str, examples: Sequence[Example], settings: Settings) -> Composite:
    views, sides, zooms = zip(*each(lambda one: _cut(one, settings), examples), strict=True)
    width, height = np.median(sides, axis=0)
    root = movable_parts(views, (width / 2, height / 2), settings)
    if root is None:
        raise InputError(f"the examples of {kind} share no edges; are their boxes aligned?")
    scanner = Scanner(root, poses_of(root.turns, (0, 0)))
    threshold = PEERS * float(np.median([scanner.best(view)[0].max() for view in views]))
    zoom, scales = float(np.median(zooms)), settings.search.scales
    scales = scales_between(min(scales) * zoom / max(zooms), max(scales) * zoom / min(zooms))
    return Composite.of(root, settings, zoom=zoom, scales=scales, threshold=threshold, kind=kind)


def _cut(example: Example, settings: Settings) -> tuple[View, Array, float]:
    """Return the square view around an example, its box's sides in cells, and its zoom."""
    page, hierarchy = one_page(example.image), settings.hierarchy
    pixels = page.read()
    box = shown_in(example, pixels, str(page))
    centre, sides = np.array([box.x, box.y]), np.array([box.width, box.height])
    zoom = LONGEST * hierarchy.diagonal / sides.max()
    require(zoom <= MOST_ZOOM, f"{page}: the example is too small to have parts")
    left, top = np.maximum(centre - sides.max(), 0).astype(int)
    right, bottom = (centre + sides.max() + 1).astype(int)
    scene = Scene.of(pixels[top:bottom, left:right], settings.strokes, colour_of(settings))
    level = scene.level(zoom)
    x, y = level.place(centre[:1] - left, centre[1:] - top).T / hierarchy.cell
    radius = math.ceil(LONGEST * hierarchy.diagonal / hierarchy.cell / 2) + ROOM
    leaf = stroke(2 * settings.strokes.orientations)
    (strokes,) = View.of(level, hierarchy.cell).crops([leaf], Matches.at(x, y), radius)
    return View(strokes), sides * zoom / hierarchy.cell, float(zoom)
