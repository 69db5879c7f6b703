"""Labels from ImageJ's selections: areas and points, saved alone or as an image's overlay."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from activebasis.errors import require
from activebasis.files.exports import TO_CORNER
from activebasis.files.labels.sheet import Mark, Sheet, Zone
from activebasis.files.rois import AREAS, box_of, place_of, selections_in
from activebasis.reading.planes import Position
from activebasis.reading.tiff_metadata import imagej_metadata

REGION = "region"
"""The name of a selection that is the labelled part, and no object."""
AUTOMATIC_NAME = re.compile(r"\d{4,}(-\d+)+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
SERIAL_NUMBER = re.compile(r"[-_ ]?\d+$")
CAPTIONS = (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.ARROW, ROI_SUBTYPE.IMAGE)
SCALE_BAR = "|SB|"


def has_overlay(path: Path) -> bool:
    """Return whether a file is an image that ImageJ saved with selections on it."""
    return bool(imagej_metadata(path).keys() & {"Overlays", "ROI"})


def read_imagej(paths: Sequence[Path]) -> list[Sheet]:
    """Return a sheet for each file. If several counters are in use, they are the points' kinds."""
    files = {path: [roi for roi in selections_in(path) if not _is_caption(roi)] for path in paths}
    counters = [roi.counters for rois in files.values() for roi in rois]
    by_counter = any(used is not None and used.any() for used in counters)
    return [_sheet(path, rois, by_counter) for path, rois in files.items()]


def _sheet(path: Path, rois: Sequence[ImagejRoi], by_counter: bool) -> Sheet:
    marks: list[Mark] = []
    zones = []
    for roi in rois:
        if roi.roitype == ROI_TYPE.POINT:
            marks += _points(roi, by_counter)
            continue
        problem = f"{path}: {roi.name or 'a selection'} is a line, not an area or a point"
        require(roi.roitype in AREAS, problem)
        if roi.name.casefold() == REGION:
            zones += [
                Zone(np.array(p, float), True, place_of(roi)) for p in roi.coordinates(multi=True)
            ]
        else:
            drawn = [] if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL) else [roi.coordinates()]
            marks.append(Mark(*box_of(roi), _kind(roi), place_of(roi)).drawn_as(drawn))
    return Sheet(path, marks, zones=zones, portable=True)


def _points(roi: ImagejRoi, by_counter: bool) -> Iterator[Mark]:
    """Yield each point. Unlike areas, ImageJ measures them from the first pixel's centre."""
    for row, (x, y) in enumerate(np.asarray(roi.coordinates(), float) + TO_CORNER):
        counter = 0 if roi.counters is None else roi.counters[row]
        page = 0 if roi.counter_positions is None else int(roi.counter_positions[row])
        kind = str(counter) if by_counter else _kind(roi)
        yield Mark(
            x, y, kind=kind, place=Position(z=page - 1, flat=True) if page else place_of(roi)
        )


def _kind(roi: ImagejRoi) -> str | None:
    """Return a selection's name without its serial number, unless a program made the name up."""
    if AUTOMATIC_NAME.fullmatch(roi.name):
        return None
    return SERIAL_NUMBER.sub("", roi.name).strip() or None


def _is_caption(roi: ImagejRoi) -> bool:
    return roi.subtype in CAPTIONS or roi.name == SCALE_BAR
