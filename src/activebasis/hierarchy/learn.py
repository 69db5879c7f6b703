"""The way in to learning a hierarchy: parts bottom-up, then objects top-down."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.hierarchy.bottom_up import Layers, learn_layers
from activebasis.hierarchy.compose import strengths_of
from activebasis.hierarchy.hinges import with_limbs
from activebasis.hierarchy.model import MOST_ZOOM, Composite, Hierarchy, check_settings, colour_of
from activebasis.hierarchy.overlap import stroke_reach
from activebasis.hierarchy.part import Part
from activebasis.hierarchy.supervised import learn_from_examples
from activebasis.hierarchy.top_down import PEERS, ObjectLearner, chance_strokes, window_radius
from activebasis.hierarchy.view import View
from activebasis.learning.examples.example import Example
from activebasis.learning.greedy import grow
from activebasis.reading.pages import Page
from activebasis.search.controls import scales_between
from activebasis.settings import Settings
from activebasis.strokes.scene import Scene

MOST_PAGES = 30
"""As many as a part takes crops from."""
MOST_CELLS = 250_000
"""Of all the views that are learned from: the maps of 50 parts then take 1 GB."""
MOST_OBJECTS = 4
MINOR = 0.25
"""A further object must gain this share of the first one's gain; leftovers gain less."""


def learn_hierarchy(
    pages: Sequence[Page],
    *,
    size: float | None = None,
    templates: int | None = None,
    examples: Sequence[Example] = (),
    settings: Settings,
    seed: int = 0,
) -> Hierarchy:
    """Return the parts and the objects that recur in some pages; no objects, if none does.

    Without a size, each page is taken to show one object, and is resized to the same diagonal.
    With examples, the pages are not used.
    """
    rng = np.random.default_rng(seed)
    if examples:
        return learn_from_examples(examples, settings)
    views, zooms = sample_views(pages, size, settings, rng)
    layers = learn_layers(views, settings, rng)
    zoom = float(np.median(zooms))
    scales = settings.search.scales
    spread = min(scales) * zoom / zooms.max(), max(scales) * zoom / zooms.min()
    template = partial(Composite.of, settings=settings, zoom=zoom, scales=scales_between(*spread))
    objects = learn_objects(views, layers, templates, settings)
    composites = [
        template(root, threshold=threshold, kind=f"shape-{number}")
        for number, (root, threshold) in enumerate(objects)
    ]
    return Hierarchy.of(composites, layers, settings)


def learn_objects(
    views: Sequence[View], layers: Layers, count: int | None, settings: Settings
) -> list[tuple[Part, float]]:
    """Complete one object after another, where no earlier one lies; each with its threshold."""
    learner = ObjectLearner(views, layers, settings, [np.zeros(v.strokes.shape[1:]) for v in views])
    rounds = [settings.hierarchy.rivals, 2] + [1] * settings.learning.iterations
    objects: list[tuple[Part, float]] = []
    while len(objects) < (count or MOST_OBJECTS):
        bodies = grow(learner.seeds, learner.improve, rounds, limit=1)
        if not bodies or len(bodies[0].strokes) < chance_strokes(settings):
            break
        if not objects and not count:
            learner.least = MINOR * learner.merit(bodies[0])
        whole = with_limbs(bodies[0], learner) or learner.completed(bodies[0])
        threshold = PEERS * float(np.median(strengths_of(learner.instances(whole))))
        objects.append((whole, threshold))
        learner.take(whole, threshold)
    return objects


def sample_views(
    pages: Sequence[Page], size: float | None, settings: Settings, rng: np.random.Generator
) -> tuple[list[View], Array]:
    """Return the tiles of as many random pages as there is room for, and the pages' zooms."""
    check_settings(settings)
    views: list[View] = []
    zooms, cells = [], 0
    for index in rng.permutation(len(pages))[:MOST_PAGES]:
        whole, zoom = view_of(pages[index], size, settings)
        # Frames and the filters' padding draw lines along the border of many a picture.
        rim = math.ceil(stroke_reach(settings) / 2)
        inner = whole.strokes[:, rim:-rim, rim:-rim]
        if inner.size:
            whole = View(np.pad(inner, ((0, 0), (rim, rim), (rim, rim))))
        tiles = list(whole.tiles(window_radius(settings)))
        zooms.append(zoom)
        for tile in (tiles[i] for i in rng.permutation(len(tiles))):
            views.append(tile)
            cells += tile.strokes[0].size
            if cells > MOST_CELLS:
                return views, np.array(zooms)
    return views, np.array(zooms)


def view_of(page: Page, size: float | None, settings: Settings) -> tuple[View, float]:
    """Return an image's view at the working size, and the zoom that this takes."""
    pixels = page.read()
    zoom = settings.hierarchy.diagonal / (2 * size if size else float(np.hypot(*pixels.shape[:2])))
    require(zoom <= MOST_ZOOM, f"{page}: the image, or its objects, are too small to have parts")
    level = Scene.of(pixels, settings.strokes, colour_of(settings)).level(zoom)
    return View.of(level, settings.hierarchy.cell), zoom
