"""Leica LIF, through liffile."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from liffile import LifFile

from activebasis.arrays import Array
from activebasis.reading.microscopes.series import Series

DESCRIPTION = "Data/Image/ImageDescription"
TILES = "each tile of a mosaic is an image, so an object where two overlap is counted twice"


@contextmanager
def series_in(path: Path) -> Iterator[list[Series]]:
    """Give a series for each image, skipping lifetime (FLIM) data and line scans."""
    with LifFile(path) as file:
        yield [_series(one) for one in file.images if not one.is_flim and {"X", "Y"} <= {*one.dims}]


def _series(image: Any) -> Series:
    channels = image.xml_element.iterfind(f"{DESCRIPTION}/Channels/ChannelDescription")
    dyes = [channel.findtext("ChannelProperty[Key='DyeName']/Value", "") for channel in channels]
    sizes = {axis: size for axis, size in image.sizes.items() if axis not in ("Y", "X", "S")}
    return Series(
        sizes,
        (image.sizes["Y"], image.sizes["X"]),
        partial(_plane, image),
        [dye.rpartition("/")[2] for dye in dyes],
        (_side(image, 1), _side(image, 2)),
        "S" in image.sizes,
        TILES if "M" in sizes else "",
    )


def _plane(image: Any, place: dict[str, int]) -> Array:
    """Cut a plane from the mapped file, in which channels may alternate by plane or by row."""
    mapped = image.asarray(out="memmap", mode="c")
    return np.array(mapped[tuple(place.get(axis, slice(None)) for axis in image.dims)])


def _side(image: Any, axis: int) -> float:
    """Return a pixel's side in micrometres. A length runs from the first centre to the last."""
    stated = image.xml_element.find(f"{DESCRIPTION}/Dimensions/*[@DimID='{axis}']").attrib
    steps = int(stated["NumberOfElements"]) - 1
    return abs(float(stated["Length"])) * 1e6 / steps if stated["Unit"] == "m" else 0
