"""ImageJ's selections (ROIs). Their coordinates ignore an image's orientation tag."""

import re
import struct
import zlib
from collections.abc import Sequence
from functools import reduce
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

import numpy as np
import shapely
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from activebasis.analysis.regions import Shape, ellipse
from activebasis.arrays import Array
from activebasis.errors import refusing, require
from activebasis.reading.folders import READABLE, is_hidden
from activebasis.reading.pages import Page
from activebasis.reading.planes import Position, page_at
from activebasis.reading.tiff_metadata import imagej_metadata

AREAS = (ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
CAPTIONS = (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.ARROW, ROI_SUBTYPE.IMAGE)
SCALE_BAR = "|SB|"
REGION = "region"
"""A selection of this name marks the labelled region, and is not an object."""
PLACE_NAME = re.compile(r"(?:(\d{4,})-)?\d{4,}-\d{4,}(-\d+)*")
"""What the ROI Manager calls a selection: its plane in a stack, then its y and x."""

Box = tuple[float, float, float, float]


def read_rois(path: Path, stack: Sequence[Page] = ()) -> list[tuple[int, Box]]:
    """Return the page and the upright box of each object, drawn on the pages of one file."""
    rois = [roi for roi in selections_in(path) if roi.name.casefold() != REGION]
    require(rois, f"{path}: the file holds no ImageJ selections")
    boxes = []
    for roi in rois:
        problem = f"{path}: {roi.name or 'a selection'} is a line or a point, not an area"
        require(roi.roitype in AREAS, problem)
        page = page_at(place_of(roi), stack, str(path)) if stack else 0
        boxes += [(page, box) for box, _ in objects_of(roi, rois, path)]
    return boxes


def selections_in(path: Path) -> list[ImagejRoi]:
    """Return the selections of a .roi, .zip or .tif file, each once, and no captions."""
    errors = ValueError, TypeError, RuntimeError, EOFError, BadZipFile, struct.error, zlib.error
    damaged = f"{path}: the file is damaged, or holds no ImageJ selections"
    with refusing(f"{path}:", OSError), refusing(damaged, *errors):
        if path.suffix.lower() == ".zip":
            rois = _zipped(path)
        elif path.suffix.lower() in READABLE:
            rois = _on_image(path)
        else:
            rois = [ImagejRoi.frombytes(path.read_bytes())]
        require(all(np.isfinite(values).all() for roi in rois for values in _numbers(roi)), damaged)
        return list({_identity(roi): roi for roi in rois if not _is_caption(roi)}.values())


def _zipped(path: Path) -> list[ImagejRoi]:
    rois = []
    with ZipFile(path) as archive:
        for name in archive.namelist():
            entry = PurePosixPath(name)
            if entry.suffix.lower() == ".roi" and not any(map(is_hidden, entry.parts)):
                rois.append(ImagejRoi.frombytes(archive.read(name)))
                rois[-1].name = rois[-1].name or entry.stem
    return rois


def _on_image(path: Path) -> list[ImagejRoi]:
    """Return the overlay, and the selection that was active when the image was saved."""
    path.stat()
    notes = imagej_metadata(path)
    overlay, active = (
        [ImagejRoi.frombytes(one) for one in (saved if isinstance(saved, list) else [saved])]
        for saved in (notes.get("Overlays", []), notes.get("ROI", []))
    )
    active = [roi for roi in active if _shape(roi) not in map(_shape, overlay)]
    areas = [[roi for roi in rois if is_object_area(roi)] for rois in (overlay, active)]
    advice = "add it to the overlay if it is an object, or else save after Select None"
    require(not all(areas), f"{path}: its active selection is not in its overlay; {advice}")
    return overlay + active


def _is_caption(roi: ImagejRoi) -> bool:
    return roi.subtype in CAPTIONS or roi.name == SCALE_BAR


def is_object_area(roi: ImagejRoi) -> bool:
    """Return whether a selection is an area, other than the region or a caption."""
    return roi.roitype in AREAS and roi.name.casefold() != REGION and not _is_caption(roi)


def _numbers(roi: ImagejRoi) -> list[Array]:
    """Return a selection's box, and whichever arrays of coordinates it has."""
    lines = roi.integer_coordinates, roi.subpixel_coordinates, roi.multi_coordinates
    return [np.array(box_of(roi), float), *(line for line in lines if line is not None)]


def _shape(roi: ImagejRoi) -> tuple[object, ...]:
    return roi.roitype, *(values.tobytes() for values in _numbers(roi))


def _identity(roi: ImagejRoi) -> tuple[object, ...]:
    """Return a key that is equal for a selection added twice, whose second name ends in -1."""
    name = "" if PLACE_NAME.fullmatch(roi.name) else roi.name
    return *_shape(roi), place_of(roi), roi.group, name


def place_of(roi: ImagejRoi) -> Position:
    """Return a selection's position, or else the plane in its name; the first, with neither."""
    # ImageJ counts from 1, and 0 is a selection that belongs to no page in particular.
    parts = roi.c_position, roi.z_position, roi.t_position
    if roi.position > 0 or not any(parts):
        named = PLACE_NAME.fullmatch(roi.name)
        plane = roi.position or int((named and named[1]) or 0)
        return Position(z=max(plane - 1, 0), flat=True)
    c, z, t = (max(part - 1, 0) for part in parts)
    return Position(c, z, t)


def box_of(roi: ImagejRoi) -> Box:
    """Return the left, top, width and height of an area."""
    if roi.subpixelrect:
        return roi.xd, roi.yd, roi.widthd, roi.heightd
    if roi.subpixel_coordinates is None:
        return roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top
    return _around(roi.subpixel_coordinates)


def rings_of(roi: ImagejRoi, path: Path) -> list[Array]:
    """Return an area's closed lines. A point is inside if an odd number of them surround it."""
    problem = f"{roi.name or 'a selection'} is a composite with curves, or is damaged"
    with refusing(f"{path}: {problem}; split it in the ROI Manager", RuntimeError, IndexError):
        return [np.array(ring, float) for ring in roi.coordinates(multi=True) if len(ring)]


def area_of(roi: ImagejRoi, path: Path) -> Shape:
    """Return an area as a Shapely geometry, with its holes."""
    if roi.roitype == ROI_TYPE.OVAL:
        return ellipse(*box_of(roi))
    filled = (shapely.make_valid(shapely.Polygon(r)) for r in rings_of(roi, path) if len(r) > 2)
    return reduce(shapely.symmetric_difference, filled, shapely.Polygon())


def objects_of(
    roi: ImagejRoi, others: Sequence[ImagejRoi], path: Path
) -> list[tuple[Box, list[Array]]]:
    """Return the box and outline of each object in an area. A composite has one for each piece.

    Several pieces are refused beside other areas of their plane, where they may be one object.
    """
    if roi.multi_coordinates is None:
        is_drawn = roi.roitype not in (ROI_TYPE.RECT, ROI_TYPE.OVAL)
        return [(box_of(roi), rings_of(roi, path) if is_drawn else [])]
    parts = shapely.get_parts(area_of(roi, path))
    outlines = [np.array(part.exterior.coords) for part in shapely.get_parts(parts) if part.area]
    if len(outlines) > 1:
        alone = sum(is_object_area(one) and place_of(one) == place_of(roi) for one in others) == 1
        doubt = f"has {len(outlines)} separate pieces, which may be one object or several"
        advice = "split it in the ROI Manager, or draw one outline around it"
        require(alone, f"{path}: {roi.name or 'a selection'} {doubt}; {advice}")
    return [(_around(outline), [outline]) for outline in outlines]


def _around(corners: Array) -> Box:
    left, top = corners.min(axis=0).tolist()
    width, height = np.ptp(corners, axis=0).tolist()
    return left, top, width, height
