"""The maps of a whole vocabulary, a layer at a time, as the features of §4.3 need them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.bottom_up import Layers
from activebasis.hierarchy.part import Part
from activebasis.hierarchy.response_maps import ResponseMaps, lay_out, pool_part
from activebasis.maps.scan import scan_each


class Responder:
    """Gives what `ResponseMaps.sums` does for every part, in one scan for each layer."""

    def __init__(self, layers: Layers) -> None:
        self.steps = [
            (
                below[0],
                np.concatenate([_among(part, below) for part in parts]),
                np.repeat([part.sketch.weight for part in parts], parts[0].turns, axis=0),
            )
            for below, parts in pairwise(layers)
        ]

    def sums(self, image: ResponseMaps) -> Array:
        """Return (part and turn, row, column): the strengths, from the stroke upwards."""
        stacks = [image.strokes]
        for child, elements, weights in self.steps:
            maxima = lay_out(pool_part(stacks[-1], child), int(np.abs(elements[..., 1:]).max()))
            stacks.append(scan_each(maxima, elements, weights))
        return np.concatenate(stacks)


def _among(part: Part, below: Sequence[Part]) -> Array:
    """Return `part.rotated`, with its children numbered as in their whole layer."""
    elements = part.rotated.copy()
    child, turn = np.divmod(elements[..., 0], part.turns)
    elements[..., 0] = np.array(list(map(below.index, part.children)))[child] * part.turns + turn
    return elements
