"""Which page of a TIFF stack shows a channel, a slice and a frame."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from activebasis.errors import require
from activebasis.reading.pages import Page

AXES = {"C": "channel", "Z": "slice", "T": "frame"}


class Position(NamedTuple):
    """A place in a hyperstack, each part counted from 0."""

    c: int = 0
    z: int = 0
    t: int = 0


def page_at(position: Position, stack: Page, name: str) -> int:
    """Return the index of the page at a position, in the stack that some page belongs to."""
    sizes = _axes(stack)
    if len(sizes) < 2:  # Programs disagree on what a plain stack's one axis is called.
        return max(position)
    places = dict(zip(AXES, position, strict=True))
    for axis, place in places.items():
        lacking = f"{AXES[axis]} {place + 1}, but {stack.name} has {sizes.get(axis, 1)}"
        require(place < sizes.get(axis, 1), f"{name}: something is marked on {lacking}")
    return int(np.ravel_multi_index([places.get(axis, 0) for axis in sizes], [*sizes.values()]))


def imagej_metadata(source: object) -> dict[str, Any]:
    """Return what ImageJ has noted in a TIFF file; for anything else, nothing."""
    if isinstance(source, Path):
        # Whatever is wrong with a file that is no sound TIFF, reading its pixels will say.
        with suppress(Exception), tifffile.TiffFile(source) as tiff:
            return tiff.imagej_metadata or {}
    return {}


def _axes(stack: Page) -> dict[str, int]:
    """Return the length of each axis that runs across pages, the slowest first."""
    if isinstance(stack.source, Path):
        with suppress(Exception), tifffile.TiffFile(stack.source) as tiff:
            series = tiff.series[0]
            sizes = zip(series.axes, series.shape, strict=True)
            return {axis: size for axis, size in sizes if axis in AXES and size > 1}
    return {}
