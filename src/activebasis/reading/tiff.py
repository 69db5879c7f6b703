"""Which images a TIFF holds: one for each page, or for each time point and slice."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from activebasis.errors import require
from activebasis.reading.layout import MAX_PLANES, Layout, Plane
from activebasis.reading.orientation import orientation_tag
from activebasis.reading.previews import previews_in
from activebasis.reading.tiff_metadata import channel_names, ome_pixels, pixel_size
from activebasis.reading.tiff_pixels import colours_in

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
CUT_OFF = "the rest of the stack is cut off"

# It warns about every microscope maker's private tags.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Listed(NamedTuple):
    """One image of a file."""

    number: int
    layout: Layout
    flaw: str = ""


def is_tiff(path: Path) -> bool:
    """Return whether a file starts as a TIFF does."""
    with path.open("rb") as file:
        return file.read(4) in SIGNATURES


def list_tiff(path: Path) -> list[Listed]:
    """Return a file's images, without decoding any. A pyramid is one image."""
    with TiffFile(path) as tiff:
        require(tiff.pages, "the file is cut off before its first page")
        lost, omes = _has_lost_pages(tiff), ome_pixels(tiff)
        previews = previews_in(tiff)
        paired = omes if len(omes) == len(tiff.series) else [None] * len(tiff.series)
        described = zip(tiff.series, paired, strict=True)
        stacks = [(one, ome) for one, ome in described if not any(one is p for p in previews)]
        if not lost and any(_has_axes(series) for series, _ in stacks):
            every = (
                image
                for number, (series, ome) in enumerate(stacks)
                for image in _by_axes(series, number, ome, path)
            )
            listed = [Listed(number, *image) for number, image in enumerate(every)]
            # An OME-TIFF describes the other files of its set too.
            return [
                one for one in listed if one.flaw or path in (p.path for p in one.layout.planes)
            ]
        apart = max((int(ome.get("SizeC", 1)) for ome in omes), default=1)
        apart = max(apart, (tiff.imagej_metadata or {}).get("channels", 1))
        mixed_up = apart > tiff.pages.first.samplesperpixel and (lost or len(tiff.pages) > 1)
        require(not mixed_up, "the file is cut off, or its pages do not fit the channels it states")
        listed = list(_by_pages(tiff, omes, previews, path))
        return [*listed, Listed(len(tiff.pages), Layout(), CUT_OFF)] if lost else listed


def _outer_axes(series: TiffPageSeries) -> dict[int, str]:
    """Return the axes that run across planes, by their place in the series' shape."""
    planes = series.size // max(series.keyframe.size, 1)
    count = next(n for n in range(series.ndim + 1) if math.prod(series.shape[:n]) >= planes)
    return dict(enumerate(series.axes[:count]))


def _has_axes(series: TiffPageSeries) -> bool:
    """Return whether a series must be listed by its channel, slice and time axes."""
    outer, tiff = _outer_axes(series), series.parent
    planes = math.prod(series.shape[: len(outer)])
    # A page saved out of a stack may keep the stack's metadata.
    if series.kind == "imagej" and not series.is_truncated and tiff and planes > len(tiff.pages):
        return False
    return series.is_truncated or "C" in series.axes or bool({"Z", "T"} & {*outer.values()})


def _by_axes(
    series: TiffPageSeries, number: int, ome: Element | None, path: Path
) -> Iterator[tuple[Layout, str]]:
    """Yield each image of a stack with its flaw: time runs slowest, whatever the order on disk."""
    outer, tags = _outer_axes(series), series.keyframe
    require(not {"X", "Y"} & {*outer.values()}, f"its pages cut across its axes, {series.axes}")
    shape = series.shape[: len(outer)]
    require(math.prod(shape) <= MAX_PLANES, f"it states over {MAX_PLANES:,} planes")
    order = sorted(outer, key=lambda axis: "TZC".find(outer[axis]))
    sizes = {outer[axis]: shape[axis] for axis in order}
    times, slices, apart = (sizes.get(axis, 1) for axis in "TZC")
    numbers = np.arange(math.prod(shape)).reshape(shape).transpose(order).reshape(-1, apart)
    count = apart * tags.samplesperpixel
    is_rgb = apart == 1 and count == 3 and tags.photometric != PHOTOMETRIC.MINISBLACK
    named = "C" in series.axes and count > 1 and not is_rgb
    channels = channel_names(tags.parent, ome, count) if named else _channels(tags, ome)
    size, doubt = pixel_size(tags, ome)
    turn = _orientation(tags)
    for place, row in enumerate(numbers.tolist()):
        t, z = divmod(place % (times * slices), slices) if times * slices > 1 else (None, None)
        stack = number * MAX_PLANES + place // (times * slices)
        planes = tuple(filter(None, (_plane(series, plane, path) for plane in row)))
        flaw = "" if len(planes) == apart else "a plane is missing, or is in a file that is"
        yield Layout(channels, t, z, times, slices, stack, size, planes, doubt, turn), flaw


def _plane(series: TiffPageSeries, number: int, path: Path) -> Plane | None:
    if series.is_truncated:
        return Plane(path, series.keyframe.index, number)
    if (page := series[number]) is None:
        return None
    own = page.parent is series.parent and not series.is_multifile
    holder = Path(page.parent.filehandle.path)
    return Plane(path if own or holder.samefile(path) else path.with_name(holder.name), page.index)


def _by_pages(
    tiff: TiffFile, omes: list[Element], previews: list[TiffPageSeries], path: Path
) -> Iterator[Listed]:
    """Yield each page under its number in the file, but no thumbnail, mask or smaller level."""
    skipped = {page.offset for series in previews for page in series if page is not None}
    for number, page in enumerate(tiff.pages):
        tags = page.aspage()
        if not (tags.is_reduced or tags.is_mask or tags.offset in skipped) or len(tiff.pages) == 1:
            ome = omes[number] if number < len(omes) else None
            size, doubt = pixel_size(tags, ome)
            channels, planes = _channels(tags, ome), (Plane(path, number),)
            turn = _orientation(tags)
            layout = Layout(
                channels, micrometres=size, planes=planes, doubt=doubt, orientation=turn
            )
            yield Listed(number, layout)


def _orientation(tags: TiffPage) -> int:
    return orientation_tag(tags.tags.valueof("Orientation"))


def _channels(tags: TiffPage, ome: Element | None) -> tuple[str, ...]:
    """Return the names of a page's samples, if they are several and no colours."""
    count = tags.samplesperpixel
    is_gray = tags.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    return channel_names(tags.parent, ome, count) if is_gray and count > colours_in(tags) else ()


def _has_lost_pages(tiff: TiffFile) -> bool:
    """Return whether the last page points to another, beyond the end of the file."""
    if tiff.is_scanimage:  # Its pages are counted from the file's size.
        return False
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))
