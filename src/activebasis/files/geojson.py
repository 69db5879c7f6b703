"""The features of a GeoJSON file as QuPath writes them, from which labels and regions are read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from activebasis.arrays import Array
from activebasis.errors import refusing, require
from activebasis.reading.planes import Position

IGNORED = "Ignore*"
"""QuPath's class for an area that is to be left out."""
OLD_TYPES = {
    "PathDetectionObject": "detection",
    "PathCellObject": "cell",
    "PathTileObject": "tile",
    "TMACoreObject": "tmaCore",
    "PathRootObject": "root",
}
"""QuPath 0.2 writes an object's type as its id."""

Parts = list[list[Array]]
"""Each polygon as its rings, the outer one first; and each point as a ring of one."""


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
    name: Any = None
    radius: Any = None
    object_type: str = ""
    older_type: str = msgspec.field(name="object_type", default="")
    classification: _Class | str | None = None
    is_missing: bool = False
    child_objects: "list[Feature]" = []


class Feature(msgspec.Struct):
    """One annotation, detection or other object."""

    geometry: _Geometry | None
    properties: _Properties | None = None
    id: str | int | None = None

    @property
    def about(self) -> _Properties:
        """Its properties, which may be null in the file."""
        return self.properties or _Properties()

    @property
    def role(self) -> str:
        """QuPath's type of object."""
        stated = self.about.object_type or self.about.older_type
        return stated or OLD_TYPES.get(str(self.id), "annotation")

    @property
    def kind(self) -> str | None:
        """The name of its class."""
        named = self.about.classification
        if isinstance(named, _Class):
            named = named.name or ": ".join(named.names)
        return named or None

    @property
    def place(self) -> Position | None:
        """Its plane in a stack."""
        plane = self.geometry and self.geometry.plane
        return Position(max(plane.c, 0), plane.z, plane.t) if plane else None  # -1 is all channels.

    def parts(self, path: Path) -> Parts:
        """Return its polygons or points, and refuse any other geometry."""
        assert self.geometry
        form, given = self.geometry.type, self.geometry.coordinates
        nested = {
            "Point": [[[given]]],
            "MultiPoint": [[[point]] for point in given],
            "Polygon": [given],
            "MultiPolygon": given,
        }
        require(form in nested, f"{path}: a {form} is neither an area nor a point")
        problem = f"{path}: a {form} has coordinates that are not x, y"
        with refusing(problem, ValueError, IndexError, msgspec.ValidationError):
            parts = msgspec.convert(nested[form], list[list[list[tuple[float, ...]]]])
            rings = [[np.array(ring)[:, [0, 1]] for ring in part] for part in parts]
        require(all(np.isfinite(ring).all() for part in rings for ring in part), problem)
        return [part for part in rings if part]


def features_in(content: Any) -> list[Feature]:
    """Return the features of a collection, a list or a single one, with their children.

    Tiles, and features with no geometry, are left out.
    """
    if isinstance(content, dict):
        single = {"geometry": content} if "coordinates" in content else content
        content = content.get("features", [single])
    features = _with_children(msgspec.convert(content, list[Feature]))
    return [one for one in features if one.geometry and one.role not in ("tile", "root")]


def is_area(parts: Parts) -> bool:
    """Return whether a feature's parts are polygons, and not points."""
    return bool(parts) and all(len(ring) >= 3 for part in parts for ring in part)


def _with_children(features: list[Feature]) -> Iterator[Feature]:
    for feature in features:
        yield feature
        yield from _with_children(feature.about.child_objects)
