"""Parts of an image at any zoom, so that a browser never holds a large one whole."""

import threading
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any

import msgspec

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.pictures.encode import jpeg_bytes, png_bytes
from activebasis.pictures.entry import reduced_part
from activebasis.pictures.tones import to_rgb, tone_range
from activebasis.reading.pages import Page
from activebasis.reading.raster import COLOURS, channel_title
from activebasis.settings import as_channel

TILE = 512
"""Pixels on a side."""
HELD = 2
"""Images that stay decoded: one for each of two tabs."""


class View(msgspec.Struct, frozen=True, kw_only=True):
    """How a tab shows the images."""

    channel: str | None = None
    """None for the one that is searched."""
    black: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    """As a share of the image's range, as white is."""
    white: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0

    def __post_init__(self) -> None:
        require(self.black < self.white, "black must be below white")

    def tones(self, whole: tuple[float, float]) -> tuple[float, float]:
        """Return the values that are shown as black and as white, given the image's range."""
        low, high = whole
        return low + self.black * (high - low), low + self.white * (high - low)

    def pixels(self, page: Page) -> Array:
        """Return the channel that is shown."""
        return (replace(page, channel=as_channel(self.channel)) if self.channel else page).read()

    def picture(self, page: Page) -> Array:
        """Return a whole image as RGB."""
        pixels = self.pixels(page)
        return to_rgb(pixels, self.tones(tone_range(pixels)))


class Tiles:
    """One image, decoded once however many threads ask for it."""

    def __init__(self, page: Page) -> None:
        self._page, self._lock = page, threading.Lock()
        self._shown: tuple[str | None, Array, tuple[float, float]] | None = None

    def _loaded(self) -> Page:
        with self._lock:
            self._page = self._page.loaded()
            return self._page

    def _channel(self, view: View) -> tuple[Array, tuple[float, float]]:
        page = self._loaded()
        with self._lock:
            if not self._shown or self._shown[0] != view.channel:
                pixels = view.pixels(page)
                self._shown = view.channel, pixels, tone_range(pixels)
            return self._shown[1:]

    def facts(self) -> dict[str, Any]:
        """Return the image's size and scale, and a value and a title for each of its channels."""
        page = self._loaded()
        rows, columns, count = page.raster().samples.shape
        names = page.layout.channels
        titles = [channel_title(n, names) for n in range(count)] if names else [*COLOURS, "fourth"]
        channels = [(names and names[n]) or str(n) for n in range(count)] if count > 1 else []
        return {
            "columns": columns,
            "rows": rows,
            "tile": TILE,
            "channels": list(zip(channels, titles, strict=False)),
            "micrometres": page.layout.micrometres,
        }

    def tile(self, level: int, column: int, row: int, view: View) -> tuple[bytes, str]:
        """Return a tile's file and media type. Each level halves the size, and level 0 is exact."""
        pixels, tones = self._channel(view)
        (rows, columns), side = pixels.shape[:2], TILE << level
        left, top = column * side, row * side
        require(left < columns and top < rows, "there is no such tile")
        width, height = min(side, columns - left), min(side, rows - top)
        budget = max(width * height >> 2 * level, 1)
        rgb = reduced_part(pixels, view.tones(tones), (left, top, width, height), budget)
        return (jpeg_bytes(rgb), "image/jpeg") if level else (png_bytes(rgb), "image/png")


_held, _holding = lru_cache(maxsize=HELD)(Tiles), threading.Lock()


def tiles_of(page: Page) -> Tiles:
    """Return the tiles of a page."""
    with _holding:
        return _held(page)
