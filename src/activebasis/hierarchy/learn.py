"""Learning a hierarchy: parts bottom-up, then objects top-down."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from activebasis.errors import require
from activebasis.hierarchy.bottom_up import Layers, learn_layers
from activebasis.hierarchy.model import (
    MOST_ZOOM,
    Composite,
    Hierarchy,
    colour_of,
    usual_zoom,
    with_crops,
)
from activebasis.hierarchy.objects import Learned, learn_objects
from activebasis.hierarchy.sample import Sample, sample_images
from activebasis.hierarchy.supervised import learn_from_examples
from activebasis.learning.example import Example
from activebasis.learning.training_set import TrainingSet
from activebasis.presets import OBJECTS
from activebasis.reading.pages import Page
from activebasis.settings import Settings

SMALLEST = 0.55
"""The least scale searched, unless others are asked for: not every object fills its picture."""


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
    sample = sample_images(pages, size, settings, rng)
    zooms, scales = sample.zooms, settings.search.scales
    small = "the image, or its objects, are too small to have parts"
    require(zooms.max() <= MOST_ZOOM, f"{sample.pages[zooms.argmax()]}: {small}")
    layers = learn_layers(sample.images, settings, rng)
    objects = learn_objects(sample.images, layers, templates, settings, whole=not size)
    if not size and scales == OBJECTS.search.scales:
        scales += (SMALLEST,)
    return hierarchy_of(sample, layers, objects, scales, settings)


def hierarchy_of(
    sample: Sample,
    layers: Layers,
    objects: Iterable[Learned],
    scales: Sequence[float],
    settings: Settings,
) -> Hierarchy:
    """Return the model of some objects, which is searched at scales about those of the sample."""
    zoom, scales = usual_zoom(sample.zooms, scales)
    training = TrainingSet(sample.pages, settings, colour_of(settings))
    composites: list[Composite] = []
    for root, aligned in objects:
        verifier = aligned.verifier(root, upright=aligned.upright)
        bare = Composite.of(root, verifier, settings, zoom=zoom, scales=scales)
        placed = sample.in_pixels(aligned.instances, zoom, settings.hierarchy.cell)
        template = with_crops(training, bare, placed)
        composites.append(replace(template, kind=f"shape-{len(composites)}"))
    return Hierarchy.of(composites, layers, settings)
