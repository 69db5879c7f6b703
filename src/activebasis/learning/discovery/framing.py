"""Keeping a discovered template centred on, and as large as, the object that its matches share."""

from dataclasses import replace

import numpy as np

from activebasis.learning.discovery.draft import Draft
from activebasis.learning.discovery.refine import FIRST_CROPS
from activebasis.learning.fitting import (
    PageMatches,
    appearance_of,
    blank_template,
    compared,
    patches_of,
)
from activebasis.learning.level_lines import Line, level_lines
from activebasis.learning.patches import best_of_each
from activebasis.learning.training_set import TrainingSet
from activebasis.maps.layer import pose_matrices
from activebasis.search.matches import Matches
from activebasis.search.spacing import pick_apart
from activebasis.templates.appearance import grid_points
from activebasis.templates.template import Template

RESOLUTION = 16
"""Pixels across the object in the mean picture. Clarity is the slope in these, at any size."""
UNCLEAR = 0.003
"""The clarity of matches that share no closed outline, or only one round a group."""
AS_CLEAR = 0.75
"""The members of a group share its outer edge, so their outlines are about as clear as its."""
GROUP_AREA = 0.15
"""A whole is a group if its parts, the largest aside, fill this much. Eyes and holes fill less."""
SLIDE, SLIDING = 0.6, (0.45, 0.8)
"""Slid by this share of its length, an object keeps at most the first share of its correlation,
and a line at least the second."""
ALIKE = (0.92, 0.96)
"""Over this range of correlation, matches come to be too alike for stray lines."""


def shared_outline(
    training: TrainingSet, template: Template, placed: PageMatches
) -> tuple[Line, float]:
    """Return the best level line in some matches' mean; and, for a group, its members' clarity."""
    spacing = template.equivalent_size / RESOLUTION
    side = int((template.size + template.equivalent_size) / spacing) | 1
    values, _ = patches_of(training, placed, grid_points((side, side), spacing), spacing)
    mean = np.ascontiguousarray(values.mean(0).T.reshape(side, side, -1))
    lines = [line.scaled(spacing, side // 2) for line in level_lines(mean, RESOLUTION / 4, side)]
    own = Line(
        0, 0, template.tilt, template.equivalent_size, template.width / template.height, UNCLEAR, 1
    )
    wholes = [line for line in lines if line.girth > 0.6 * template.equivalent_size]
    best = max([own, *wholes], key=lambda line: line.slope * line.girth**0.5)
    clear = [line for line in lines if line.slope > AS_CLEAR * best.slope]
    parts = [line for line in clear if line.girth < 0.75 * template.equivalent_size]
    return best, max(line.slope for line in parts) if _is_group(template, best, parts) else 0.0


def _is_group(template: Template, whole: Line, parts: list[Line]) -> bool:
    """Return whether much of a template is filled by several outlines that lie side by side."""
    inner = [line for line in parts if template.beyond(np.array([line[:2]])) < 0]
    if len(inner) < 2:
        return False
    x, y, _, girth, aspect, slope, _ = np.array(inner).T
    apart = pick_apart(x, y, girth * np.sqrt(aspect) / 2, girth)
    # Spots fill little of the faint halo round them, but are far clearer than it.
    area = girth**2 * np.maximum(slope / whole.slope, 1)
    return bool(area[apart[1:]].sum() > GROUP_AREA * template.equivalent_size**2)


def endedness(training: TrainingSet, draft: Draft) -> float:
    """Return 1 if a draft's matches have ends, and down to 0 if they are stretches of long lines.

    Edges, stems and wood grain recur in any photograph, and fit as well when slid along.
    """
    template, best = draft.template, best_of_each(draft.others, FIRST_CROPS)
    if not any(map(len, best)):
        return 1.0
    along = pose_matrices(template.tilt)[0] @ (SLIDE * template.width, 0)
    patch = appearance_of(template).patch
    here, ahead, behind = (
        compared(training, patch, [own.moved(way * along) for own in best]).correlation
        for way in (0, 1, -1)
    )
    kept = np.median(np.maximum(ahead, behind) / np.maximum(here, 0.1))
    # Bricks lie end to end too, but resemble each other far more than stray lines do.
    return float(
        max(np.interp(kept, SLIDING, (1, 0.05)), np.interp(np.median(here), ALIKE, (0, 1)))
    )


def reframed(
    training: TrainingSet, draft: Draft, matches: PageMatches
) -> tuple[Draft, list[Matches]]:
    """Return a draft and its matches, with the shared outline centred and at scale 1."""
    learned = [Matches.join(pair) for pair in zip(draft.anchors, matches, strict=True)]
    outline, members = shared_outline(training, draft.template, learned)
    typical = float(np.median(Matches.join(learned).scale))

    def moved(own: Matches) -> Matches:
        return replace(own.moved((outline.x, outline.y)), scale=own.scale / typical)

    blank = blank_template(training, *outline.scaled(typical).sides, outline.tilt)
    template = replace(blank, appearance=draft.template.appearance)
    draft = replace(draft, template=template, anchors=list(map(moved, draft.anchors)))
    clarity = UNCLEAR if members else outline.slope
    draft = replace(draft, clarity=clarity, fill=outline.fill, members=members)
    return draft, list(map(moved, matches))
