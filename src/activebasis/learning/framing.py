"""Keeping a discovered template centred on, and as large as, the object that its matches share."""

from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.album import Album
from activebasis.learning.draft import Draft
from activebasis.learning.fitting import Placed, blank_template, looks_of
from activebasis.learning.level_lines import level_lines
from activebasis.search.matches import Matches
from activebasis.search.spacing import pick_apart
from activebasis.templates.appearance import grid_points
from activebasis.templates.template import Template

RESOLUTION = 16
"""Pixels across the object in the mean picture. Clarity is the slope in these, at any size."""
UNCLEAR = 0.003
"""The clarity of matches that share no closed outline, or only one round a group."""


GROUP_AREA = 0.3
"""Parts that fill less than this of a whole, such as eyes or holes, leave it one object."""


def shared_outline(album: Album, template: Template, placed: Placed) -> tuple[float, ...]:
    """Return the best of the `level_lines` in some matches' mean, in the template's pixels."""
    spacing = template.girth / RESOLUTION
    side = int((template.size + template.girth) / spacing) | 1
    values, _ = looks_of(album, placed, grid_points((side, side), spacing), spacing)
    mean = np.ascontiguousarray(values.mean(0).T.reshape(side, side, -1))
    lines = [
        ((x - side // 2) * spacing, (y - side // 2) * spacing, tilt, girth * spacing, aspect, slope)
        for x, y, tilt, girth, aspect, slope in level_lines(mean, 0.25 * RESOLUTION, side)
    ]
    own = (0.0, 0.0, template.tilt, template.girth, template.width / template.height, UNCLEAR)
    wholes = [line for line in lines if line[3] > 0.6 * template.girth]
    *frame, clarity = max([own, *wholes], key=lambda line: line[-1] * line[3] ** 0.5)
    return *frame, UNCLEAR if _is_group(template, np.reshape(lines, (-1, 6)), clarity) else clarity


def _is_group(template: Template, lines: Array, clarity: float) -> bool:
    """Return whether much of an outline is filled by several smaller ones that are clearer."""
    x, y, _, girth, aspect, slope = lines.T
    inner = (
        (template.beyond(lines[:, :2]) < 0) & (girth < 0.75 * template.girth) & (slope > clarity)
    )
    if inner.sum() < 2:
        return False
    apart = pick_apart(x[inner], y[inner], (girth * np.sqrt(aspect))[inner] / 2, girth[inner])
    return len(apart) > 1 and (girth[inner][apart] ** 2).sum() > GROUP_AREA * template.girth**2


def reframed(album: Album, draft: Draft, matches: Placed) -> tuple[Draft, list[Matches]]:
    """Return a draft and its matches, with the shared outline centred and at scale 1."""
    learned = [Matches.join(pair) for pair in zip(draft.anchors, matches, strict=True)]
    x, y, tilt, girth, aspect, clarity = shared_outline(album, draft.template, learned)
    typical = float(np.median(Matches.join(learned).scale))

    def moved(own: Matches) -> Matches:
        dx, dy = (own.matrices @ (x, y)).T
        return replace(own, x=own.x + dx, y=own.y + dy, scale=own.scale / typical)

    blank = blank_template(
        album, girth * typical * aspect**0.5, girth * typical / aspect**0.5, tilt
    )
    template = replace(blank, appearance=draft.template.appearance)
    anchors = [moved(own) for own in draft.anchors]
    return replace(draft, template=template, anchors=anchors, clarity=clarity), [
        moved(own) for own in matches
    ]
