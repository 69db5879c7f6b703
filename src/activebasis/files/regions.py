"""Named regions from ImageJ's selections and from GeoJSON."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import shapely

from activebasis.analysis.regions import Regions, Shape, ellipse
from activebasis.errors import refusing, require
from activebasis.files.geojson import IGNORED, features_in, is_area
from activebasis.files.labels.sheet import json_of
from activebasis.files.rois import AREAS, area_of, selections_in
from activebasis.reading.page import explained

IMAGEJ, GEOJSON = (".roi", ".zip"), (".geojson", ".json")
OBJECTS = ("detection", "cell")
"""What QuPath calls the things that it has found, which are no regions."""


def read_regions(path: Path) -> Regions:
    """Return the areas of a file. One without a name is called region-1, and so on."""
    shapes = list(_imagej(path) if path.suffix.lower() in IMAGEJ else _geojson(path))
    with explained(str(path)):
        ignored = shapely.union_all([one for name, one in shapes if name == IGNORED])
        named = [
            (name or f"region-{number}", shape - ignored)
            for number, (name, shape) in enumerate(shapes, 1)
            if name != IGNORED
        ]
        require(named, "it holds no areas")
        return replace(Regions.of(named), on_stored_pixels=True)


def _imagej(path: Path) -> Iterator[tuple[str, Shape]]:
    for roi in selections_in(path):
        name = f"{path}, {roi.name or 'a selection'}"
        require(roi.roitype in AREAS, f"{name}: it is a line or a point, not an area")
        yield roi.name, area_of(roi, path)


def _geojson(path: Path) -> Iterator[tuple[str, Shape]]:
    with refusing(f"{path}: these are no regions in GeoJSON:", msgspec.ValidationError):
        features = [one for one in features_in(json_of(path)) if one.role not in OBJECTS]
    for feature in features:
        parts, radius = feature.parts(path), feature.about.radius
        if is_area(parts):
            pieces = [shapely.Polygon(outer, holes) for outer, *holes in parts]
        else:
            is_circle = isinstance(radius, int | float) and 0 < radius < 1e9
            require(is_circle, f"{path}: a point is no area, unless it has a radius")
            corners = (rings[0][0] - radius for rings in parts)
            pieces = [ellipse(left, top, 2 * radius, 2 * radius) for left, top in corners]
        name = IGNORED if feature.kind == IGNORED else feature.about.name or feature.kind or ""
        yield str(name), shapely.union_all(shapely.make_valid(pieces))
