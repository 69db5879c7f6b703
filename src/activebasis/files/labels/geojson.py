"""Labels from the GeoJSON of QuPath, which is in pixels."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely

from activebasis.arrays import Array
from activebasis.errors import refusing, require
from activebasis.files.labels.sheet import Mark, Sheet, Zone
from activebasis.reading.planes import Position

ZONES = {"Region*": True, "Ignore*": False}
"""QuPath's classes for areas that are no objects, and whether such an area is labelled."""
LEAST_HELD = 2
"""An annotation around so many points or annotations is the region in which they were counted."""
OLD_TYPES = {
    "PathDetectionObject": "detection",
    "PathCellObject": "cell",
    "PathTileObject": "tile",
    "TMACoreObject": "tmaCore",
    "PathRootObject": "root",
}
"""QuPath 0.2 has an object's type as its id. Unread, its tiles would be counted as objects."""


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
    object_type: str = ""
    older_type: str = msgspec.field(name="object_type", default="")
    classification: _Class | str | None = None
    is_missing: bool = False
    child_objects: "list[_Feature]" = []


class _Feature(msgspec.Struct):
    geometry: _Geometry | None
    properties: _Properties | None = None
    id: str | int | None = None

    @property
    def about(self) -> _Properties:
        return self.properties or _Properties()

    @property
    def role(self) -> str:
        stated = self.about.object_type or self.about.older_type
        return stated or OLD_TYPES.get(str(self.id), "annotation")

    @property
    def kind(self) -> str | None:
        named = self.about.classification
        return (
            named.name or ": ".join(named.names) if isinstance(named, _Class) else named
        ) or None

    @property
    def place(self) -> Position | None:
        plane = self.geometry and self.geometry.plane
        return Position(max(plane.c, 0), plane.z, plane.t) if plane else None  # -1 is all channels.


def read_geojson(path: Path, content: Any) -> list[Sheet]:
    """Return the sheet of a decoded file: a collection of features, a list of them, or one."""
    listed = content.get("features", [content]) if isinstance(content, dict) else content
    with refusing(
        f"{path}: this is neither COCO nor GeoJSON nor LabelMe:", msgspec.ValidationError
    ):
        features = list(_with_children(msgspec.convert(listed, list[_Feature])))
    shapes = [
        (feature, _parts(feature.geometry, path))
        for feature in features
        if feature.geometry and feature.role not in ("tile", "root")
    ]
    heights = [ring[:, 1].max() for _, parts in shapes for ring, *_ in parts]
    on_a_map = (isinstance(content, dict) and "crs" in content) or max(heights, default=1) <= 0
    require(not on_a_map, f"{path}: it is in a map's coordinates, with y upward, and not in pixels")
    marks, zones = [], []
    for (feature, parts), holds in zip(shapes, _hold_objects(shapes), strict=True):
        rings = [ring for part in parts for ring in part]
        if feature.kind in ZONES or feature.role == "tmaCore" or holds:
            labelled = ZONES.get(feature.kind or "", not feature.about.is_missing)
            zones += [Zone(rings, labelled, feature.place)] * _is_area(parts)
        else:
            marks += _marks(feature, parts)
    return [Sheet(path, marks, zones=zones, any_page=True, drawn_on="stored")]


def _with_children(features: Sequence[_Feature]) -> Iterator[_Feature]:
    for feature in features:
        yield feature
        yield from _with_children(feature.about.child_objects)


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
    problem = f"{path}: a {geometry.type} has coordinates that are not x, y"
    with refusing(problem, ValueError, IndexError, msgspec.ValidationError):
        parts = msgspec.convert(nested[geometry.type], list[list[list[tuple[float, ...]]]])
        rings = [[np.array(ring)[:, [0, 1]] for ring in part] for part in parts]
    require(all(np.isfinite(ring).all() for part in rings for ring in part), problem)
    return [part for part in rings if part]


def _is_area(parts: list[list[Array]]) -> bool:
    return bool(parts) and all(len(ring) >= 3 for part in parts for ring in part)


def _marks(feature: _Feature, parts: list[list[Array]]) -> list[Mark]:
    outlines = [rings[0] for rings in parts]
    if _is_area(parts):
        return [Mark.around(np.vstack(outlines), feature.kind, feature.place).drawn_as(outlines)]
    return [Mark.around(one, feature.kind, feature.place) for one in outlines]


def _hold_objects(shapes: Sequence[tuple[_Feature, list[list[Array]]]]) -> Iterator[bool]:
    """Yield whether each is an annotation around a detection, or around several other objects."""
    counted = [(f, m) for f, parts in shapes if f.kind not in ZONES for m in _marks(f, parts)]
    centres = [(m.left + m.width / 2, m.top + m.height / 2) for _, m in counted]
    tree = shapely.STRtree(shapely.points(np.reshape(centres, (-1, 2))))
    for feature, parts in shapes:
        if feature.role != "annotation" or not _is_area(parts):
            yield False
            continue
        area = shapely.MultiPolygon([(outer, holes) for outer, *holes in parts])
        (own,) = _marks(feature, parts)
        inside = [counted[row] for row in tree.query(area, "contains")]
        # One as large as half of it is a neighbour that overlaps it.
        held = [
            other.role
            for other, mark in inside
            if other.place == feature.place
            and mark.width * mark.height < own.width * own.height / 2
        ]
        yield len(held) >= LEAST_HELD or any(role != "annotation" for role in held)
