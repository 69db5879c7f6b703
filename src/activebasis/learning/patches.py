"""Cutting out the patches that a template covers (Hong et al., §3.3, step II.0)."""

from collections.abc import Sequence
from functools import partial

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
    chosen = np.zeros(len(every), bool)
    chosen[order] = rank < count
    shares = np.split(chosen, np.cumsum([len(matches) for matches in encodings])[:-1])
    return [matches[share] for matches, share in zip(encodings, shares, strict=True)]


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
        crops[..., matches.inverted] = crops[layer.reversed(np.arange(layer.channels))][
            ..., matches.inverted
        ]
    return crops


def crops_by_template(
    album: Album, dictionary: Dictionary, encodings: Sequence[Matches], side: int
) -> dict[int, Array]:
    """Return the crops of each template that has matches, as in `crop_matches`."""
    used = [(page, matches) for page, matches in enumerate(encodings) if len(matches)]
    cut = partial(crop_matches, dictionary=dictionary, side=side)
    pieces: dict[int, list[Array]] = {}
    for (_, matches), crops in zip(
        used, album.visit((page, partial(cut, matches=m)) for page, m in used), strict=True
    ):
        for index in np.unique(matches.template).tolist():
            pieces.setdefault(index, []).append(crops.compress(matches.template == index, axis=-1))
    return {index: np.concatenate(pieces.pop(index), axis=-1) for index in sorted(pieces)}
