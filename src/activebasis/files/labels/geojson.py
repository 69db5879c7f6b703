"""Labels from the GeoJSON of QuPath, which is in pixels."""

from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.files.labels.sheet import Mark, Sheet, Zone
from activebasis.reading.planes import Position

ZONES = {"Region*": True, "Ignore*": False}
"""QuPath's classes for areas that are no objects, and whether such an area is labelled."""
LEAST_HELD = 2
"""An annotation around so many points or detections is the region in which they were counted."""


class _Plane(msgspec.Struct):
    c: int = 0
    z: int = 0
    t: int = 0


class _Geometry(msgspec.Struct):
    type: str
    coordinates: list[Any] = []
    plane: _Plane | None = None


class _Class(msgspec.Struct):
    name: str = ""
    names: list[str] = []


class _Properties(msgspec.Struct, rename="camel"):
    object_type: str = "annotation"
    classification: _Class | str | None = None


class _Feature(msgspec.Struct):
    geometry: _Geometry
    properties: _Properties | None = None

    @property
    def kind(self) -> str | None:
        named = self.properties.classification if self.properties else None
        return (
            named.name or ": ".join(named.names) if isinstance(named, _Class) else named
        ) or None

    @property
    def place(self) -> Position | None:
        plane = self.geometry.plane
        return Position(max(plane.c, 0), plane.z, plane.t) if plane else None  # -1 is all channels.

    @property
    def is_drawn_area(self) -> bool:
        drawn = not self.properties or self.properties.object_type == "annotation"
        return drawn and "Polygon" in self.geometry.type


def read_geojson(path: Path, content: Any) -> list[Sheet]:
    """Return the sheet of a decoded file: a collection of features, a list of them, or one."""
    listed = content.get("features", [content]) if isinstance(content, dict) else content
    try:
        features = msgspec.convert(listed, list[_Feature])
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: this is neither COCO nor GeoJSON: {error}") from None
    shapes = [(feature, _parts(feature.geometry, path)) for feature in features]
    counted = [(f.place, m) for f, parts in shapes if not f.is_drawn_area for m in _marks(f, parts)]
    centres = {
        place: np.array([_centre(mark) for other, mark in counted if other == place])
        for place in {place for place, _ in counted}
    }
    marks, zones = [], []
    for feature, parts in shapes:
        others = centres.get(feature.place, np.empty((0, 2)))
        if feature.is_drawn_area and (feature.kind in ZONES or _held(others, parts) >= LEAST_HELD):
            labelled = ZONES.get(feature.kind or "", True)
            zones += [Zone(rings[0], labelled, feature.place) for rings in parts]
            holes = [ring for rings in parts for ring in rings[1:] if labelled]
            zones += [Zone(ring, False, feature.place) for ring in holes]
        else:
            marks += _marks(feature, parts)
    return [Sheet(path, marks, zones=zones, portable=True)]


def _parts(geometry: _Geometry, path: Path) -> list[list[Array]]:
    """Return each polygon as its rings, the outer one first; and each point as a ring of one."""
    given = geometry.coordinates
    nested = {
        "Point": [[[given]]],
        "MultiPoint": [[[point]] for point in given],
        "Polygon": [given],
        "MultiPolygon": given,
    }
    require(geometry.type in nested, f"{path}: a {geometry.type} is neither an area nor a point")
    try:
        parts = msgspec.convert(nested[geometry.type], list[list[list[tuple[float, ...]]]])
        rings = [[np.array(ring)[:, [0, 1]] for ring in part] for part in parts]
    except (ValueError, IndexError, msgspec.ValidationError):
        raise InputError(f"{path}: a {geometry.type} has coordinates that are not x, y") from None
    return [part for part in rings if part]


def _marks(feature: _Feature, parts: list[list[Array]]) -> list[Mark]:
    outlines = [rings[0] for rings in parts]
    if feature.geometry.type == "MultiPolygon" and outlines:
        return [Mark.around(np.vstack(outlines), feature.kind, feature.place).drawn_as(outlines)]
    return [Mark.around(one, feature.kind, feature.place).drawn_as([one]) for one in outlines]


def _centre(mark: Mark) -> tuple[float, float]:
    return mark.left + mark.width / 2, mark.top + mark.height / 2


def _held(points: Array, parts: list[list[Array]]) -> int:
    """Return how many of some points lie in some polygons."""
    count = 0
    for outer, *_ in parts:
        near = points[((outer.min(axis=0) <= points) & (points <= outer.max(axis=0))).all(axis=1)]
        contour = outer.astype(np.float32)
        count += sum(cv2.pointPolygonTest(contour, point, False) > 0 for point in near.tolist())
    return count
