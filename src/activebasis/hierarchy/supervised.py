"""From a user's examples to a hierarchy of movable parts, with one object for each kind."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.hierarchy.alignment import Alignment, whitened_around
from activebasis.hierarchy.model import (
    MOST_ZOOM,
    Composite,
    Hierarchy,
    check_settings,
    colour_of,
    usual_zoom,
    with_crops,
)
from activebasis.hierarchy.movable import movable_parts
from activebasis.hierarchy.part import stroke
from activebasis.hierarchy.patches import Patches
from activebasis.hierarchy.response_maps import ResponseMaps, poses_of
from activebasis.hierarchy.whitened import WhitenedTemplate
from activebasis.learning.example import Example, Shown, by_kind, negatives_of, place_examples
from activebasis.learning.training_set import TrainingSet
from activebasis.parallel import each_thread
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.strokes.scene import Scene
from activebasis.templates.patch import grid_points

LONGEST = 0.65
"""An example's longest side, as a share of the diagonal: a box is looser than a `size`."""
ROOM = 10
"""Cells kept around a box, for the parts at its edge to move in."""
SLACK, NEGATIVE_SCALES, NEGATIVE_POSES = 3, np.geomspace(0.8, 1.25, 9).tolist(), 16
"""Cells and factors by which a negative's box may be off, and how many of its poses are kept."""


def learn_from_examples(examples: Sequence[Example], settings: Settings) -> Hierarchy:
    """Return a model of each kind's examples, whose boxes are taken to align them roughly."""
    check_settings(settings)
    pages, shown = place_examples(examples, [])
    training = TrainingSet(pages, settings, colour_of(settings))
    templates = [
        replace(_template(training, kind, own, negatives_of(kind, shown)), kind=kind)
        for kind, own in by_kind(shown).items()
    ]
    parts = tuple(part for template in templates for part in template.root.children)
    layers = ((stroke(2 * settings.strokes.orientations),), parts)
    return Hierarchy.of(templates, layers, settings)


def _template(
    training: TrainingSet, kind: str, shown: Sequence[Shown], negatives: Sequence[Shown]
) -> Composite:
    settings, sides = training.settings, np.array([(one.width, one.height) for one in shown])
    zooms, cell = np.array([_zoom(one, settings) for one in shown]), settings.hierarchy.cell
    smallest = shown[int(zooms.argmax())].name
    require(zooms.max() <= MOST_ZOOM, f"{smallest}: the example is too small to have parts")
    images = each_thread(partial(_cut, training), shown)
    masked = [_masked(image, one, settings) for image, one in zip(images, shown, strict=True)]
    width, height = np.median(sides * zooms[:, None], axis=0) / cell
    root = movable_parts(masked, (width / 2, height / 2), settings)
    if root is None:
        raise InputError(f"the examples of {kind} share no edges; are their boxes aligned?")
    # The whitened template keeps the points that most of the masks do.
    whitened = whitened_around(root)
    kept = np.mean([one.weights(whitened.points * cell / _zoom(one, settings)) for one in shown], 0)
    kept = (kept >= kept.max() / 2).reshape(whitened.values.shape[1:])
    whitened = replace(whitened, values=whitened.values * kept)
    middle = Matches.at(*[[images[0].strokes.shape[1] // 2]] * 2)
    verifier = Alignment.of(whitened, Patches(images, [middle] * len(images))).verifier(root)
    refused = (crop for one in negatives for crop in _crops_of(training, one, verifier.whitened))
    verifier = replace(verifier, negatives=tuple(refused))
    zoom, scales = usual_zoom(zooms, settings.search.scales)
    page, x, y = np.array([(one.page, one.x, one.y) for one in shown]).T
    boxes = Matches.at(x, y, scale=zoom / zooms)
    placed = [boxes[page == number] for number in range(len(training))]
    bare = Composite.of(root, verifier, settings, zoom=zoom, scales=scales)
    return with_crops(training, bare, placed)


def _crops_of(training: TrainingSet, one: Shown, whitened: WhitenedTemplate) -> Array:
    """Return a whitened template's crops of a negative example, in the poses where it fits best."""
    image = _cut(training, one)
    maps, poses = whitened.maps(image), poses_of(len(image.strokes), scales=NEGATIVE_SCALES)
    steps = len(maps[0]) // 2 + np.arange(-SLACK, SLACK + 1, 1.0)
    tried = [replace(poses, x=poses.x + x, y=poses.y + y) for x, y in product(steps, steps)]
    fits = np.array([whitened.correlations(maps, own) for own in tried])
    # Each pose is kept at its best place only.
    best = np.argsort(-fits.max(0), kind="stable")[:NEGATIVE_POSES]
    poses = Matches.join([tried[fits[:, row].argmax()][row : row + 1] for row in best])
    return whitened.crops(maps, poses).astype(float).round(3)


def _zoom(one: Shown, settings: Settings) -> float:
    return LONGEST * settings.hierarchy.diagonal / max(one.width, one.height)


def _cut(training: TrainingSet, one: Shown) -> ResponseMaps:
    """Return the response maps of a square around an example."""
    pixels, settings = training.images[one.page].page.read(), training.settings
    centre, side = np.array([one.x, one.y]), max(one.width, one.height)
    hierarchy, zoom = settings.hierarchy, _zoom(one, settings)
    left, top = np.maximum(centre - side, 0).astype(int)
    right, bottom = (centre + side + 1).astype(int)
    level = Scene.of(pixels[top:bottom, left:right], settings.strokes, training.colour).level(zoom)
    x, y = level.place(centre[:1] - left, centre[1:] - top).T / hierarchy.cell
    radius = math.ceil(LONGEST * hierarchy.diagonal / hierarchy.cell / 2) + ROOM
    leaf = stroke(2 * settings.strokes.orientations)
    (strokes,) = ResponseMaps.of(level, hierarchy.cell).crops([leaf], Matches.at(x, y), radius)
    return ResponseMaps(strokes)


def _masked(image: ResponseMaps, one: Shown, settings: Settings) -> ResponseMaps:
    """Return an example's response maps without the strokes that its mask excludes."""
    _, rows, columns = image.strokes.shape
    points = grid_points((rows, columns), settings.hierarchy.cell / _zoom(one, settings))
    return ResponseMaps(image.strokes * (one.weights(points).reshape(rows, columns) > 0))
