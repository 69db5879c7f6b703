"""Searching an image with exact templates."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.exact.calipers import reading
from activebasis.exact.defects import with_defects
from activebasis.exact.inspection import Fit, Inspected, Inspection
from activebasis.exact.pattern import Rigid
from activebasis.exact.planes import GrayScene
from activebasis.exact.pursuit import best_apart
from activebasis.exact.scan import Limits
from activebasis.exact.search import Search
from activebasis.parallel import each_thread
from activebasis.search.found import measure
from activebasis.search.matches import Matches
from activebasis.search.tiles import InCore, by_tile
from activebasis.settings import SearchSettings
from activebasis.strokes.gabor import stroke_bars
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary, Template

LEAST_SCORE = 0.1
"""Nothing under this score is returned, as chance gives as much."""
PROMISING = 0.7
"""A match under this share of the threshold does not keep a search going: such are everywhere."""


def locate(
    dictionary: Dictionary,
    templates: Sequence[Rigid],
    pixels: Array,
    floors: Array,
    min_visible: float,
) -> Inspected:
    """Return one match for each part that reaches its template's floor, best first."""
    fits = fits_in(dictionary, templates, pixels, floors)
    fits = [fit for fit in fits if fit.inspection.visible >= min_visible]
    strokes = np.zeros((len(fits), dictionary.most_strokes, 5), np.float32)
    for row, fit in zip(strokes, fits, strict=True):
        bars = _bars(dictionary, dictionary.templates[fit.pose.template[0]], fit)
        row[: len(bars)] = bars
    found = measure(Matches.join([fit.pose for fit in fits]), strokes, dictionary, pixels.shape[:2])
    inspections = each_thread(lambda fit: _inspection(templates[fit.pose.template[0]], fit), fits)
    return Inspected(**vars(found), inspections=tuple(inspections))


def _inspection(template: Rigid, fit: Fit) -> Inspection:
    pattern, inspection = template.pattern, fit.inspection
    if pattern.drawn and pattern.good is None:  # A drawing has no tones, so only edges count.
        length = inspection.defect / float(fit.pose.scale[0])
        inspection = replace(inspection, largest_defect=length)
    else:
        inspection = with_defects(fit, pattern, template.limit)
    gauged = {g.name: reading(template, g, fit.fitter, fit.pose) for g in template.gauges}
    return replace(inspection, gauged=gauged)


def fits_in(
    dictionary: Dictionary,
    templates: Sequence[Rigid],
    pixels: Array,
    floors: Array,
    wanted: Callable[[Matches], Array] | None = None,
) -> list[Fit]:
    """Return the best fit of each part, best first. `wanted` chooses among the candidates."""
    floors = np.maximum(floors, LEAST_SCORE)
    searches = _searches(templates, dictionary.settings.search, floors)

    def work(tile: Scene, in_core: InCore) -> list[Fit]:
        scene = GrayScene.mixed(tile)
        chosen = in_core if wanted is None else lambda poses: in_core(poses) & wanted(poses)
        return [fit for search in searches for fit in search.fits(scene, chosen)]

    fits = best_apart([fit for own in by_tile(pixels, dictionary, work) for fit in own])
    fits.sort(key=lambda fit: -fit.pose.score[0])
    return [fit for fit in fits if fit.pose.score[0] >= floors[fit.pose.template[0]]]


def _searches(templates: Sequence[Rigid], settings: SearchSettings, floors: Array) -> list[Search]:
    """Return a search for each template, and one for each negative however many share it."""
    searches = {}
    for index, template in enumerate(templates):
        limits = Limits(settings.angles, template.scale_range, settings.mirror, settings.inverted)
        # A match under a raised floor must still take its part from a template that fits it worse.
        least = min(floors[index], max(template.threshold, LEAST_SCORE))
        promising = max(least, PROMISING * template.threshold)
        own = Search(template.pattern, index, limits, least, promising)
        searches[b"", index] = own
        for negative in template.negatives:
            key = negative.picture.tobytes() + negative.mask.tobytes(), -1
            shared = searches.get(key, replace(own, pattern=negative))
            searches[key] = replace(shared, refuses=shared.refuses | {index})
    return list(searches.values())


def _bars(dictionary: Dictionary, template: Template, fit: Fit) -> Array:
    """Return a template's strokes as `Found` holds them, with no strength on missing edges."""
    strokes, matrix = template.strokes, fit.pose.matrices[0]
    points = fit.pose.centres + np.c_[strokes.dx, strokes.dy] @ matrix.T / template.zoom
    angle, length = stroke_bars(strokes.channel, dictionary.settings.strokes)
    angle = fit.pose.angle + np.where(fit.pose.mirrored, -angle, angle)
    found = KDTree(fit.found[:, :2]).query(points)[0] < fit.inspection.spacing
    return np.column_stack([points, angle, length * fit.pose.scale / template.zoom, found])
