"""The images that a hierarchy is learned from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.hierarchy.model import MOST_ZOOM, check_settings, colour_of
from activebasis.hierarchy.overlap import stroke_reach
from activebasis.hierarchy.patches import Patches
from activebasis.hierarchy.response_maps import ResponseMaps
from activebasis.hierarchy.top_down import window_radius
from activebasis.reading.pages import Page
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.strokes.scene import Scene

MOST_PAGES = 30
"""The most pages that are learned from: as many as a part takes crops from."""
MOST_CELLS = 250_000
"""The most cells in all those pages. The maps of 50 parts then take 1 GB."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Some pages with their zooms, and the response maps of each one's tiles."""

    pages: list[Page]
    zooms: Array
    tiles: list[list[ResponseMaps]]

    @property
    def images(self) -> list[ResponseMaps]:
        """Those of all pages, in order."""
        return [image for tiles in self.tiles for image in tiles]

    def in_pixels(self, patches: Patches, zoom: float, cell: int) -> list[Matches]:
        """Return poses in the images as each page's matches of a template with some zoom."""
        poses = dict(zip(patches.images, patches.poses, strict=True))

        def placed(image: ResponseMaps, own: float) -> Matches:
            x, y = ((poses[image].centres + image.origin) * cell / own).T
            return replace(poses[image], x=x, y=y, scale=poses[image].scale * zoom / own)

        pages = zip(self.tiles, self.zooms.tolist(), strict=True)
        return [Matches.join([placed(image, own) for image in tiles]) for tiles, own in pages]


def sample_images(
    pages: Sequence[Page], size: float | None, settings: Settings, rng: np.random.Generator
) -> Sample:
    """Return the tiles of as many random pages as there is room for."""
    check_settings(settings)
    order, zooms, kept, cells = rng.permutation(len(pages))[:MOST_PAGES], [], [], 0
    for index in order:
        whole, zoom = response_maps_of(pages[index], size, settings)
        # Frames and the filters' padding draw lines along the border of many a picture.
        rim = math.ceil(stroke_reach(settings) / 2)
        inner = whole.strokes[:, rim:-rim, rim:-rim]
        if inner.size:
            whole = ResponseMaps(np.pad(inner, ((0, 0), (rim, rim), (rim, rim))))
        tiles = list(whole.tiles(window_radius(settings)))
        tiles = [tiles[i] for i in rng.permutation(len(tiles))]
        totals = cells + np.cumsum([tile.strokes[0].size for tile in tiles])
        zooms.append(zoom)
        kept.append(tiles[: np.searchsorted(totals, MOST_CELLS, "right") + 1])
        if (cells := totals[-1]) > MOST_CELLS:
            break
    return Sample([pages[index] for index in order[: len(kept)]], np.array(zooms), kept)


def response_maps_of(
    page: Page, size: float | None, settings: Settings
) -> tuple[ResponseMaps, float]:
    """Return an image's response maps at the working size, and the zoom that this takes."""
    pixels = page.read()
    zoom = settings.hierarchy.diagonal / (2 * size if size else float(np.hypot(*pixels.shape[:2])))
    small = f"{page}: the objects are too small to have parts"
    require(not size or zoom <= MOST_ZOOM, small)
    level = Scene.of(pixels, settings.strokes, colour_of(settings)).level(zoom)
    return ResponseMaps.of(level, settings.hierarchy.cell), zoom
