"""Exact templates: each example is kept as it is."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, InputWarning, require
from activebasis.exact.drawing import silhouette
from activebasis.exact.method import Exact
from activebasis.exact.pattern import WHITE, Pattern, Rigid, threshold_for
from activebasis.exact.planes import GrayScene
from activebasis.learning.colour import choose_colour
from activebasis.learning.example import UNNAMED, Example, Shown, shown_in
from activebasis.reading.pages import one_page
from activebasis.search.controls import scales_between
from activebasis.settings import SearchSettings, Settings
from activebasis.strokes.gabor import stroke_layer
from activebasis.strokes.scene import GRAY, Colour, Scene
from activebasis.templates.sketch import Sketch

SCALES = (0.8, 1.25)
"""Searched unless others are asked for."""
LARGEST = 600
"""Pixels on a pattern's side. A larger example is halved, and the tolerance doubles with that."""
SOFTEST, SMALLEST = 2.5, 24
"""An example is also halved while its edges' blur is over so many pixels, down to this side."""
ONE_WAY = 0.01
"""Edges with less of their length across the rest are one straight line, or several parallel."""
MARGIN = 0.1
"""The margin around a box, over its size, so that edges blur in reduced views as in an image."""
SLACK = 1.0
"""Pixels outside its box at which an edge still belongs to an example."""
GRAY_ENOUGH = 0.5
"""Gray, which is the quickest to search, is used if it has this share of the best contrast."""
SKETCH_SIDE, STROKE_GAP, MOST_STROKES = 100.0, 5.0, 150
"""In working pixels. The strokes are only drawn; the search does not use them."""


def learn_exact(examples: Sequence[Example], settings: Settings) -> Exact:
    """Return a template for each example; for a line drawing, a second one of the solid part."""
    pages = [one_page(example.image) for example in examples]
    images = [page.read() for page in pages]
    shown = [shown_in(*one) for one in zip(examples, images, map(str, pages), strict=True)]
    wanted = [one for one in shown if not one.example.negative]
    require(wanted, "every example is negative; at least one must show what to find")
    colour = _colour(settings, [one.pixels for one in wanted])
    patterns = {
        one: _patterns(one, pixels, settings, colour)
        for one, pixels in zip(shown, images, strict=True)
    }
    templates = []
    for one in wanted:
        kind = one.example.kind or UNNAMED
        refused = [s for s in shown if s.example.negative and s.example.kind in (None, kind)]
        negatives = tuple(pattern for other in refused for pattern in patterns[other])
        own = (_template(one, pattern, settings) for pattern in patterns[one])
        templates += [replace(template, kind=kind, negatives=negatives) for template in own]
    return Exact(tuple(templates), settings, colour)


def _colour(settings: Settings, pictures: Sequence[Array]) -> Colour:
    best = choose_colour(settings, pictures)
    coloured = [np.nan_to_num(p.astype(float)) for p in pictures if p.ndim == 3]
    plain = all(np.std(p @ GRAY) >= GRAY_ENOUGH * np.std(p @ best) for p in coloured)
    return GRAY if plain and settings.channel == "auto" else best


def _patterns(one: Shown, pixels: Array, settings: Settings, colour: Colour) -> list[Pattern]:
    """Return an example's pattern and, if it is a line drawing, that of its silhouette."""
    scene = Scene.of(pixels, settings.strokes, colour)
    pattern = _sharp_pattern(one, scene)
    if pattern.edges.crosswise < ONE_WAY:
        doubt = "the example's edges all run one way, so they do not fix its position"
        warnings.warn(f"{one.name}: {doubt}", InputWarning, stacklevel=2)
    solid = silhouette(pattern.picture / WHITE, pattern.mask > 0)
    if solid is None:
        return [pattern]
    return [pattern, replace(pattern, picture=_codes(solid), drawn=True)]


def _sharp_pattern(one: Shown, scene: Scene) -> Pattern:
    """Return the finest pattern whose edges are sharp. Noise moves soft ones out of tolerance."""
    finest = max(math.ceil(math.log2(max(one.width, one.height) / LARGEST)), 0)
    coarsest = max(math.floor(math.log2(math.sqrt(one.width * one.height) / SMALLEST)), finest)
    best, refusal = None, None
    for depth in range(finest, coarsest + 1):
        try:
            best = _pattern(one, scene, depth)
        except InputError as error:
            refusal = error
        if best and best.edges.softness <= SOFTEST:
            break
    if best is None:
        raise InputError(f"{one.name}: {refusal}")
    return best


def _pattern(one: Shown, scene: Scene, depth: int) -> Pattern:
    """Return an example with its margin, halved `depth` times."""
    sides, centre = np.array([one.width, one.height]), np.array([one.x, one.y])
    zoom, reach = 0.5**depth, sides / 2 + MARGIN * math.sqrt(sides.prod()) + 4 * 2**depth
    left, top = np.maximum(centre - reach, 0).astype(int).tolist()
    right, bottom = np.ceil(centre + reach + 1).astype(int).tolist()
    window = replace(scene, pixels=scene.pixels[top:bottom, left:right])
    plane = GrayScene.mixed(window).plane(zoom)[0]
    x, y = ((centre - (left, top)) * zoom).tolist()
    points = (np.indices(plane.shape)[::-1].reshape(2, -1).T - (x, y)) / zoom
    mask = (np.abs(points) <= sides / 2 + SLACK).all(1) & (one.weights(points) > 0)
    span = max(float(np.ptp(plane)), 1e-9)
    picture, noise = _codes((plane - plane.min()) / span), min(scene.tones.noise * zoom / span, 1.0)
    return Pattern(picture, mask.reshape(plane.shape).astype(np.int64), (x, y), zoom, noise)


def _codes(picture: Array) -> Array:
    return np.asarray(np.rint(picture * WHITE), np.int64)


def _template(one: Shown, pattern: Pattern, settings: Settings) -> Rigid:
    zoom = min(SKETCH_SIDE / max(one.width, one.height), 1.0)
    edges = pattern.edges[np.argsort(-pattern.edges.gradient, kind="stable")]
    points = edges.points * (zoom / pattern.zoom)
    # Each stroke is as far as can be from the earlier ones, so that any number of them is spread.
    rows: list[int] = []
    gaps = np.full(len(points), np.inf)
    while len(rows) < MOST_STROKES and gaps.max() > STROKE_GAP / 2:
        rows.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.hypot(*(points - points[rows[-1]]).T))
    layer, (u, v), (dx, dy) = stroke_layer(settings.strokes), edges.normals[rows].T, points[rows].T
    channel = np.rint(np.degrees(np.arctan2(u, v)) * layer.turns / layer.period) % layer.turns
    strokes = Sketch(channel.astype(np.int64), dy, dx, np.ones(len(rows)), np.zeros(len(rows)))
    asked = settings.search.scales != SearchSettings().scales
    scales = settings.search.scales if asked else scales_between(*SCALES)
    threshold = threshold_for(pattern)
    return Rigid(strokes, zoom, one.width, one.height, scales, threshold, pattern=pattern)
