"""Searching an image for a hierarchy's objects, and parsing each down to its strokes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.bottom_up import apart
from activebasis.hierarchy.model import Hierarchy
from activebasis.hierarchy.parse import Placed, fitted, parse, strokes_in
from activebasis.hierarchy.parsed import Parse, Parsed
from activebasis.hierarchy.part import Part
from activebasis.hierarchy.view import Scanner, View, poses_of
from activebasis.maps.layer import TOP, wrapped
from activebasis.maps.pool import deform
from activebasis.maps.scan import BLANK
from activebasis.parallel import each_thread
from activebasis.search.found import measure
from activebasis.search.matches import Matches
from activebasis.search.spacing import pick_apart
from activebasis.strokes.gabor import stroke_bars
from activebasis.strokes.scene import Level, Scene

RUNG = 1.5
"""Ratio between the resolutions searched. In between, an object's parts keep their size."""
SPACING = 0.4
"""Least distance between two objects, as a share of the better one's size: Hong et al.'s ρ."""

Candidates = tuple[Matches, list[Array], list[Parse]]
"""Matches in the input's pixels, each with its strokes as in `Found`, and its parse."""


def find_objects(hierarchy: Hierarchy, pixels: Array, floors: Array) -> Parsed:
    """Return one match for each object whose strength reaches its template's floor, best first."""
    scene = Scene.of(pixels, hierarchy.settings.strokes, hierarchy.colour)
    found: list[Candidates] = []
    for zoom, scanners in _scanners(hierarchy).items():
        level = scene.level(zoom)
        # A limb swings, and a small object's parts are larger than it.
        margin = max(math.ceil(2 * scanner.part.reach) + 8 for scanner in scanners)
        tiles = View.of(level, hierarchy.settings.hierarchy.cell).tiles(margin)
        search = partial(_search_tile, hierarchy, level, scanners, floors)
        found += [one for some in each_thread(search, tiles) for one in some]
    matches = Matches.join([one[0] for one in found])
    strokes, parses = [s for one in found for s in one[1]], [p for one in found for p in one[2]]
    rows = np.arange(0)
    if len(matches):
        sizes = np.array([template.size for template in hierarchy.templates])[matches.template]
        rows = pick_apart(
            matches.x, matches.y, SPACING * sizes * matches.scale, matches.log_likelihood
        )
        rows = rows[np.argsort(-matches.score[rows], kind="stable")]
    plain = measure(matches[rows], np.zeros((len(rows), 0, 5)), hierarchy, pixels.shape[:2])
    plain = replace(plain, strokes=tuple(strokes[row] for row in rows))
    return Parsed(**vars(plain), parses=tuple(parses[row] for row in rows))


def _scanners(hierarchy: Hierarchy) -> dict[float, list[Scanner]]:
    """Return what is scanned at each zoom."""
    scanners: dict[float, list[Scanner]] = {}
    for index, template in enumerate(hierarchy.templates):
        poses = poses_of(template.root.turns, hierarchy.settings.search.angles, template.scales)
        rungs = RUNG ** np.rint(np.log(poses.scale) / np.log(RUNG))
        # Enlarging an image far adds work and no detail.
        rungs = np.maximum(rungs, min(template.zoom, 1) / RUNG**2)
        poses = replace(poses, template=poses.template + index, scale=poses.scale / rungs)
        for rung in np.unique(rungs).tolist():
            scanner = Scanner(template.root, poses[rungs == rung])
            scanners.setdefault(template.zoom / rung, []).append(scanner)
    return scanners


def _search_tile(
    hierarchy: Hierarchy, level: Level, scanners: Sequence[Scanner], floors: Array, tile: View
) -> list[Candidates]:
    # A view of its own, so that the maps are freed as soon as this tile is done.
    view, found = View(tile.strokes, tile.origin, tile.core), []
    for scanner in scanners:
        index = int(scanner.poses.template[0])
        peaks = apart(scanner.peaks(view, max(floors[index], BLANK)), scanner.part.reach / 4)
        if len(peaks):
            found.append(_Reader(hierarchy, level, view).candidates(index, peaks))
    return found


@dataclass(frozen=True, eq=False)
class _Reader:
    """Takes matches from a view's cells to the input's pixels."""

    hierarchy: Hierarchy
    level: Level
    view: View

    def candidates(self, index: int, peaks: Matches) -> Candidates:
        template, settings = self.hierarchy.templates[index], self.hierarchy.settings
        children = parse(self.view, template.root, peaks)
        poses = self.fit(template.root, peaks, children)
        nodes = self.nodes(template.root, poses, children)
        score, own = np.clip(peaks.score, 0, 1), template.strokes
        ratio = score * settings.strokes.saturation * own.weight.sum() - own.log_z.sum()
        x, y = self.locate(poses.x, poses.y)
        scale, angle = poses.scale * template.zoom / self.level.zoom, wrapped(poses.angle)
        matches = Matches.at(
            x, y, template=index, angle=angle, scale=scale, score=score, log_likelihood=ratio
        )
        moved, strength = self.strokes(children)
        bars, length = stroke_bars(moved[..., 0].astype(int), settings.strokes)
        x, y = self.locate(moved[..., 2], moved[..., 1])
        return matches, list(np.dstack([x, y, bars, length / self.level.zoom, strength])), nodes

    def nodes(self, part: Part, poses: Matches, children: Sequence[Placed]) -> list[Parse]:
        """Return a part's `Parse` in each match."""
        below = [self.nodes(one.part, self.poses(one), one.children) for one in children]
        columns = np.c_[
            *self.locate(poses.x, poses.y), wrapped(poses.angle), poses.score.clip(0, 1)
        ]
        number = self.hierarchy.numbers[part]
        return [
            Parse(number, part.layer, x, y, angle, strength, part.hinged, tuple(own))
            for (x, y, angle, strength), *own in zip(columns.tolist(), *below, strict=True)
        ]

    def poses(self, placed: Placed) -> Matches:
        """Return where a part lies: on the grid, or finer for a stroke and for a limb."""
        turn, row, column = (placed.at if placed.children else self.strokes([placed])[0][:, 0]).T
        poses = Matches.at(column, row, angle=turn * 360 / placed.part.turns, score=placed.strength)
        return self.fit(placed.part, poses, placed.children) if placed.part.hinged else poses

    def fit(self, part: Part, poses: Matches, children: Sequence[Placed]) -> Matches:
        moved, strength = self.strokes(children)
        return fitted(part, poses, moved[..., :0:-1], strength)

    def strokes(self, placed: Sequence[Placed]) -> tuple[Array, Array]:
        """Return `strokes_in`, after each stroke's own move within its cell."""
        cell, layer = self.hierarchy.settings.hierarchy.cell, self.level.layer
        corner, step = np.array([0, *self.view.origin[::-1]]), np.array([1, cell, cell])
        at = (strokes_in(placed)[0] + corner) * step
        at[..., 0] %= layer.turns
        codes, moved = deform(self.level.stack.codes, layer.moves, at)
        return moved / step - corner, codes / TOP

    def locate(self, column: Array, row: Array) -> tuple[Array, Array]:
        cell, (left, top) = self.hierarchy.settings.hierarchy.cell, self.view.origin
        return self.level.locate((column + left) * cell, (row + top) * cell)
