"""From a page to its counted objects: search it, and apply the counting rules."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from activebasis.analysis.regions import OUTSIDE, holding
from activebasis.analysis.rules import BEYOND, Rules
from activebasis.api.channels import doubts_of, to_search
from activebasis.api.controls import STEERING, check_controls, given_controls
from activebasis.api.detections import Detections
from activebasis.api.rules import regions_of, shapes_in
from activebasis.arrays import Array
from activebasis.errors import InputWarning
from activebasis.learning.colour import FIXED
from activebasis.maps.layer import pose_matrices
from activebasis.method import Method
from activebasis.reading.page import explained
from activebasis.reading.pages import Page
from activebasis.search.controls import restricted
from activebasis.units import PixelSize


class Searched(NamedTuple):
    """A page's objects, and the matches that fell just short of the threshold."""

    found: Detections
    near_misses: Detections
    floor: float | None = None
    """The least score of a near miss, if any were looked for."""


def searched(dictionary: Method, page: Page, controls: Mapping[str, Any]) -> Detections:
    """Search a page with some arguments of `Model.find`. The counting rules are not yet applied."""
    given = given_controls(**controls)
    rules, region = dictionary.rules, given.pop("region", None)
    rules = rules if region is None else replace(rules, region=regions_of(region))
    check_controls(**given)
    (page,) = to_search(dictionary.settings, given.get("channel"), [page])
    unit, name = pixel_size_of(page, given.get("pixel_size")), str(page)
    if page.channel != dictionary.settings.channel and page.channel in FIXED:
        dictionary = replace(dictionary, colour=FIXED[str(page.channel)])
    steering, loaded = {name: given.get(name) for name in STEERING}, page.loaded()
    method = restricted(dictionary.seeing(given.get("min_visible")), **steering)
    with explained(name):
        rules.limits(unit)
        method.inspected(None, unit)  # A gauge with a unit needs a pixel size.
    for doubt in doubts_of(loaded):
        warnings.warn(doubt, InputWarning, stacklevel=3)
    pixels, checksum = loaded.read(), loaded.raster().checksum()
    del loaded  # Only one of its channels is needed from here on.
    shape = pixels.shape[0], pixels.shape[1]
    size = min((t.size * t.usual_scale for t in dictionary.templates), default=0)
    regions = shapes_in(rules.region, pixels, name, size, page.layout.orientation)
    found = method.find(
        pixels,
        name,
        min_score=given.get("min_score"),
        within=lambda at: holding(regions, at, shape) != OUTSIDE,
    )
    return Detections(page, shape, dictionary, found, unit, checksum, rules, regions, given)


def floors_of(method: Method, controls: Mapping[str, Any]) -> Array:
    """Return each template's least score under some arguments of `Model.find`."""
    return method.seeing(controls.get("min_visible")).floors(controls.get("min_score"))


def with_near_misses(method: Method, page: Page, controls: Mapping[str, Any]) -> Searched:
    """Return what `searched` does, and the near misses that lie on no object."""
    floors = floors_of(method, controls)
    if not floors.any():
        return without_near_misses(method, page, controls)
    lowest = float(method.near_miss * floors.min())
    wider = searched(method, page, {**controls, "min_score": lowest})
    reaches = wider.score >= floors[wider.template]
    found = wider[reaches] if method.floor_only_filters else searched(method, page, controls)
    distance, _ = KDTree(np.c_[found.x, found.y]).query(np.c_[wider.x, wider.y])
    apart = distance > np.minimum(wider.width, wider.height) / 2
    return Searched(found, wider[apart & ~reaches], lowest)


def without_near_misses(method: Method, page: Page, controls: Mapping[str, Any]) -> Searched:
    """Return only what `searched` does, which is quicker."""
    found = searched(method, page, controls)
    return Searched(found, found[:0])


def pixel_size_of(page: Page, given: str | None) -> PixelSize | None:
    """Return the pixel size that is given, or else the file's."""
    if given is not None:
        return PixelSize.parse(given)
    return PixelSize(page.layout.micrometres, "um") if page.layout.micrometres else None


def check_rules(rules: Rules, pages: Sequence[Page], pixel_size: str | None) -> None:
    """Refuse an area with a unit, before any search, if no page has a pixel size."""
    sizes = (pixel_size_of(page, pixel_size) for page in pages)
    if pages:
        rules.limits(next(filter(None, sizes), None))


def ruled(found: Detections, max_count: int | None = None) -> Detections:
    """Return the objects that the rules count, or the best so many of them."""
    rules, regions = found.rules, found.regions
    homes = holding(regions, found.found.matches.centres, found.shape)
    reasons = np.where(homes == OUTSIDE, BEYOND, "")
    if rules.need_outlines:
        # The outlines are kept: traced among fewer neighbours, one might come to break a rule.
        found = replace(found, traced=found.outlines)
        cut = found.at_border & rules.cut_by_image(*_extents(found), found.shape)
        reasons, homes = rules.verdicts(found.outlines, homes, cut, regions, found.pixel_size)
    if any(regions):
        found = replace(found, added={**found.added, "region": np.array([*regions])[homes]})
    kept = leaving_out(found, {str(why): reasons == why for why in np.unique(reasons) if why})
    return kept if max_count is None else kept[:max_count]


def _extents(found: Detections) -> tuple[Array, Array]:
    """Return each object's centre, and how far its ellipse reaches in x and y."""
    halves = pose_matrices(found.tilt) * np.c_[found.width, found.height][:, None] / 2
    return found.found.matches.centres, np.linalg.norm(halves, axis=2)


def leaving_out(found: Detections, reasons: Mapping[str, Array]) -> Detections:
    """Return the detections less some, which are kept under their reasons."""
    left_out = {why: found[rows] for why, rows in reasons.items() if rows.any()}
    if not left_out:
        return found
    kept = found[~np.any([*reasons.values()], axis=0)]
    return replace(kept, left_out={**found.left_out, **left_out})
