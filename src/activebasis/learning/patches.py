"""Cutting out the patches that a template covers (Hong et al., §3.3, step II.0)."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.learning.album import Album
from activebasis.maps.crop import crop
from activebasis.search.deformation import by_level
from activebasis.search.matches import Matches
from activebasis.strokes.gabor import stroke_layer
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary


def best_of_each(encodings: Sequence[Matches], count: int) -> list[Matches]:
    """Return each page's share of every template's best matches over all pages."""
    every = Matches.join(encodings)
    order = np.lexsort((-every.score, every.template))
    rank = np.arange(len(every)) - np.searchsorted(every.template[order], every.template[order])
    best = np.zeros(len(every), bool)
    best[order] = rank < count
    return chosen(encodings, best)


def chosen(encodings: Sequence[Matches], wanted: Array) -> list[Matches]:
    """Return each page's matches that are wanted, by a flag for each match of all pages."""
    return [own[kept] for own, kept in zip(encodings, by_page(wanted, encodings), strict=True)]


def by_page(values: Array, encodings: Sequence[Matches]) -> list[Array]:
    """Split an array with a row for each match of all pages."""
    return np.split(values, np.cumsum([len(matches) for matches in encodings])[:-1])


def crop_matches(scene: Scene, dictionary: Dictionary, matches: Matches, side: int) -> Array:
    """Return (channel, row, column, match): responses under the matches, in the template's pose."""
    layer = stroke_layer(dictionary.settings.strokes)
    crops = np.zeros((layer.channels, side, side, len(matches)), np.uint8)
    for rows, template, level in by_level(scene, dictionary, matches):
        own = matches[rows]
        matrices = own.matrices * (level.zoom / template.zoom)
        crops[..., rows] = crop(
            level.stack.codes, layer, level.place(own.x, own.y), matrices, (side, side)
        )
    if matches.inverted.any():
        swapped = crops[layer.reversed(np.arange(layer.channels))]
        crops[..., matches.inverted] = swapped[..., matches.inverted]
    return crops


def crops_by_template(
    album: Album, dictionary: Dictionary, encodings: Sequence[Matches], side: int
) -> dict[int, Array]:
    """Return the crops of each template that has matches, as in `crop_matches`."""
    cuts = album.gather(partial(_crop_singly, dictionary=dictionary, side=side), encodings)
    pieces: dict[int, list[Array]] = {}
    for index, piece in zip(Matches.join(encodings).template.tolist(), chain(*cuts), strict=True):
        pieces.setdefault(index, []).append(piece.ravel())
    del cuts
    # One transposition of whole crops is far quicker than interleaving them a few at a time.
    return {
        index: cv2.transpose(np.array(own)).reshape(-1, side, side, len(own))
        for index, own in ((index, pieces.pop(index)) for index in sorted(pieces))
    }


def _crop_singly(scene: Scene, dictionary: Dictionary, matches: Matches, side: int) -> list[Array]:
    return [crop_matches(scene, dictionary, matches[i : i + 1], side) for i in range(len(matches))]
