"""Teaching exact templates what good parts look like."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import ndimage

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.exact.defects import limit_of
from activebasis.exact.inspection import Fit
from activebasis.exact.light import evenly_lit
from activebasis.exact.locate import fits_in
from activebasis.exact.pattern import GROWTH, MOST_GOOD, WHITE, Pattern, Rigid, threshold_for
from activebasis.exact.planes import GrayScene
from activebasis.learning.example import Example, point_in, shown_in
from activebasis.reading.pages import one_page
from activebasis.search.matches import Matches
from activebasis.templates.template import Dictionary

POINTED_AT = 0.6
"""The least score of a part that a box or a click points at, over the threshold."""
MARGIN = 5
"""Pixels of ground beyond the grown mask."""
WHOLE = 0.9
"""The least share of a good part that its image must hold."""


def taught(
    model: Dictionary, templates: Sequence[Rigid], examples: Sequence[Example]
) -> tuple[Rigid, ...]:
    """Return templates that have learned from some good parts, and keep the earlier ones."""
    require(templates or not examples, "the model has no kinds to teach")
    advice, kinds = "learn it again with the negatives", ", ".join(model.kinds)
    for one in examples:
        name, known = one_page(one.image), one.kind is None or one.kind in model.kinds
        require(not one.negative, f"{name}: an exact model is taught only good parts; {advice}")
        require(known, f"{name}: no kind is called {one.kind!r}; the model has {kinds}")
    windows = [_window(one, templates) for one in examples]
    learned = tuple(templates)
    # The first round's pattern lacks the example's own flaws, so it aligns the parts better.
    for _ in range(2):
        pictures: list[list[Array]] = [[] for _ in templates]
        for one, (pixels, place) in zip(examples, windows, strict=True):
            before = sum(map(len, pictures))
            for fit in _fits_shown(model, learned, one, pixels, place):
                index = fit.pose.template[0]
                pictures[index] += _aligned(model, _framed(templates[index].pattern), pixels, fit)
            given = one.point if one.box is None else one.box
            where = "" if given is None else f" at ({', '.join(f'{n:g}' for n in given)})"
            gained = sum(map(len, pictures)) > before
            require(gained, f"{one_page(one.image)}: no whole part was found{where}")
        learned = tuple(
            _with_good(t, own) if own else t for t, own in zip(templates, pictures, strict=True)
        )
    return tuple(
        new if new is old else replace(new, limit=limit_of(new.pattern))
        for old, new in zip(templates, learned, strict=True)
    )


def _window(example: Example, templates: Sequence[Rigid]) -> tuple[Array, Array | None]:
    """Return the pixels around an example, and its centre in them; None for a whole image."""
    page = one_page(example.image)
    pixels = page.read()
    if example.point is not None:
        centre = np.array(point_in(example, pixels, str(page)))
    elif example.box is not None:
        shown = shown_in(example, pixels, str(page))
        centre = np.array([shown.x, shown.y])
    else:
        return pixels, None
    reach = max(math.hypot(t.width, t.height) * t.scale_range[1] for t in templates)
    left, top = np.maximum(centre - reach, 0).astype(int)
    right, bottom = (centre + reach + 2).astype(int)
    return pixels[top:bottom, left:right].copy(), centre - (left, top)


def _fits_shown(
    model: Dictionary,
    templates: Sequence[Rigid],
    example: Example,
    pixels: Array,
    place: Array | None,
) -> list[Fit]:
    """Return the fits of all the parts in an image, or of the best one at a place."""
    floors = np.array([t.threshold for t in templates]) * (1 if place is None else POINTED_AT)
    allowed = np.array([example.kind in (None, t.kind) for t in templates])
    reach = np.array([np.inf if place is None else t.size / 2 for t in templates])

    def wanted(poses: Matches) -> Array:
        distance = np.hypot(*(poses.centres - (0 if place is None else place)).T)
        return np.asarray(
            allowed[poses.template] & (distance <= reach[poses.template] * poses.scale)
        )

    fits = fits_in(model, templates, pixels, floors, wanted)
    if place is None:
        return fits
    there = [fit for fit in fits if templates[fit.pose.template[0]].pattern.holds(fit.pose, place)]
    return there[:1]


def _aligned(model: Dictionary, pattern: Pattern, pixels: Array, fit: Fit) -> Iterator[Array]:
    """Yield a part's picture in a pattern's frame and tones, unless the border cuts it."""
    step = float(fit.pose.scale[0]) / pattern.zoom
    scene, reach = GrayScene.mixed(model.scene(pixels)), math.hypot(*pattern.mask.shape) * step
    view = scene.close_up(fit.pose.centres[0], reach, step, smoothing=0)
    picture = view.in_frame(pattern, fit.pose)[0]
    if np.isfinite(picture[pattern.body]).mean() >= WHOLE:
        yield evenly_lit(picture, pattern.picture / WHITE, pattern.body)


@lru_cache(maxsize=16)
def _framed(pattern: Pattern) -> Pattern:
    """Return a pattern with the room around it that good parts will fill."""
    if pattern.good is not None:
        return pattern
    pad = GROWTH + MARGIN
    centre = pattern.centre[0] + pad, pattern.centre[1] + pad
    picture, mask = np.pad(pattern.picture, pad, "edge"), np.pad(pattern.mask, pad)
    return replace(pattern, picture=picture, mask=mask, centre=centre)


def _with_good(template: Rigid, pictures: list[Array]) -> Rigid:
    """Return a template whose picture is the median of its good parts, the example included."""
    old, pattern = template.pattern, _framed(template.pattern)
    mask, earlier = pattern.mask, [] if old.good is None else list(old.good)
    if old.good is None:
        own = np.pad(old.picture / WHITE, GROWTH + MARGIN, constant_values=np.nan)
        earlier = [own] * (not old.drawn)
        grown = np.pad(np.pad(old.mask, GROWTH, "edge"), MARGIN)
        mask = mask | (grown & (np.isfinite(pictures).mean(0) > 0.5))
    stack = np.array(earlier + pictures, np.float32)
    stack = stack[np.linspace(0, len(stack) - 1, min(len(stack), MOST_GOOD)).round().astype(int)]
    unknown = np.isnan(stack).all(0)
    nearest = ndimage.distance_transform_edt(unknown, None, False, True)
    usual = np.nanmedian(np.where(unknown, 0, stack), 0)[*nearest]
    low, span = usual.min(), max(float(np.ptp(usual)), 1e-9)
    good = ((np.where(np.isfinite(stack), stack, usual) - low) / span).clip(-10, 10)
    picture = np.rint((usual - low) / span * WHITE).astype(np.int64)
    pattern = replace(pattern, picture=picture, mask=mask, good=good.astype(np.float16))
    return replace(template, pattern=pattern, threshold=threshold_for(pattern))
