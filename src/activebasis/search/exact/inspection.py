"""Comparing a match with its example: which edges are found, missing and extra."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.search.exact.fit import TOLERANCE, Fitter, Seen
from activebasis.search.found import Found
from activebasis.search.matches import Matches
from activebasis.templates.edges import find_edges
from activebasis.templates.pattern import NOISES, Pattern

LIT_ALIKE = 25
"""Found points from which the light at a place is judged."""
EXTRA_CONTRAST = 0.25
"""Least gradient and sharpness of an extra edge, over the example's. A soft shadow has less."""
TRACE = 0.25
"""No edge is extra where the example has this share of its gradient, as 1.5 pixels from its own."""
LEAST_RUN = 3
"""Extra points within 2.5 pixels of each other. Fewer are noise, or the corner of a found edge."""
EXTRA_COST = 0.25
"""Of an extra edge in the score, against a missing one. A cover brings its own edges."""
LOOSE_COST = 0.5
"""What an edge at the limit of the tolerance loses. Those found by chance lie anywhere in it."""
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

    @property
    def defect(self) -> float:
        """The length of the missing and the extra edges."""
        return (len(self.missing) + len(self.extra)) * self.spacing


@dataclass(frozen=True, eq=False)
class Fit:
    """An exact pose with its score, and the evidence for it."""

    pose: Matches
    inspection: Inspection
    found: Array
    """(point, 4), as in an inspection."""
    credit: Array
    """(point,): each found point's share in the score."""
    refuses: frozenset[int] = frozenset()
    """If its pattern is a negative example, the templates that it applies to."""

    @property
    def agreement(self) -> float:
        """The found edges, as a share of those of the example and the image together."""
        flaws = len(self.inspection.missing) + len(self.inspection.extra)
        return len(self.found) / (len(self.found) + flaws)


@dataclass(frozen=True, eq=False)
class Inspected(Found):
    """Matches, each with its inspection."""

    inspections: tuple[Inspection, ...]

    def __getitem__(self, rows: Array) -> "Inspected":
        plain = super().__getitem__(rows)
        return Inspected(**vars(plain), inspections=tuple(self.inspections[row] for row in rows))


def inspections_of(found: Found) -> tuple[Inspection, ...]:
    """Return each match's inspection, or say that the model makes none."""
    if isinstance(found, Inspected):
        return found.inspections
    require(not len(found), "only a model learned with exact=True or --exact finds defects")
    return ()


def inspect(fitter: Fitter, pattern: Pattern, pose: Matches, least: float) -> Fit | None:
    """Return the fit of one pose, unless it scores under `least`."""
    edges, seen = pattern.edges, fitter.seen(pose)
    found, close = edges.majority(seen.close)[0], seen.close[0]
    credit = edges.leverage * (1 - LOOSE_COST * np.minimum((seen.offset[0] / TOLERANCE) ** 2, 1))
    share, used = credit[found].sum(), found & close
    if share < least or not used.any():
        return None
    spacing, matrix = float(pose.scale[0]) / pattern.zoom, pose.matrices[0] / pattern.zoom
    normals = edges.normals @ matrix.T / spacing
    placed = np.c_[
        pose.centres + edges.points @ matrix.T, -normals if pose.inverted[0] else normals
    ]
    extra = _extra_edges(fitter, pattern, pose, seen, used)
    residual = float(np.sqrt(np.mean(seen.offset[0, used] ** 2))) * spacing
    score = min(share, 1.0) * len(edges) / (len(edges) + EXTRA_COST * len(extra))
    odds = FOUND_ON_PART / FOUND_BY_CHANCE, (1 - FOUND_ON_PART) / (1 - FOUND_BY_CHANCE)
    ratio = np.log(np.where(found, *odds)).sum()
    pose = replace(pose, score=np.array([score]), log_likelihood=np.array([ratio]))
    inspection = Inspection(placed[~found], extra, spacing, float(found.mean()), residual)
    return Fit(pose, inspection, placed[found], credit[found]) if score >= least else None


def _extra_edges(fitter: Fitter, pattern: Pattern, pose: Matches, seen: Seen, used: Array) -> Array:
    """Return the image's edges on the part's body, of which the example has no trace."""
    view, own = fitter.view, pattern.edges
    step = float(pose.scale[0]) / pattern.zoom * view.zoom
    gains = seen.gradient[0, used] / own.gradient[used] / step
    faintest = EXTRA_CONTRAST * np.percentile(own.gradient, 80)
    noise = NOISES * view.noise / step
    edges = find_edges(view.plane, max(faintest * np.percentile(gains, 10), noise))
    places = (edges.points + view.corner) / view.zoom
    back = np.linalg.inv(pose.matrices[0]) * pattern.zoom
    points = (places - pose.centres) @ back.T
    at = (points + pattern.centre).T[::-1]
    slopes = np.transpose([map_coordinates(part, at, order=1) for part in pattern.slopes])
    along = np.sum(slopes * (edges.normals @ back.T), 1) * (step / view.zoom)
    along = along * (1 - 2 * pose.inverted) if fitter.signed else np.abs(along)
    rows = np.flatnonzero(
        pattern.in_body(points) & (np.percentile(gains, 10) * along < TRACE * edges.gradient)
    )
    if not len(rows):
        return np.empty((0, 4))
    # Each is judged in the light of the found edges around it.
    near = KDTree(own.points[used]).query(points[rows], min(LIT_ALIKE, len(gains)))[1]
    light = np.median(gains[near.reshape(len(rows), -1)], 1)
    gradient, curvature = edges.gradient[rows] / light, edges.curvature[rows] * step**2 / light
    sharp = curvature >= EXTRA_CONTRAST * np.median(own.curvature)
    rows = rows[sharp & (gradient >= faintest) & (along[rows] < TRACE * gradient)]
    runs = KDTree(points[rows]).query_ball_point(points[rows], 2.5, return_length=True)
    extra = np.c_[places, edges.normals][rows[runs >= LEAST_RUN]]
    # The image's pixels may be finer than the pattern's, in which lengths are counted.
    return np.asarray(extra[np.arange(0, len(extra), max(step, 1)).astype(int)])
