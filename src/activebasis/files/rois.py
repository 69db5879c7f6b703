"""The selections that ImageJ saves, and the boxes around them."""

import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import roifile
from roifile import ROI_TYPE, ImagejRoi

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.reading.pages import Page
from activebasis.reading.planes import Position, page_at

AREAS = (ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)

Box = tuple[float, float, float, float]


def read_rois(path: Path, stack: Sequence[Page] = ()) -> list[tuple[int, Box]]:
    """Return the page and the upright box of each selection, drawn on the pages of one file."""
    rois = selections_in(path)
    require(rois, f"{path}: the file holds no ImageJ selections")
    boxes = []
    for roi in rois:
        problem = f"{path}: {roi.name or 'a selection'} is a line or a point, not an area"
        require(roi.roitype in AREAS, problem)
        boxes.append((page_at(place_of(roi), stack, str(path)) if stack else 0, box_of(roi)))
    return boxes


def selections_in(path: Path) -> list[ImagejRoi]:
    """Return the selections of a .roi, .zip or .tif file."""
    try:
        rois = roifile.roiread(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, TypeError, RuntimeError, EOFError, BadZipFile, struct.error, zlib.error):
        raise InputError(f"{path}: the file is damaged, or holds no ImageJ selections") from None
    return rois if isinstance(rois, list) else [rois]


def place_of(roi: ImagejRoi) -> Position:
    """Return a selection's plane, or its position in a hyperstack; the first, with neither."""
    # ImageJ counts from 1, and 0 is a selection that belongs to no page in particular.
    parts = roi.c_position, roi.z_position, roi.t_position
    if roi.position > 0 or not any(parts):
        return Position(z=max(roi.position - 1, 0), flat=True)
    c, z, t = (max(part - 1, 0) for part in parts)
    return Position(c, z, t)


def box_of(roi: ImagejRoi) -> Box:
    """Return the left, top, width and height of an area."""
    if roi.subpixelrect:
        return roi.xd, roi.yd, roi.widthd, roi.heightd
    if roi.subpixel_coordinates is None:
        return roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top
    corners: Array = roi.subpixel_coordinates
    left, top = corners.min(axis=0).tolist()
    width, height = np.ptp(corners, axis=0).tolist()
    return left, top, width, height
