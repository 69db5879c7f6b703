"""Labels from ImageJ's selections: areas and points, saved alone or as an image's overlay."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from activebasis.errors import require
from activebasis.files.exports import TO_CORNER
from activebasis.files.labels.sheet import Mark, Sheet, Zone
from activebasis.files.rois import (
    AREAS,
    PLACE_NAME,
    REGION,
    objects_of,
    place_of,
    rings_of,
    selections_in,
)
from activebasis.reading.planes import Position

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
NUMBERED = re.compile(r"(.*?)([-_ ]?)(\d+)", re.DOTALL)

Naming = Callable[[ImagejRoi], str | None]


def read_imagej(paths: Sequence[Path]) -> list[Sheet]:
    """Return a sheet for each file. If several counters are in use, they are the points' kinds."""
    files = {path: selections_in(path) for path in paths}
    counters = [roi.counters for rois in files.values() for roi in rois]
    by_counter = any(used is not None and used.any() for used in counters)
    kind_of = _naming(files)
    return [_sheet(path, rois, kind_of, by_counter) for path, rois in files.items()]


def _sheet(path: Path, rois: Sequence[ImagejRoi], kind_of: Naming, by_counter: bool) -> Sheet:
    marks: list[Mark] = []
    zones = []
    for roi in rois:
        if roi.roitype == ROI_TYPE.POINT:
            marks += _points(roi, kind_of(roi), by_counter)
            continue
        problem = f"{path}: {roi.name or 'a selection'} is a line, not an area or a point"
        require(roi.roitype in AREAS, problem)
        if roi.name.casefold() == REGION:
            zones.append(Zone(rings_of(roi, path), True, place_of(roi)))
        else:
            for box, drawn in objects_of(roi, rois, path):
                marks.append(Mark(*box, kind_of(roi), place_of(roi)).drawn_as(drawn))
    return Sheet(path, marks, zones=zones, any_page=True, drawn_on="stored")


def _points(roi: ImagejRoi, named: str | None, by_counter: bool) -> Iterator[Mark]:
    """Yield each point. Unlike areas, ImageJ measures them from the first pixel's centre."""
    for row, (x, y) in enumerate(np.asarray(roi.coordinates(), float) + TO_CORNER):
        counter = 0 if roi.counters is None else roi.counters[row]
        page = 0 if roi.counter_positions is None else int(roi.counter_positions[row])
        kind = str(counter) if by_counter else named
        yield Mark(
            x, y, kind=kind, place=Position(z=page - 1, flat=True) if page else place_of(roi)
        )


def _naming(files: Mapping[Path, Sequence[ImagejRoi]]) -> Naming:
    """Return a function that gives a selection's kind: its name, or its group if that says more."""
    objects = {p: [r for r in rois if r.name.casefold() != REGION] for p, rois in files.items()}
    kinds = _without_serial_numbers(objects)
    pairs = {(kinds.get(roi.name), roi.group) for rois in objects.values() for roi in rois}
    names = [name for name, _ in pairs]
    by_name = len({group for _, group in pairs}) < 2 or (all(names) and len({*names}) == len(names))
    return lambda roi: kinds.get(roi.name) if by_name else str(roi.group)


def _without_serial_numbers(files: Mapping[Path, Sequence[ImagejRoi]]) -> dict[str, str | None]:
    """Return the kind in each name that a person gave: cell-7 is a cell, but CD4 is CD4.

    A final number is serial if no plane has the name twice, and if it follows a separator, has a
    leading zero, or is in a series that starts at 0 or 1.
    """
    uses = Counter((roi.name, path, place_of(roi)) for path, rois in files.items() for roi in rois)
    repeated = {name for (name, *_), count in uses.items() if count > 1}
    given = {name for name, *_ in uses if not (PLACE_NAME.fullmatch(name) or UUID.fullmatch(name))}
    kinds = {name: name or None for name in given}
    families: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in given:
        if parts := NUMBERED.fullmatch(name):
            families[parts[1], parts[2]][name] = parts[3]
    for (stem, gap), numbers in families.items():
        counts = len(numbers) > 1 and min(map(int, numbers.values())) <= 1
        padded = any(number.startswith("0") for number in numbers.values())
        if (gap or padded or counts) and repeated.isdisjoint(numbers):
            kinds |= dict.fromkeys(numbers, stem.strip() or None)
    return kinds
