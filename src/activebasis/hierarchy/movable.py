"""Supervised models of movable parts: two layers, learned from aligned examples (Hong, §5.2)."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.compose import distances, gain, shared_links, unsupported, weighed
from activebasis.hierarchy.overlap import footprint, in_middle, stroke_reach, tolerance
from activebasis.hierarchy.part import Link, Part, stroke
from activebasis.hierarchy.patches import Patches
from activebasis.hierarchy.response_maps import ResponseMaps
from activebasis.maps.layer import TOP
from activebasis.maps.pool import deform
from activebasis.parallel import each_thread
from activebasis.search.matches import Matches
from activebasis.settings import Settings


def movable_parts(
    images: Sequence[ResponseMaps], half: tuple[float, float], settings: Settings
) -> Part | None:
    """Learn highly overlapping parts, then pursue a few by their log-likelihood (Fig. 20).

    The images are of one shape, with the object in the middle; `half` is its box's half sides.
    """
    # Wide enough for a part's strokes to lie along one edge.
    radius = math.ceil(stroke_reach(settings) * settings.hierarchy.children / 2)
    xs, ys = (np.linspace(-h, h, math.ceil(3 * h / radius) + 1).round().tolist() for h in half)
    learned = each_thread(lambda at: _part_at(images, at, radius, settings), product(xs, ys))
    ranked = sorted(filter(None, learned), key=lambda one: -one[1])
    links = _pursue([link for link, _ in ranked], images[0].strokes.shape, settings)
    return Part.of(links) if links else None


def _part_at(
    images: Sequence[ResponseMaps], offset: tuple[float, float], radius: int, settings: Settings
) -> tuple[Link, float] | None:
    """Return the part of one window, relearned where it moves to in each image, and its gain."""
    hierarchy, (turns, rows, columns) = settings.hierarchy, images[0].strokes.shape
    home = np.add(offset, (columns // 2, rows // 2))
    patches = Patches(images, [Matches.at(home[:1], home[1:])] * len(images))
    for _ in range(max(settings.learning.iterations, 1)):
        window, blocked = distances(radius) <= radius, unsupported(patches, radius, settings)
        links = shared_links(
            patches, [stroke(turns)], hierarchy.children, window, blocked, settings
        )
        if len(links) < 2:
            return None
        part = Part.of(links, hierarchy.shift, (-hierarchy.turn, hierarchy.turn))
        patches = Patches(images, [_moved(image, part, home) for image in images])
    part, centre = part.centred()
    strength, (dx, dy) = float(patches.every.score.mean()), centre + offset
    link = weighed(part, 0, dy, dx, strength, settings)
    return link, gain(link, strength, settings)


def _moved(image: ResponseMaps, part: Part, home: Array) -> Matches:
    at = np.array([[[0, home[1], home[0]]]], np.int64)
    code, moved = deform(image.sums(part), part.moves, at)
    turn, row, column = moved[0].T
    return Matches.at(column, row, angle=turn * 360 / part.turns, score=code[0] / TOP)


def _pursue(ranked: Sequence[Link], shape: tuple[int, ...], settings: Settings) -> list[Link]:
    """Take the parts in order, without those whose strokes overlap the ones already taken."""
    covered, taken = np.zeros(shape, bool), []
    for link in ranked:
        strokes = in_middle(Part.of([link]), shape).clip(0, np.subtract(shape, 1))
        if covered[*strokes.T].mean() <= tolerance(link.child, settings):
            covered |= footprint(strokes, shape, settings, link.child.shift)
            taken.append(link)
    return taken[: settings.hierarchy.parts]
