"""Comparing a match with its example: which edges are found, missing and extra."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.exact.extra import extra_edges
from activebasis.exact.fit import TOLERANCE, Fitter
from activebasis.exact.lookalike import ceiling, replaced
from activebasis.exact.pattern import Pattern
from activebasis.search.found import Found
from activebasis.search.matches import Matches

EXTRA_COST, MOST_EXTRA = 0.25, 0.5
"""An extra edge's cost against a missing one's; and the most that count, over the example's.

The cap is for a cover or a corroded face, which brings any number of edges.
"""
LOOSE_COST = 0.5
"""The share of its credit that an edge loses at the tolerance. Chance edges lie anywhere in it."""
AS_SCORE = (0, 0.6, 1), (0, 0.6, 0.8)
"""Resemblances and their scores. They end at 0.8, as only the edges can show a true copy."""
FEW_FOUND = (0, 0.35), (0.175, 0)
"""Shares of the edges found, and what that score then loses. Resembling clutter has few."""
FAINT_RESEMBLANCE = 0.2
"""Any two shapes of a size may have as much, so it does not decide between fits."""
FIRM = 0.5
"""A fit whose edges score less than this, and less than its resemblance, is `loose`."""
FOUND_ON_PART, FOUND_BY_CHANCE = 0.8, 0.1
"""The probabilities behind the log-likelihood ratio."""


@dataclass(frozen=True, eq=False)
class Inspection:
    """One match's edges. Each array is (point, 4): x, y and the normal, in the input's pixels."""

    missing: Array
    extra: Array
    spacing: float
    """The length of edge that a point stands for."""
    visible: float
    """The share of the example's edges that were found."""
    residual: float
    """The root mean square of their distances from the fitted pose."""
    patches: tuple[Array, ...] = ()
    """Polygons (point, 2) around what has an unusual tone."""
    soft: int = 0
    """Their points that no missing or extra edge lies beside."""
    largest_defect: float = 0.0
    """The area of the largest patch in the example's pixels, faint ones counting less."""
    gauged: Mapping[str, float] = field(default_factory=dict)
    """Each gauge's reading, in the input's pixels or in degrees."""

    @property
    def defect(self) -> float:
        """The length of the missing and the extra edges, and around stains that have none."""
        return (len(self.missing) + len(self.extra) + self.soft) * self.spacing


@dataclass(frozen=True, eq=False)
class Fit:
    """An exact pose with its score, and the evidence for it."""

    pose: Matches
    inspection: Inspection
    found: Array
    """(point, 4), as in an inspection."""
    credit: Array
    """(point,): each found point's share in the score."""
    resemblance: float
    """From 0 to 1: how the whole part resembles the example, under a blur."""
    loose: bool
    """Whether it was found by resemblance. It then competes by its box, and not by its edges."""
    fitter: Fitter
    refuses: frozenset[int] = frozenset()
    """If its pattern is a negative example, the templates that it applies to."""

    @property
    def agreement(self) -> float:
        """The resemblance, plus the found edges' share of the example's and the image's."""
        flaws = len(self.inspection.missing) + len(self.inspection.extra)
        share = len(self.found) / (len(self.found) + flaws)
        return max(self.resemblance - FAINT_RESEMBLANCE, 0) + share


@dataclass(frozen=True, eq=False)
class Inspected(Found):
    """Matches, each with its inspection."""

    inspections: tuple[Inspection, ...]

    def __getitem__(self, rows: Array) -> "Inspected":
        plain = super().__getitem__(rows)
        return Inspected(**vars(plain), inspections=tuple(self.inspections[row] for row in rows))


def inspect(fitter: Fitter, pattern: Pattern, pose: Matches, least: float) -> Fit | None:
    """Return the fit of one pose, whose score is its resemblance, unless it ends under `least`."""
    edges, seen = pattern.edges, fitter.seen(pose)
    found, close = edges.majority(seen.close)[0], seen.close[0]
    credit = edges.leverage * (1 - LOOSE_COST * np.minimum((seen.offset[0] / TOLERANCE) ** 2, 1))
    share, used = credit[found].sum(), found & close
    resemblance = float(pose.score[0])
    whole = float(np.interp(resemblance, *AS_SCORE) - np.interp(found.mean(), *FEW_FOUND))
    if max(share, whole) < least or not used.any():
        return None
    spacing, matrix = float(pose.scale[0]) / pattern.zoom, pose.matrices[0] / pattern.zoom
    normals = edges.normals @ matrix.T / spacing
    points = pose.centres + edges.points @ matrix.T
    placed = np.c_[points, -normals if pose.inverted[0] else normals]
    extra = extra_edges(fitter, pattern, pose, seen, used)
    residual = float(np.sqrt(np.mean(seen.offset[0, used] ** 2))) * spacing
    score = min(share, 1.0) / (1 + EXTRA_COST * min(len(extra) / len(edges), MOST_EXTRA))
    loose = score < min(resemblance, FIRM)
    picture = fitter.view.in_frame(pattern, pose)[0]
    score = min(max(score, whole), ceiling(replaced(pattern, picture, found)))
    odds = FOUND_ON_PART / FOUND_BY_CHANCE, (1 - FOUND_ON_PART) / (1 - FOUND_BY_CHANCE)
    ratio = np.log(np.where(found, *odds)).sum()
    pose = replace(pose, score=np.array([score]), log_likelihood=np.array([ratio]))
    inspection = Inspection(placed[~found], extra, spacing, float(found.mean()), residual)
    fit = Fit(pose, inspection, placed[found], credit[found], resemblance, loose, fitter)
    return fit if score >= least else None


def inspections_of(found: Found) -> tuple[Inspection, ...]:
    """Return each match's inspection, or say that the model makes none."""
    if isinstance(found, Inspected):
        return found.inspections
    require(not len(found), "only a model learned with exact=True or --exact finds defects")
    return ()
