"""From a page to its counted objects: search, link the slices of a stack, and apply the rules."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from activebasis.analysis.regions import OUTSIDE, holding
from activebasis.analysis.rules import BEYOND, Rules
from activebasis.analysis.slices import Slice, linked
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

ELSEWHERE = "counted in another slice"


def searched(dictionary: Method, page: Page, controls: Mapping[str, Any]) -> Detections:
    """Return all that a search with some arguments of `Model.find` finds, for `ruled`."""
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
    kept = _without(found, {str(why): reasons == why for why in np.unique(reasons) if why})
    return kept if max_count is None else kept[:max_count]


def _extents(found: Detections) -> tuple[Array, Array]:
    """Return each object's centre, and how far its ellipse reaches in x and y."""
    halves = pose_matrices(found.tilt) * np.c_[found.width, found.height][:, None] / 2
    return found.found.matches.centres, np.linalg.norm(halves, axis=2)


def _without(found: Detections, reasons: Mapping[str, Array]) -> Detections:
    """Return the detections less some, which are kept under their reasons."""
    left_out = {why: found[rows] for why, rows in reasons.items() if rows.any()}
    if not left_out:
        return found
    kept = found[~np.any([*reasons.values()], axis=0)]
    return replace(kept, left_out={**found.left_out, **left_out})


def stack_of(page: Page) -> Hashable | None:
    """Return what the slices of one stack and time point share; None for any other page."""
    layout = page.layout
    return None if layout.z is None or layout.slices < 2 else (page.name, layout.series, layout.t)


def stacks_in(pages: Sequence[Page], *, per_slice: bool = False) -> list[list[int]]:
    """Return the numbers of the pages that are counted together."""
    stacks: dict[Hashable, list[int]] = {}
    repeats: dict[Hashable, int] = {}
    for number, page in enumerate(pages):
        stack = None if per_slice else stack_of(page)
        # A stack that is given twice is counted twice, as any image is.
        repeat = repeats[stack, page.index] = repeats.get((stack, page.index), 0) + 1
        stacks.setdefault((stack, repeat) if stack else number, []).append(number)
    return list(stacks.values())


def once_each(slices: Sequence[Detections]) -> list[Detections]:
    """Return the slices of a stack with each object in only one, and its extent in z."""
    if len(slices) < 2:
        return list(slices)
    links = linked(list(map(_slice, slices)))
    return [
        _without(
            replace(one, added={**one.added, "z_first": first, "z_last": last}),
            {ELSEWHERE: ~stands},
        )
        for one, (stands, first, last) in zip(slices, links, strict=True)
    ]


def _slice(found: Detections) -> Slice:
    sizes, z = np.sqrt(found.width * found.height), found.source.layout.z or 0
    return Slice(z, found.found.matches.centres, sizes, found.kind, sizes * (found.score + 0.01))
