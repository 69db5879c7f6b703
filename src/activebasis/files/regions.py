"""Named regions from ImageJ's selections and from GeoJSON."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec
import shapely
from roifile import ROI_TYPE

from activebasis.analysis.regions import Regions, Shape, ellipse, polygon
from activebasis.errors import InputError, require
from activebasis.files.labels.sheet import text_of
from activebasis.files.rois import AREAS, box_of, rings_of, selections_in
from activebasis.reading.page import explained

IMAGEJ, GEOJSON = (".roi", ".zip"), (".geojson", ".json")
OBJECTS = ("detection", "cell")
"""What QuPath calls the things that it has found, which are no regions."""
IGNORED = "Ignore*"
"""QuPath's class for an area that is to be left out."""


def read_regions(path: Path) -> Regions:
    """Return the areas of a file. One without a name is called region-1, and so on."""
    shapes = list(_imagej(path) if path.suffix.lower() in IMAGEJ else _geojson(path))
    with explained(str(path)):
        ignored = shapely.union_all([one.buffer(0) for name, one in shapes if name == IGNORED])
        named = [
            (name or f"region-{number}", shapely.make_valid(shape) - ignored)
            for number, (name, shape) in enumerate(shapes, 1)
            if name != IGNORED
        ]
        require(named, "it holds no areas")
        return replace(Regions.of(named), on_stored_pixels=True)


def _imagej(path: Path) -> Iterator[tuple[str, Shape]]:
    for roi in selections_in(path):
        name = f"{path}, {roi.name or 'a selection'}"
        require(roi.roitype in AREAS, f"{name}: it is a line or a point, not an area")
        if roi.roitype == ROI_TYPE.OVAL:
            yield roi.name, ellipse(*box_of(roi))
            continue
        rings = rings_of(roi, path)
        with explained(name):
            loops = [shapely.make_valid(polygon(ring)) for ring in rings]
        yield roi.name, reduce(shapely.symmetric_difference, loops, shapely.Polygon())


def _geojson(path: Path) -> list[tuple[str, Shape]]:
    text = text_of(path)
    try:
        content = msgspec.json.decode(text)
        features = content.get("features", [content]) if isinstance(content, dict) else content
        return list(filter(None, map(_feature, features)))
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        shapely.errors.ShapelyError,
    ) as error:
        raise InputError(f"{path}: these are no regions in GeoJSON: {error}") from None


def _feature(feature: Any) -> tuple[str, Shape] | None:
    properties = feature.get("properties") or {}
    if properties.get("objectType") in OBJECTS:
        return None
    shape = shapely.geometry.shape(feature.get("geometry", feature))
    if shape.geom_type == "Point" and (radius := properties.get("radius")):
        shape = ellipse(shape.x - radius, shape.y - radius, 2 * radius, 2 * radius)
    require(shape.geom_type.endswith("Polygon"), f"a {shape.geom_type} is no area")
    kind = properties.get("classification") or ""
    kind = kind.get("name", "") if isinstance(kind, dict) else kind
    return str(kind if kind == IGNORED else properties.get("name") or kind), shape
