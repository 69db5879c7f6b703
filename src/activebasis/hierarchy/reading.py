"""From matches in an image's cells to the input's pixels, each parsed down to its strokes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.parse import Placed, fitted, parse, strokes_in
from activebasis.hierarchy.parsed import Parse
from activebasis.hierarchy.part import Part
from activebasis.hierarchy.response_maps import ResponseMaps
from activebasis.hierarchy.whitened import STRIDE
from activebasis.maps.layer import TOP, wrapped
from activebasis.maps.pool import deform
from activebasis.search.matches import Matches
from activebasis.strokes.gabor import stroke_bars
from activebasis.strokes.scene import Level, Scene, octave_of

if TYPE_CHECKING:
    from activebasis.hierarchy.model import Hierarchy

Read = tuple[Matches, list[Array], list[Parse]]
"""Matches in the input's pixels, each with its strokes as in `Found`, and its parse."""


@dataclass(frozen=True, eq=False)
class Reader:
    """A tile at one zoom. A part's maps cannot be mirrored, so the tile is, where need be."""

    hierarchy: "Hierarchy"
    level: Level
    image: ResponseMaps
    mirror: int | None
    """If the tile is mirrored, the x of the whole image's last column."""

    @classmethod
    def of(cls, hierarchy: "Hierarchy", tile: Scene, zoom: float, mirror: int | None) -> "Reader":
        """Return the reader of a tile, whose cells lie on the grid of the whole image."""
        cell = hierarchy.settings.hierarchy.cell
        if mirror is not None:
            # A tile of the mirrored image, which must start on its grid as any tile does.
            start = mirror + 1 - tile.origin[0] - tile.pixels.shape[1]
            cut = -start % 2 ** (octave_of(zoom) + 1)
            pixels, origin = tile.pixels[:, ::-1][:, cut:], (start + cut, tile.origin[1])
            tile = Scene(pixels, tile.settings, tile.colour, tile.tones, origin)
        level = tile.level(zoom)
        # A whitened template is scanned at only some cells, which must be the same in any tile.
        left, top = first = (-level.corner % (cell * STRIDE)).astype(int)
        stack = replace(level.stack, codes=np.ascontiguousarray(level.stack.codes[:, top:, left:]))
        level = Level(zoom, level.corner + first, stack, level.layer)
        return cls(hierarchy, level, ResponseMaps.of(level, cell), mirror)

    def in_pixels(self, poses: Matches) -> Matches:
        """Return poses in cells as matches in the input."""
        x, y, angle = self._located(poses.x, poses.y, poses.angle)
        mirrored, scale = np.full(len(poses), self.mirror is not None), self._scale(poses)
        return replace(poses, x=x, y=y, angle=angle, scale=poses.scale * scale, mirrored=mirrored)

    def in_cells(self, matches: Matches) -> Matches:
        """Return matches in the input as poses in cells."""
        x, angle = self._reflected(matches.x, matches.angle)
        column, row = self.level.place(x, matches.y).T / self.hierarchy.settings.hierarchy.cell
        kept = {"template": matches.template, "score": matches.score, "aspect": matches.aspect}
        scale = matches.scale / self._scale(matches)
        return Matches.at(column, row, angle=angle, scale=scale, **kept)

    def read(self, peaks: Matches) -> Read:
        """Return one template's poses, settled on their strokes, with those and their parses."""
        root, settings = self.hierarchy.templates[peaks.template[0]].root, self.hierarchy.settings
        children = parse(self.image, root, peaks)
        poses = self._fit(root, peaks, children)
        moved, strength = self._strokes(children)
        bars, length = stroke_bars(moved[..., 0].astype(int), settings.strokes)
        x, y, bars = self._located(moved[..., 2], moved[..., 1], bars)
        bars, length = bars % self.level.layer.period, length / self.level.zoom
        strokes = np.dstack([x, y, bars, length, strength])
        return self.in_pixels(poses), list(strokes), self._nodes(root, poses, children)

    def _nodes(self, part: Part, poses: Matches, children: Sequence[Placed]) -> list[Parse]:
        """Return a part's `Parse` in each match."""
        below = [self._nodes(one.part, self._poses(one), one.children) for one in children]
        columns = np.c_[*self._located(poses.x, poses.y, poses.angle), poses.score.clip(0, 1)]
        number = self.hierarchy.numbers[part]
        return [
            Parse(number, part.layer, x, y, angle, strength, part.hinged, tuple(own))
            for (x, y, angle, strength), *own in zip(columns.tolist(), *below, strict=True)
        ]

    def _poses(self, placed: Placed) -> Matches:
        """Return where a part lies: on the grid, or finer for a stroke and for a limb."""
        turn, row, column = (placed.at if placed.children else self._strokes([placed])[0][:, 0]).T
        poses = Matches.at(column, row, angle=turn * 360 / placed.part.turns, score=placed.strength)
        return self._fit(placed.part, poses, placed.children) if placed.part.hinged else poses

    def _fit(self, part: Part, poses: Matches, children: Sequence[Placed]) -> Matches:
        moved, strength = self._strokes(children)
        return fitted(part, poses, moved[..., :0:-1], strength)

    def _strokes(self, placed: Sequence[Placed]) -> tuple[Array, Array]:
        """Return `strokes_in`, after each stroke's own move within its cell."""
        cell, layer = self.hierarchy.settings.hierarchy.cell, self.level.layer
        step = np.array([1, cell, cell])
        at = strokes_in(placed)[0] * step
        at[..., 0] %= layer.turns
        codes, moved = deform(self.level.stack.codes, layer.moves, at)
        return moved / step, codes / TOP

    def _located(self, column: Array, row: Array, angle: Array) -> tuple[Array, Array, Array]:
        cell = self.hierarchy.settings.hierarchy.cell
        x, y = self.level.locate(column * cell, row * cell)
        x, angle = self._reflected(x, angle)
        return x, y, wrapped(angle)

    def _reflected(self, x: Array, angle: Array) -> tuple[Array, Array]:
        return (x, angle) if self.mirror is None else (self.mirror - x, -angle)

    def _scale(self, poses: Matches) -> Array:
        zooms = np.array([template.zoom for template in self.hierarchy.templates])
        return np.asarray(zooms[poses.template] / self.level.zoom)
