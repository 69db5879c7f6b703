"""Labels from the GeoJSON of QuPath, which is in pixels."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely

from activebasis.errors import refusing, require
from activebasis.files.geojson import IGNORED, Feature, Parts, features_in, is_area
from activebasis.files.labels.sheet import Mark, Sheet, Zone

ZONES = {"Region*": True, IGNORED: False}
"""QuPath's classes for areas that are no objects, and whether such an area is labelled."""
LEAST_HELD = 2
"""An annotation around so many points or annotations is the region in which they were counted."""


def read_geojson(path: Path, content: Any) -> list[Sheet]:
    """Return the sheet of a decoded file: a collection of features, a list of them, or one."""
    with refusing(f"{path}: this is not COCO, GeoJSON or LabelMe:", msgspec.ValidationError):
        features = features_in(content)
    shapes = [(feature, feature.parts(path)) for feature in features]
    heights = [ring[:, 1].max() for _, parts in shapes for ring, *_ in parts]
    on_a_map = (isinstance(content, dict) and "crs" in content) or max(heights, default=1) <= 0
    require(not on_a_map, f"{path}: it is in a map's coordinates, with y upward, and not in pixels")
    marks, zones = [], []
    for (feature, parts), holds in zip(shapes, _hold_objects(shapes), strict=True):
        rings = [ring for part in parts for ring in part]
        if feature.kind in ZONES or feature.role == "tmaCore" or holds:
            labelled = ZONES.get(feature.kind or "", not feature.about.is_missing)
            if is_area(parts):
                zones.append(Zone(rings, labelled, feature.place))
        else:
            marks += _marks(feature, parts)
    return [Sheet(path, marks, zones=zones, any_page=True, drawn_on="stored")]


def _marks(feature: Feature, parts: Parts) -> list[Mark]:
    outlines = [rings[0] for rings in parts]
    if is_area(parts):
        return [Mark.around(np.vstack(outlines), feature.kind, feature.place).drawn_as(outlines)]
    return [Mark.around(one, feature.kind, feature.place) for one in outlines]


def _hold_objects(shapes: Sequence[tuple[Feature, Parts]]) -> Iterator[bool]:
    """Yield whether each is an annotation around a detection, or around several other objects."""
    counted = [(f, m) for f, parts in shapes if f.kind not in ZONES for m in _marks(f, parts)]
    centres = [(m.left + m.width / 2, m.top + m.height / 2) for _, m in counted]
    tree = shapely.STRtree(shapely.points(np.reshape(centres, (-1, 2))))
    for feature, parts in shapes:
        if feature.role != "annotation" or not is_area(parts):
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
