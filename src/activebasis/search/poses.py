"""The poses in which templates are scanned, and the resolution at which each is."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.search.matches import Matches
from activebasis.settings import SearchSettings
from activebasis.strokes.gabor import stroke_layer
from activebasis.templates.template import ROUND, Dictionary, Template

TIP_STEP = 4.0
"""Working pixels that the farthest stroke moves between rotations. It still responds over that."""
MAX_POSES = 60_000


@dataclass(frozen=True, eq=False)
class Pass:
    """Poses that are scanned together and compete for each position; see `scan`."""

    zoom: float
    poses: Matches
    elements: Array
    weights: Array
    bias: Array

    @cached_property
    def reach(self) -> int:
        """The greatest dy or dx."""
        return int(np.abs(self.elements[..., 1:]).max())


def level_zoom(template: Template, scale: Array, search: SearchSettings) -> Array:
    """Return the zoom at which to look for a template at each scale.

    With a ladder of levels, near scales share one, and the strokes' offsets make up the rest.
    """
    wanted: Array = template.zoom / scale
    if not search.levels:
        return wanted
    # Enlarging an image adds work and no detail, so small copies get a shrunk template.
    wanted = np.minimum(wanted, max(template.zoom, 1))
    rung: Array = 2 ** (np.rint(np.log2(wanted) * search.levels + 0.01) / search.levels)
    return rung


def scanned_angles(template: Template, search: SearchSettings) -> Array:
    """Return evenly spaced angles within the allowed range, none twice under the symmetry."""
    low, high = search.angles
    quarter_turn = np.pi / 2 * template.strokes.reach
    rotations = search.rotations or 4 * math.ceil(quarter_turn / TIP_STEP + 0.01)
    turns = np.arange(-rotations, rotations + 1) * (360 / rotations)
    angles: Array = turns[(low - 1e-6 <= turns) & (turns <= high + 1e-6)]
    if not len(angles) or template.symmetry == ROUND:
        return np.array([np.clip(0.0, low, high)])
    return angles[: math.ceil(rotations / template.symmetry)]


def scanned_poses(template: Template, index: int, search: SearchSettings) -> Matches:
    """Return every pose of one template, placed at the origin."""
    choices: tuple[Any, ...] = (
        scanned_angles(template, search),
        template.scales,
        search.aspects,
        (False, True)[: 1 + search.mirror],
        (False, True)[: 1 + search.inverted],
    )
    require(math.prod(map(len, choices)) <= MAX_POSES, f"more than {MAX_POSES} poses to search")
    angle, scale, aspect, mirrored, inverted = np.array(list(product(*choices))).T
    origin = np.zeros(len(angle))
    return Matches.at(
        origin,
        origin,
        template=index,
        angle=angle,
        scale=scale,
        aspect=aspect,
        mirrored=mirrored,
        inverted=inverted,
    )


def posed_strokes(
    dictionary: Dictionary, matches: Matches, zoom: float, centres: Array | None = None
) -> Array:
    """Return (match, stroke, 3): channel, row and column of one template's strokes, at a zoom."""
    template = dictionary.templates[matches.template[0]]
    layer = stroke_layer(dictionary.settings.strokes)
    strokes, matrices = template.strokes, matches.matrices * (zoom / template.zoom)
    placed = layer.placed(strokes.channel, strokes.dy, strokes.dx, matrices, centres)
    if matches.inverted.any():
        placed[matches.inverted, :, 0] = layer.reversed(placed[matches.inverted, :, 0])
    return placed


@lru_cache(maxsize=16)
def plan(dictionary: Dictionary) -> tuple[Pass, ...]:
    """Return the scans that a search makes. A score is l - nγ (Hong et al., §3.3, step I.0)."""
    search, cost = dictionary.settings.search, dictionary.settings.sketch.min_gain
    groups: dict[tuple[float, int], list[Pass]] = {}
    for index, template in enumerate(dictionary.templates):
        poses, strokes = scanned_poses(template, index, search), template.strokes
        zooms = level_zoom(template, poses.scale, search)
        for zoom in np.unique(zooms).tolist():
            own = poses[zooms == zoom]
            weights = np.tile(strokes.weight, (len(own), 1))
            bias = np.full(len(own), -(strokes.log_z + cost).sum())
            # Where scores are final, only the best template at a position can be picked.
            rivals = index if search.explain_away else index * len(poses) // MAX_POSES
            scan = Pass(zoom, own, posed_strokes(dictionary, own, zoom), weights, bias)
            groups.setdefault((zoom, rivals), []).append(scan)
    return tuple(map(_merge, groups.values()))


def _merge(passes: list[Pass]) -> Pass:
    """Return one pass, whose shorter templates are filled up with strokes of no weight."""
    longest = max(p.weights.shape[1] for p in passes)
    spare = [((0, 0), (0, longest - p.weights.shape[1])) for p in passes]
    return Pass(
        passes[0].zoom,
        Matches.join([p.poses for p in passes]),
        np.concatenate(
            [np.pad(p.elements, (*s, (0, 0))) for p, s in zip(passes, spare, strict=True)]
        ),
        np.concatenate([np.pad(p.weights, s) for p, s in zip(passes, spare, strict=True)]),
        np.concatenate([p.bias for p in passes]),
    )
