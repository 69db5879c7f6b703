"""Rules and regions in the forms that users give, and the shapes that a region has in one image."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import shapely

from activebasis.analysis.regions import Regions, Shape, Shapes, ellipse, mask_polygons, polygon
from activebasis.analysis.rules import Rules
from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.files.regions import GEOJSON, IMAGEJ, read_regions
from activebasis.outlines.dishes import find_dishes
from activebasis.reading.page import explained
from activebasis.reading.regions import are_numbers, read_mask

DISH = "dish"
NONE = "none"
"""Removes a rule that the model has."""
CIRCLE, POLYGON = "circle:", "polygon:"

Region: TypeAlias = Any
"""The word dish or none; a box, "circle:X,Y,R", a polygon, or a mapping from names to those three;
a mask, or the path of a mask or of ImageJ's or GeoJSON's shapes."""


def regions_of(region: Region) -> Regions | None:
    """Return a region as a model keeps it."""
    if region is None or isinstance(region, Regions):
        return region
    if isinstance(region, str) and region in (DISH, NONE):
        return Regions(dish=True) if region == DISH else None
    if isinstance(region, Mapping):
        named = region and all(isinstance(name, str) and name for name in region)
        require(named, "each region needs a name")
        return Regions.of(
            (name, _shape(one, f"the region {name!r}")) for name, one in region.items()
        )
    is_text = isinstance(region, str) and region.startswith((CIRCLE, POLYGON))
    is_corners = isinstance(region, list) and all(are_numbers(row, 2) for row in region)
    drawn = isinstance(region, tuple | shapely.Geometry) or are_numbers(region, 4)
    if is_text or is_corners or drawn:
        return Regions.of([("", _shape(region, "the region"))])
    is_path = isinstance(region, str | os.PathLike)
    if is_path:
        forms = "a region is dish, a box, circle:X,Y,RADIUS, or a file"
        require(os.path.exists(region), f"{region}: there is no such file; {forms}")
        if Path(region).suffix.lower() in (*IMAGEJ, *GEOJSON):
            return read_regions(Path(region))
    mask = read_mask(region)
    with explained(str(region) if is_path else "the mask"):
        return Regions.of([("", mask_polygons(mask))], (mask.shape[0], mask.shape[1]))


def _shape(given: Any, name: str) -> Shape:
    if isinstance(given, shapely.Geometry):
        return given
    if isinstance(given, str) and given.startswith(POLYGON):
        numbers = given.removeprefix(POLYGON).split(",")
        with explained(f"{name} is not polygon:X,Y,X,Y,X,Y..."):
            return polygon([numbers[at : at + 2] for at in range(0, len(numbers), 2)])
    if isinstance(given, str):
        if not (match := re.fullmatch(CIRCLE + ",".join([r" *(-?\d+\.?\d*) *"] * 3), given)):
            raise InputError(f"{name} is {given!r}, and not circle:X,Y,RADIUS")
        x, y, radius = map(float, match.groups())
        require(radius > 0, f"{name}, {given}, has no radius")
        return ellipse(x - radius, y - radius, 2 * radius, 2 * radius)
    if are_numbers(given, 4):
        left, top, width, height = np.asarray(given, float)
        sound = np.isfinite(given).all() and min(width, height) > 0
        require(sound, f"{name} covers none of any image: its width and height must be above 0")
        return shapely.box(left, top, left + width, top + height)
    with explained(f"{name} is a mask, a polygon, or four numbers: left, top, width, height"):
        return polygon(given)


def shapes_in(
    regions: Regions | None, pixels: Array, name: str, object_size: float, orientation: int = 0
) -> Shapes:
    """Return the regions of one image, which are none if all of it counts."""
    if regions is None:
        return {}
    if not regions.dish:
        return regions.fitted((pixels.shape[0], pixels.shape[1]), name, orientation)
    dishes = find_dishes(pixels, object_size)
    require(dishes, f"{name}: no dish was found, so nothing is counted; give the region as a shape")
    return dishes


def changed_rules(rules: Rules, **given: Any) -> Rules:
    """Return rules with some others, as `Model.counting` takes them, in place of their own."""
    given = {k: rule.item() if isinstance(rule, np.generic) else rule for k, rule in given.items()}
    if "region" in given:
        given["region"] = regions_of(given["region"])
    if given.get("border", "") in (None, "center"):
        given["border"] = "centre"
    return replace(rules, **given)
