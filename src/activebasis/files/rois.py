"""Boxes from the selections that ImageJ saves."""

import struct
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import roifile
from roifile import ROI_TYPE

from activebasis.errors import InputError, require

AREAS = (ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)

Box = tuple[float, float, float, float]


def read_rois(path: Path) -> list[tuple[int, Box]]:
    """Return the page and the upright box of each selection in a .roi, .zip or .tif file."""
    try:
        rois = roifile.roiread(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, TypeError, BadZipFile, struct.error):
        raise InputError(f"{path}: the file is damaged, or holds no ImageJ selections") from None
    rois = rois if isinstance(rois, list) else [rois]
    require(rois, f"{path}: the file holds no ImageJ selections")
    for roi in rois:
        problem = f"{path}: {roi.name or 'a selection'} is a line or a point, not an area"
        require(roi.roitype in AREAS, problem)
    # Positions count from 1, and 0 is a selection that belongs to no page in particular.
    return [(max(r.position, r.z_position, r.t_position, 1) - 1, _box(r)) for r in rois]


def _box(roi: roifile.ImagejRoi) -> Box:
    if roi.subpixel_coordinates is None:
        return roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top
    left, top = roi.subpixel_coordinates.min(axis=0).tolist()
    width, height = np.ptp(roi.subpixel_coordinates, axis=0).tolist()
    return left, top, width, height
