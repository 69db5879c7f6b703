"""Cutting out the patches that a template covers (Hong et al., §3.3, step II.0)."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain

import numpy as np

from activebasis.appearance.crops import Crop, crop_at
from activebasis.arrays import Array
from activebasis.learning.training_set import TrainingSet
from activebasis.maps.crop import crop, interleaved
from activebasis.search.deformation import by_level
from activebasis.search.found import upright_boxes
from activebasis.search.matches import Matches
from activebasis.strokes.gabor import stroke_layer
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary


def best_of_each(encodings: Sequence[Matches], count: int) -> list[Matches]:
    """Return each page's share of every template's best matches over all pages."""
    return chosen(encodings, _ranks(Matches.join(encodings)) < count)


def sample_of_each(encodings: Sequence[Matches], count: int) -> list[Matches]:
    """Return each page's share of so many of every template's matches, evenly spaced in rank."""
    every = Matches.join(encodings)
    total = np.bincount(every.template)[every.template]
    return chosen(encodings, _ranks(every) * count % total < count)


def _ranks(matches: Matches) -> Array:
    """Return how many matches of its own template score above each."""
    order, ranks = np.lexsort((-matches.score, matches.template)), np.zeros(len(matches), int)
    templates = matches.template[order]
    ranks[order] = np.arange(len(matches)) - np.searchsorted(templates, templates)
    return ranks


def chosen(encodings: Sequence[Matches], wanted: Array) -> list[Matches]:
    """Return each page's matches that are wanted, by a flag for each match of all pages."""
    return [own[kept] for own, kept in zip(encodings, by_page(wanted, encodings), strict=True)]


def by_page(values: Array, encodings: Sequence[Matches]) -> list[Array]:
    """Split an array with a row for each match of all pages."""
    return np.split(values, np.cumsum([len(matches) for matches in encodings])[:-1])


def crop_matches(scene: Scene, dictionary: Dictionary, matches: Matches, side: int) -> Array:
    """Return (match, channel, row, column): responses under the matches, in the template's pose."""
    layer = stroke_layer(dictionary.settings.strokes)
    crops = np.empty((len(matches), layer.channels, side, side), np.uint8)
    for rows, template, level in by_level(scene, dictionary, matches):
        own = matches[rows]
        centres, matrices = level.place(own.x, own.y), own.matrices * (level.zoom / template.zoom)
        crops[rows] = crop(level.stack.codes, layer, centres, matrices, (side, side))
    crops[matches.inverted] = crops[matches.inverted][:, layer.reversed(np.arange(layer.channels))]
    return crops


def upright_crops(
    training: TrainingSet, dictionary: Dictionary, placed: Sequence[Matches]
) -> tuple[Crop, ...]:
    """Return what the network is shown of the matches of all pages."""
    return tuple(chain(*training.gather(partial(crops_at, dictionary=dictionary), placed)))


def crops_of_boxes(training: TrainingSet, boxes: Iterable[Sequence[float]]) -> tuple[Crop, ...]:
    """Return the network's crops of rows of page, x, y, width and height, in their order."""
    return tuple(
        training.on(int(page), partial(crop_at, x=x, y=y, width=width, height=height))
        for page, x, y, width, height in boxes
    )


def crops_at(scene: Scene, dictionary: Dictionary, matches: Matches) -> list[Crop]:
    """Return the network's crop of each match's upright box."""
    boxes = np.c_[matches.centres, upright_boxes(matches, dictionary)]
    return [crop_at(scene, *box) for box in boxes.tolist()]


def crops_by_template(
    training: TrainingSet, dictionary: Dictionary, encodings: Sequence[Matches], side: int
) -> dict[int, Array]:
    """Return the `interleaved` crops of each template that has matches."""
    cuts = training.gather(partial(crop_matches, dictionary=dictionary, side=side), encodings)
    crops, owner = list(chain(*cuts)), Matches.join(encodings).template
    return {
        index: interleaved(np.array([crops[row] for row in np.flatnonzero(owner == index)]))
        for index in np.unique(owner).tolist()
    }
