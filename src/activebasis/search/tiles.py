"""Cutting a large image into tiles whose candidates are those of the whole."""

import math
from collections.abc import Callable
from itertools import pairwise, product
from typing import TypeVar

import numpy as np

from activebasis.appearance.network import REACH, zooms_for
from activebasis.arrays import Array
from activebasis.parallel import each_thread
from activebasis.search.matches import Matches
from activebasis.search.poses import plan
from activebasis.strokes.gabor import filter_radius
from activebasis.strokes.scene import Scene, octave_of
from activebasis.templates.template import Dictionary

Result = TypeVar("Result")
InCore = Callable[[Matches], Array]
"""Says which matches belong to a tile, and not to its margin."""

TILE = 1400
"""Greatest side of a tile's core in working pixels: its maps then take about 200 MB."""
MAX_INPUT_SIDE = 4096
"""Greatest side of a tile's core in the input's pixels, which are held as floats."""


def by_tile(
    pixels: Array, dictionary: Dictionary, work: Callable[[Scene, InCore], Result], side: int = 0
) -> list[Result]:
    """Return the result of some work on each tile. The tiles do not depend on the threads.

    `side` is in working pixels, in place of `TILE`.
    """
    if not dictionary.templates:
        return []
    settings, zooms = dictionary.settings.strokes, [one.zoom for one in plan(dictionary)]
    whole = dictionary.scene(pixels)
    # Tiles start on the grid of the coarsest octave, allowing four more for sampling patches.
    grid = 2 ** (octave_of(min(zooms)) + 4)
    filters = filter_radius(max(settings.scales)) + settings.window / 2 + settings.shift + 8
    margin = math.ceil(max((1.6 * one.reach + filters) / one.zoom for one in plan(dictionary)))
    for template in (template for template in dictionary.templates if template.crops):
        pyramid = zooms_for(template.crops, template.size_range)
        margin, zooms = max(margin, math.ceil(REACH / min(pyramid))), [*zooms, *pyramid]
    core = max(min((side or TILE) / max(zooms), MAX_INPUT_SIDE), 2 * margin)

    def spans(length: int) -> list[tuple[float, float, slice]]:
        cuts = np.linspace(0, length, math.ceil(length / core) + 1).astype(int).tolist()
        return [
            (
                low or -np.inf,
                np.inf if high == length else high,
                slice(max(low - margin, 0) // grid * grid, high + margin),
            )
            for low, high in pairwise(cuts)
        ]

    def search(tile: tuple[tuple[float, float, slice], ...]) -> Result:
        (top, bottom, rows), (left, right, columns) = tile

        def in_core(matches: Matches) -> Array:
            # The cuts lie off the pixel grid, where rounding cannot give a match to two tiles.
            x, y = matches.x + 0.123, matches.y + 0.123
            return (left <= x) & (x < right) & (top <= y) & (y < bottom)

        return work(whole.tile(rows, columns), in_core)

    return each_thread(search, product(*map(spans, pixels.shape[:2])))
