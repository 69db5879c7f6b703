"""Zeiss CZI, through pylibCZIrw."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pylibCZIrw import czi

from activebasis.arrays import Array
from activebasis.reading.microscopes.series import Series


@contextmanager
def series_in(path: Path) -> Iterator[list[Series]]:
    """Give a series for each scene, with its tiles put together at full size."""
    with czi.open_czi(str(path)) as file:
        notes = ElementTree.fromstring(file.raw_metadata)
        channels = notes.iterfind("Metadata/Information/Image/Dimensions/Channels/Channel")
        names = [channel.get("Name", "") for channel in channels]
        across, down = (
            float(notes.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value") or 0) * 1e6
            for axis in "XY"
        )
        ranges = file.total_bounding_box_no_pyramid
        sizes = {axis: end for axis, (_, end) in ranges.items() if axis not in "XY"}
        whole = {None: file.total_bounding_rectangle_no_pyramid}
        is_rgb = "Bgr" in file.get_channel_pixel_type(0)
        yield [
            Series(
                sizes,
                (box.h, box.w),
                partial(_plane, file, scene, box),
                names,
                (across, down),
                is_rgb,
            )
            for scene, box in sorted((file.scenes_bounding_rectangle_no_pyramid or whole).items())
        ]


def _plane(file: Any, scene: int | None, box: object, place: dict[str, int]) -> Array:
    pixels: Array = file.read(roi=box, plane=place, scene=scene)
    return pixels[..., ::-1]  # Colour is stored as BGR.
